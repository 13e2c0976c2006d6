package diagnose

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// splitWithin is how long a client has to send the first part of a refused batch, as Java's does at once.
const splitWithin = 5 * time.Second

// An oversize is a refused batch of several records, which the client may yet split.
type oversize struct {
	topic       string
	partition   int32
	timestampMs int64
	records     int32

	timer   *time.Timer
	finding finding
	board   *Board
	settled sync.Once
	at      time.Time
}

func (o *oversize) settle(raise bool) {
	o.settled.Do(func() {
		if raise {
			o.board.raise(o.finding)
		}
	})
}

// Produced is told of every batch, before the verdict on it.
func (t *Trail) Produced(topic string, partition int32, b batch.Batch) {
	if t == nil || t.oversize == nil {
		return
	}
	o := t.oversize
	if o.topic == topic && o.partition == partition && o.timestampMs == b.BaseTimestamp() && b.Count() < o.records {
		o.timer.Stop()
		o.settle(false)
		t.oversize, t.splits = nil, true
	}
}

// IsOversize reports whether an error is for TooLarge.
func IsOversize(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// A Rejection is a batch that was too large for its topic.
type Rejection struct {
	Topic     string
	Partition int32
	Batch     batch.Batch
	MaxBytes  int // max.message.bytes
	Cause     error
	Server    string // this broker's advertised address
}

// TooLarge raises a lone record at once, and a batch only if its client does not split it.
func (b *Board) TooLarge(t *Trail, c Client, r Rejection) {
	records := r.Batch.Count()
	switch {
	case records == 1 || t == nil:
		b.raise(r.finding(c))
	case t.splits && errors.Is(r.Cause, kerr.MessageTooLarge):
	case t.oversize == nil || time.Since(t.oversize.at) >= splitWithin:
		t.settleOversize()
		o := &oversize{
			topic: r.Topic, partition: r.Partition, timestampMs: r.Batch.BaseTimestamp(), records: records,
			finding: r.finding(c), board: b, at: time.Now(),
		}
		o.timer, t.oversize = time.AfterFunc(splitWithin, func() { o.settle(true) }), o
	}
}

func (r *Rejection) finding(c Client) finding {
	subject := c.subject()
	subject.Topic = r.Topic
	what, smaller := "a record", "make the record smaller"
	if records := r.Batch.Count(); records != 1 {
		what, smaller = fmt.Sprintf("a batch of %d records", records), "lower the producer's batch.size"
	}
	alter := command("configs", r.Server) + " --alter --topic " + shellWord(r.Topic) + " --add-config"
	remedy := fmt.Sprintf("Either %s, or raise the limit: %s max.message.bytes=%d", smaller, alter, roomFor(len(r.Batch)))
	if errors.Is(r.Cause, kerr.RecordListTooLarge) {
		remedy = fmt.Sprintf("Either %s, or raise the limit: %s segment.bytes=%d", smaller, alter, roomFor(len(r.Batch)))
	} else if len(r.Batch) <= r.MaxBytes {
		remedy = fmt.Sprintf("It fits as it was sent, but not once the broker has unpacked it, so %s. If the topic's compression.type is not the producer's, raising max.message.bytes helps too.", smaller)
	}
	return finding{
		kind: OversizedRecord, key: key{Subject: subject}, remedy: remedy,
		text: fmt.Sprintf("%s sent %s that is too large for topic %s: %s.", c.named(), what, quote(r.Topic), *protocol.Message(r.Cause)),
	}
}

// roomFor rounds up to a whole MiB, within what a setting can hold.
func roomFor(bytes int) int64 { return min((int64(bytes)>>20+1)<<20, 1<<31-1) }

// FrameTooLarge says that a connection was closed for the size of a Produce request.
func (b *Board) FrameTooLarge(c Client, bytes, maxBytes int) {
	b.raise(finding{
		kind: OversizedRecord, key: key{Subject: c.subject()},
		text: fmt.Sprintf("%s sent a Produce request of %d bytes, and socket.request.max.bytes is %d. It sees only that its connection was closed, and may try again for ever.",
			c.named(), bytes, maxBytes),
		remedy: fmt.Sprintf("Send smaller records and keep the producer's max.request.size under %d, or restart the broker with socket.request.max.bytes=%d. A record must also fit its topic's max.message.bytes.",
			maxBytes, roomFor(bytes)),
	})
}
