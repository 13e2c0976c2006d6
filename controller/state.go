package controller

import (
	"errors"
	"sync/atomic"

	"github.com/ottla/ottla/controller/metadata"
)

// state is the quorum's machine: the image that the committed entries add up to.
type state struct {
	image   atomic.Pointer[metadata.Image]
	updates chan struct{}
	// next is closed, and replaced, after each new image.
	next atomic.Pointer[chan struct{}]
}

func newState() *state {
	s := &state{updates: make(chan struct{}, 1)}
	s.image.Store(&metadata.Image{})
	s.next.Store(new(make(chan struct{})))
	return s
}

func (s *state) apply(data []byte) (verdict, err error) {
	entry, err := metadata.DecodeEntry(data)
	if err != nil {
		return nil, err
	}
	next, err := s.image.Load().Apply(entry)
	switch {
	case errors.Is(err, metadata.ErrStale):
		return err, nil
	case err != nil:
		return nil, err
	}
	s.publish(next)
	return nil, nil
}

func (s *state) snapshot() (encode func() []byte) { return s.image.Load().Snapshot }

func (s *state) restore(snapshot []byte) error {
	image, err := metadata.Restore(snapshot)
	if err == nil {
		s.publish(image)
	}
	return err
}

func (s *state) publish(image *metadata.Image) {
	s.image.Store(image)
	close(*s.next.Swap(new(make(chan struct{}))))
	select {
	case s.updates <- struct{}{}:
	default:
	}
}
