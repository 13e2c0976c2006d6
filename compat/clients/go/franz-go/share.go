package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

// A sharer is a member of a share group.
type sharer struct {
	*kgo.Client
	hold string
	// refusal is the broker's answer to the acknowledgements since the last flush.
	refusal chan error
}

func share(ctx context.Context, req driver.Request) (err error) {
	s := &sharer{hold: req.Hold, refusal: make(chan error, 1)}
	// A strict member does not fetch ahead, and so takes no records while it holds one.
	s.Client, err = kgo.NewClient(kgo.SeedBrokers(req.Bootstrap), kgo.ShareGroup(req.Group), kgo.ConsumeTopics(req.Topic),
		kgo.ShareMaxRecords(100), kgo.ShareMaxRecordsStrict(), kgo.ShareAckCallback(s.answered))
	if err != nil {
		return err
	}
	defer s.Close()
	staying, leave := context.WithCancel(ctx)
	defer leave()
	go func() {
		driver.AwaitRemoval(req.Stay)
		leave()
	}()
	for {
		fetches := s.PollFetches(staying)
		if err := fetches.Err(); errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
		s.process(ctx, fetches.Records())
	}
}

func (s *sharer) process(ctx context.Context, records []*kgo.Record) {
	var accepted []driver.Delivery
	for _, r := range records {
		delivery := driver.Delivery{Offset: r.Offset, Count: r.DeliveryCount(), Value: string(r.Value)}
		driver.Delivered(delivery)
		status := s.decide(ctx, r)
		if r.Ack(status); status == kgo.AckAccept {
			accepted = append(accepted, delivery)
		}
	}
	if s.flush(ctx) {
		for _, delivery := range accepted {
			driver.Accepted(delivery)
		}
	}
}

func (s *sharer) decide(ctx context.Context, r *kgo.Record) kgo.AckStatus {
	var word string
	if words := strings.Fields(string(r.Key)); int(r.DeliveryCount()) <= len(words) {
		word = words[r.DeliveryCount()-1]
	}
	switch word {
	case "release":
		return kgo.AckRelease
	case "reject":
		return kgo.AckReject
	case "hold":
		driver.AwaitRemoval(s.hold)
	case "renew":
		for ; driver.Exists(s.hold); time.Sleep(time.Second) {
			r.Ack(kgo.AckRenew)
			s.flush(ctx)
		}
	}
	return kgo.AckAccept
}

func (s *sharer) answered(_ *kgo.Client, results kgo.ShareAckResults) {
	if err := results.Error(); err != nil {
		select {
		case s.refusal <- err:
		default:
		}
	}
}

// flush reports whether the broker has confirmed every acknowledgement.
func (s *sharer) flush(ctx context.Context) bool {
	err := s.FlushAcks(ctx)
	select {
	case err = <-s.refusal:
	default:
	}
	if err != nil {
		log.Print("acknowledge: ", err)
	}
	return err == nil
}
