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
	// copyBytes bounds the buffer that smaller ranges are gathered in.
	copyBytes = 256 << 10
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
	defer c.server.replies.Put(buffer)
	frame, err := protocol.AppendResponse((*buffer)[:0], correlationID, reply.Response, holes)
	if err != nil {
		return err
	}
	*buffer = frame
	if len(holes) == 0 {
		return c.send(frame)
	}
	return c.splice(frame, holes, reply.Records)
}

func (c *connection) send(data []byte) error {
	if _, err := c.socket.Write(data); err != nil {
		return errHungUp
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
	buffer := c.server.replies.Get().(*[]byte)
	s := splicer{connection: c, pending: (*buffer)[:0]}
	defer func() {
		*buffer = s.pending
		c.server.replies.Put(buffer)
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

func (s *splicer) writeRange(r logdir.Range) error {
	sender, canSend := r.File.(vfs.Sender)
	socket, isRaw := s.socket.(syscall.Conn)
	if r.Size < minSendfileBytes || !canSend || !isRaw {
		return s.copyRange(r)
	}
	if s.raw == nil {
		raw, err := socket.SyscallConn()
		if err != nil {
			return errHungUp
		}
		s.raw = raw
		cork(raw, true)
	}
	if err := s.flush(); err != nil {
		return err
	}
	err := sender.Send(s.raw, r.Position, r.Size)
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
