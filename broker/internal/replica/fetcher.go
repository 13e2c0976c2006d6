package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"github.com/ottla/ottla/protocol"
)

const (
	fetchWait           = 500 * time.Millisecond
	fetchPartitionBytes = 4 << 20
	fetchResponseBytes  = 16 << 20
	// A leader often learns of an epoch a moment after its follower, so the first retry is quick.
	minFetchBackoff = 2 * time.Millisecond
	maxFetchBackoff = 500 * time.Millisecond
)

// A fetcher copies every partition that one other broker leads, in one session.
type fetcher struct {
	set    *Set
	leader int32
	added  Waker

	mu        sync.Mutex
	followed  map[protocol.PartitionID]*following
	interrupt context.CancelFunc // ends the wait of the fetch in flight

	// The rest is its goroutine's.
	conn                    leaderConn
	sessionID, sessionEpoch int32
	session                 map[protocol.PartitionID]sessionEntry // what the leader has been told
	complaints              rate.Sometimes
}

type sessionEntry struct {
	*following
	at position
}

func newFetcher(set *Set, leader int32) *fetcher {
	return &fetcher{
		set: set, leader: leader, added: NewWaker(), followed: map[protocol.PartitionID]*following{},
		conn: leaderConn{set: set, leader: leader}, complaints: rate.Sometimes{Interval: 10 * time.Second},
	}
}

func (f *fetcher) add(p *Partition, epoch protocol.LeaderEpoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followed[p.id] = &following{Partition: p, epoch: epoch}
	if f.added.Wake(); f.interrupt != nil {
		f.interrupt()
	}
}

func (f *fetcher) remove(id protocol.PartitionID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.followed, id)
}

func (f *fetcher) run(ctx context.Context) {
	defer f.conn.close()
	select {
	case <-f.set.begun:
	case <-ctx.Done():
	}
	for backoff := time.Duration(0); ctx.Err() == nil; {
		if err := f.round(ctx); err == nil {
			backoff = 0
		} else {
			f.conn.close()
			f.session, f.sessionEpoch = nil, 0
			if backoff = min(max(2*backoff, minFetchBackoff), maxFetchBackoff); backoff == maxFetchBackoff && ctx.Err() == nil {
				f.complain(err)
			}
			sleep(ctx, backoff, f.added)
		}
	}
}

func (f *fetcher) complain(cause error) {
	f.complaints.Do(func() { f.set.logger.Warn("cannot copy from a leader", "leader", f.leader, "cause", cause) })
}

// round makes one fetch, or waits until there is a reason to.
func (f *fetcher) round(ctx context.Context) error {
	fetching, interrupt := context.WithCancel(ctx)
	defer interrupt()
	f.mu.Lock()
	followed := slices.Collect(maps.Values(f.followed))
	f.interrupt = interrupt
	select {
	case <-f.added:
	default:
	}
	f.mu.Unlock()
	if len(followed) == 0 {
		f.conn.close()
		<-fetching.Done()
		return nil
	}
	due, wait := f.duePartitions(followed)
	if len(due) == 0 {
		sleep(fetching, wait, nil)
		return nil
	}
	return f.conn.fetch(fetching, f.request(due, wait), f.receive)
}

// duePartitions also returns how long a fetch may wait before another is due.
func (f *fetcher) duePartitions(followed []*following) (due map[protocol.PartitionID]sessionEntry, wait time.Duration) {
	due, wait = make(map[protocol.PartitionID]sessionEntry, len(followed)), fetchWait
	now := time.Now()
	for _, p := range followed {
		if !p.retryAt.After(now) {
			at, err := p.position()
			if err == nil {
				due[p.id] = sessionEntry{p, at}
				continue
			}
			f.postpone(p, err)
		}
		wait = min(wait, max(p.retryAt.Sub(now), time.Millisecond))
	}
	return due, wait
}

func (f *fetcher) postpone(p *following, cause error) {
	p.backoff = min(max(2*p.backoff, minFetchBackoff), maxFetchBackoff)
	// The log has reported a fault of its own already.
	if p.retryAt = time.Now().Add(p.backoff); p.backoff == maxFetchBackoff && !errors.Is(cause, kerr.KafkaStorageError) {
		f.complain(fmt.Errorf("partition %d of topic %s: %w", p.id.Index, p.id.Topic, cause))
	}
}

// request names only what has changed since the session's last (KIP-227).
func (f *fetcher) request(due map[protocol.PartitionID]sessionEntry, wait time.Duration) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.SessionID, req.SessionEpoch = fetchVersion, f.sessionID, f.sessionEpoch
	req.ReplicaState.ID, req.ReplicaState.Epoch = f.set.life.ID, f.set.life.Epoch
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, fetchResponseBytes, int32(wait.Milliseconds())
	for id, entry := range due {
		if f.session[id] == entry {
			continue
		}
		p, t := kmsg.NewFetchRequestTopicPartition(), kmsg.NewFetchRequestTopic()
		p.Partition, p.PartitionMaxBytes = id.Index, fetchPartitionBytes
		p.CurrentLeaderEpoch, p.LastFetchedEpoch = int32(entry.at.epoch), int32(entry.at.lastEpoch)
		p.FetchOffset, p.LogStartOffset, p.HighWatermark = int64(entry.at.end), int64(entry.at.start), int64(entry.at.highWatermark)
		t.TopicID, t.Partitions = id.Topic, append(t.Partitions, p)
		req.Topics = append(req.Topics, t)
	}
	for id := range f.session {
		if _, ok := due[id]; !ok {
			t := kmsg.NewFetchRequestForgottenTopic()
			t.TopicID, t.Partitions = id.Topic, []int32{id.Index}
			req.ForgottenTopics = append(req.ForgottenTopics, t)
		}
	}
	f.session = due
	return req
}

func (f *fetcher) receive(resp *kmsg.FetchResponse) error {
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			entry, asked := f.session[protocol.PartitionID{Topic: t.TopicID, Index: t.Partitions[i].Partition}]
			if !asked {
				continue
			}
			if err := entry.apply(entry.at, &t.Partitions[i]); err != nil {
				f.postpone(entry.following, err)
			} else {
				entry.backoff = 0
			}
		}
	}
	if f.sessionID, f.sessionEpoch = resp.SessionID, max(f.sessionEpoch+1, 1); resp.SessionID == 0 {
		f.session, f.sessionEpoch = nil, 0
	}
	return nil
}
