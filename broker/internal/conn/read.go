package conn

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

const (
	// firstBufferSize is all that a connection holds while it only asks small things.
	firstBufferSize = 512
	// readBufferSize is what it holds afterwards, and fits most requests.
	readBufferSize = 4096
	// maxPooledFrame keeps one huge request's buffer from going round.
	maxPooledFrame = 16 << 20
	// hugeFrame is worth a collection, when memory is short.
	hugeFrame = 32 << 20
)

var (
	errStalled = errors.New("it has not finished its login or a request within ottla.stall.timeout.ms")
	errIsPeer  = errors.New("it is another node's")
)

// admitFrame refuses a frame by its first bytes, before any memory is spent on it.
func (c *connection) admitFrame() (api protocol.API, size int, err error) {
	if _, err := c.reader.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) && c.ctx.Err() == nil {
		return api, 0, errSilent
	} else if err != nil {
		return api, 0, errHungUp
	}
	prefix, err := c.peek(protocol.LengthSize)
	if err != nil {
		return api, 0, err
	}
	if size, err = protocol.FrameSize(prefix, c.server.config.MaxRequestBytes); err != nil {
		c.diagnoseFrame()
		return api, 0, err
	}
	if prefix, err = c.peek(protocol.PrefixSize); err != nil {
		return api, 0, err
	}
	if binary.BigEndian.Uint16(prefix[protocol.LengthSize:]) == protocol.PeerKey && c.server.config.Peer != nil {
		if c.session != nil && c.client.Principal != "" { // a login that has run out opens nothing
			_, err = c.session.Screen(protocol.PeerKey)
		}
		return api, 0, cmp.Or(err, errIsPeer)
	}
	api, err = protocol.Admit(prefix[protocol.LengthSize:], size)
	_, _ = c.reader.Discard(protocol.LengthSize)
	if api.Key == kmsg.Produce || size > firstBufferSize {
		c.widenReader()
	}
	return api, size, err
}

// widenReader keeps what has been read ahead.
func (c *connection) widenReader() {
	if c.reader.Size() < readBufferSize {
		ahead, _ := c.reader.Peek(c.reader.Buffered())
		c.reader = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(ahead), c.socket), readBufferSize)
		_, _ = c.reader.Peek(len(ahead))
	}
}

// peek waits for the next bytes of a frame that has begun.
func (c *connection) peek(n int) ([]byte, error) {
	if c.reader.Buffered() < n && !c.hurried {
		c.hurry()
	}
	data, err := c.reader.Peek(n)
	return data, readError(err)
}

func readError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errStalled
	}
	return errHungUp
}

// hurry gives the next read less time than an idle connection has. Before a
// login, the time runs from the start anyway.
func (c *connection) hurry() {
	if c.client.Principal == "" {
		return
	}
	c.hurried = true
	_ = c.raw.SetReadDeadline(time.Now().Add(min(c.server.config.StallTimeout, c.server.config.MaxIdle)))
	if c.ctx.Err() != nil {
		c.stopReading()
	}
}

func (c *connection) relax() {
	if c.hurried {
		c.hurried = false
		c.extendDeadline()
	}
}

// readPooled reads into a buffer that must be recycled, if it returns one.
func (c *connection) readPooled(size int) (*[]byte, error) {
	if _, err := c.peek(readBufferSize); err != nil { // a mere promise gets no place in line
		return nil, err
	}
	if err := c.take(readBufferSize, size); err != nil { // or a pooled buffer would be held by one that waits
		return nil, err
	}
	buffer := c.server.frames.Get().(*[]byte)
	c.owe(cap(*buffer))
	c.taken += cap(*buffer)
	var err error
	*buffer, err = c.readFrame((*buffer)[:0], size)
	return buffer, err
}

func (c *connection) recycle(buffer *[]byte) {
	held := min(cap(*buffer)+readBufferSize, c.taken)
	if cap(*buffer) <= maxPooledFrame {
		c.server.frames.Put(buffer)
	}
	c.release(held)
	c.taken -= held
	c.endTurn()
}

// readFrame takes memory in step with the bytes that have really arrived.
func (c *connection) readFrame(frame []byte, size int) ([]byte, error) {
	const growth = 4
	for len(frame) < size {
		if len(frame) == cap(frame) {
			capacity := max(growth*len(frame), readBufferSize)
			if size <= capacity || size <= 2*growth*len(frame) { // a last small step would hold nearly all of it twice
				capacity = size
			}
			if capacity > readBufferSize {
				if err := c.take(capacity-cap(frame), size); err != nil {
					return frame, err
				}
			}
			if capacity > hugeFrame && !c.queuedAt.IsZero() { // what it waited for is garbage, but not free yet
				debug.FreeOSMemory()
			}
			frame = append(make([]byte, 0, capacity), frame...)
		}
		part := frame[len(frame):min(size, cap(frame))]
		if c.reader.Buffered() < len(part) {
			c.hurry()
		}
		c.reading.begin()
		n, err := io.ReadAtLeast(c.reader, part, min(len(part), stepOf(size)))
		c.reading.end()
		if frame = frame[:len(frame)+n]; err != nil {
			return frame, readError(err)
		}
	}
	return frame, nil
}
