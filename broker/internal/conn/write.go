package conn

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

const (
	// minSendfileBytes is where sendfile starts to cost less than a copy.
	minSendfileBytes = 64 << 10
	// sendfileStep is how much goes out before the client is seen to be reading.
	sendfileStep = 2 << 20
	// copyBytes bounds the buffer that smaller ranges are gathered in.
	copyBytes = 128 << 10
	// replyWeight is about what a response takes in memory for each byte on the wire.
	replyWeight = 4
)

// write sends one reply. After an error the stream is mid-frame, and must close.
func (c *connection) write(correlationID int32, reply Reply) error {
	holes := make([]protocol.Hole, len(reply.Records))
	for i, records := range reply.Records {
		holes[i] = protocol.Hole{Field: records.Field, Size: int(records.Size)}
	}
	defer func() {
		for _, records := range reply.Records {
			records.Release()
		}
	}()
	buffer := c.server.replies.Get().(*[]byte)
	frame, err := protocol.AppendResponse((*buffer)[:0], correlationID, reply.Response, holes)
	if err != nil {
		return err
	}
	if cap(frame) <= 4*uncountedBytes {
		*buffer = frame
		defer c.server.replies.Put(buffer)
	}
	if memory := replyWeight * len(frame); memory > uncountedBytes {
		c.owe(memory)
		defer c.release(memory)
	}
	if len(holes) == 0 {
		return c.send(frame)
	}
	return c.splice(frame, holes, reply.Records)
}

func (c *connection) send(data []byte) error {
	for step := range slices.Chunk(data, max(stepOf(len(data)), 2*copyBytes)) {
		c.writing.begin()
		_, err := c.socket.Write(step)
		if c.writing.end(); err != nil {
			return errHungUp
		}
	}
	return nil
}

// A splicer writes a frame with file ranges in its holes.
type splicer struct {
	*connection
	pending []byte
	raw     syscall.RawConn // set, and corked, from the first sendfile on
}

func (c *connection) splice(frame []byte, holes []protocol.Hole, records []Records) error {
	copied, pool := 0, &c.server.replies
	for _, r := range records {
		if !c.canSendfile(r.Range) {
			copied += int(r.Size)
		}
	}
	if len(frame)+copied > uncountedBytes {
		memory := len(frame) + 2*copyBytes
		if err := c.account.take(memory, memory); err != nil {
			return err
		}
		defer c.release(memory)
		pool = &c.server.copies
	}
	buffer := pool.Get().(*[]byte)
	s := splicer{connection: c, pending: (*buffer)[:0]}
	defer func() {
		*buffer = s.pending
		pool.Put(buffer)
		if s.raw != nil {
			cork(s.raw, false)
		}
	}()
	from := 0
	for i, hole := range holes {
		s.pending, from = append(s.pending, frame[from:hole.At]...), hole.At
		if err := s.writeRange(records[i].Range); err != nil {
			return err
		}
	}
	s.pending = append(s.pending, frame[from:]...)
	return s.flush()
}

func (s *splicer) flush() error {
	data := s.pending
	if s.pending = data[:0]; len(data) == 0 {
		return nil
	}
	return s.send(data)
}

func (c *connection) canSendfile(r logdir.Range) bool {
	_, canSend := r.File.(vfs.Sender)
	_, isRaw := c.socket.(syscall.Conn)
	return r.Size >= minSendfileBytes && canSend && isRaw
}

func (s *splicer) writeRange(r logdir.Range) error {
	if !s.canSendfile(r) {
		return s.copyRange(r)
	}
	if s.raw == nil {
		raw, err := s.socket.(syscall.Conn).SyscallConn()
		if err != nil {
			return errHungUp
		}
		s.raw = raw
		cork(raw, true)
	}
	if err := s.flush(); err != nil {
		return err
	}
	var err error
	for sent := int64(0); sent < r.Size && err == nil; sent += sendfileStep {
		s.writing.begin()
		err = r.File.(vfs.Sender).Send(s.raw, r.Position+sent, min(r.Size-sent, sendfileStep))
		s.writing.end()
	}
	if err == nil || errors.Is(err, syscall.EIO) || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return errHungUp
}

func (s *splicer) copyRange(r logdir.Range) error {
	for at, end := r.Position, r.Position+r.Size; at < end; {
		if len(s.pending) >= copyBytes {
			if err := s.flush(); err != nil {
				return err
			}
		}
		n, filled := int(min(end-at, copyBytes)), len(s.pending)
		s.pending = slices.Grow(s.pending, n)[:filled+n]
		if _, err := r.File.ReadAt(s.pending[filled:], at); err != nil {
			return fmt.Errorf("read a segment: %w", err)
		}
		at += int64(n)
	}
	return nil
}
