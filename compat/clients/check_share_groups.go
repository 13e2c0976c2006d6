package clients

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The shortest and the longest lock that Kafka allows a group by default.
const (
	shortLock = 15 * time.Second
	longLock  = time.Minute
)

func lockedFor(lock time.Duration) map[string]string {
	return map[string]string{"share.record.lock.duration.ms": fmt.Sprint(lock.Milliseconds())}
}

// checkQueue runs a check on a new topic, and then accounts for every delivery.
func checkQueue(ctx context.Context, t *trial, members int, configs map[string]string, run func(*queue) error) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	return withQueue(ctx, t, members, configs, func(q *queue) error {
		if err := run(q); err != nil {
			return err
		}
		return q.finish(ctx)
	})
}

// checkShareMembers has one member work through the partition while another holds
// an earlier record of it, and then has both compete for records.
func checkShareMembers(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 2, lockedFor(longLock), func(q *queue) error {
		written, err := q.occupy(ctx, "hold", 1)
		if err == nil {
			err = q.pass(ctx, 20, "accept", 1)
		}
		if err == nil {
			err = q.awaitLag(ctx, 1)
		}
		if err = errors.Join(err, os.Remove(q.hold)); err != nil {
			return err
		}
		for range 30 {
			batch, err := q.offer(ctx, 10, "accept", 1)
			if err != nil {
				return err
			}
			written = append(written, batch...)
		}
		return q.awaitAccepted(ctx, written)
	})
}

func checkRelease(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 1, nil, func(q *queue) error { return q.mixed(ctx, "release release accept", 3) })
}

func checkReject(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 1, nil, func(q *queue) error { return q.mixed(ctx, "reject", 1) })
}

// checkDeliveryLimit releases a record that would be accepted on its fourth delivery.
func checkDeliveryLimit(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 1, map[string]string{"share.delivery.count.limit": "3"}, func(q *queue) error {
		return q.mixed(ctx, "release release release accept", 3)
	})
}

// mixed puts a record with this key in the middle of a batch whose others are accepted.
func (q *queue) mixed(ctx context.Context, key string, deliveries int) error {
	records := numbered(0, 5)
	records[2].Key = &key
	written, err := q.write(ctx, records...)
	if err != nil {
		return err
	}
	others := slices.Concat(written[:2], written[3:])
	q.expect(others, 1)
	q.expect(written[2:3], deliveries)
	if err := q.awaitAccepted(ctx, others); err != nil {
		return err
	}
	return q.awaitLag(ctx, 0)
}

// checkLockTimeout has a member sit on a record, which must go to the other when its lock ends.
func checkLockTimeout(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 2, lockedFor(shortLock), func(q *queue) error {
		start := time.Now()
		held, err := q.occupy(ctx, "hold accept", 2)
		if err == nil {
			err = q.awaitAccepted(ctx, held)
		}
		if taken := time.Since(start); err == nil && taken < shortLock {
			return fmt.Errorf("a lock of %s ended within %s", shortLock, taken)
		}
		return errors.Join(err, os.Remove(q.hold))
	})
}

// checkLockRenewal has a member keep a record for longer than a lock lasts, while the other asks for records.
func checkLockRenewal(ctx context.Context, t *trial) error {
	return checkQueue(ctx, t, 2, lockedFor(shortLock), func(q *queue) error {
		held, err := q.occupy(ctx, "renew", 1)
		if err == nil {
			err = pause(ctx, shortLock+3*time.Second)
		}
		if err = errors.Join(err, os.Remove(q.hold)); err != nil {
			return err
		}
		return q.awaitAccepted(ctx, held)
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// checkShareCommitted follows each transaction's records with a plain one, which must wait for its end.
func checkShareCommitted(ctx context.Context, t *trial) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(t.address), kgo.TransactionalID(t.prefix+"producer"), kgo.DefaultProduceTopic(t.topic))
	if err != nil {
		return err
	}
	defer producer.Close()
	return checkQueue(ctx, t, 1, map[string]string{"share.isolation.level": "read_committed"}, func(q *queue) error {
		for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
			if err := q.transact(ctx, producer, end); err != nil {
				return err
			}
		}
		return nil
	})
}

func (q *queue) transact(ctx context.Context, producer *kgo.Client, end kgo.TransactionEndTry) error {
	sent := []*kgo.Record{kgo.KeyStringRecord("accept", "first"), kgo.KeyStringRecord("accept", "second")}
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	if err := producer.ProduceSync(ctx, sent...).FirstErr(); err != nil {
		return err
	}
	if end == kgo.TryCommit {
		q.expect(fromKgo(sent), 1)
	}
	plain, err := q.offer(ctx, 1, "accept", 1)
	if err = errors.Join(err, pause(ctx, time.Second)); err != nil {
		return err
	}
	if delivered, _ := q.seen(); len(delivered) > 0 && delivered[len(delivered)-1].Offset >= sent[0].Offset {
		return fmt.Errorf("offset %d was delivered while a transaction was open from %d", delivered[len(delivered)-1].Offset, sent[0].Offset)
	}
	if err := producer.EndTransaction(ctx, end); err != nil {
		return err
	}
	return q.awaitAccepted(ctx, plain)
}

// checkShareFailover loses the leader while a member holds a record, and later ones
// are accepted or rejected. Those must not return, and every other must be delivered.
func checkShareFailover(ctx context.Context, t *trial, awaitLoss func()) error {
	return withQueue(ctx, t, 2, lockedFor(longLock), func(q *queue) error {
		held, err := q.occupy(ctx, "hold", 1)
		if err == nil {
			_, err = q.offer(ctx, 5, "reject", 1)
		}
		if err == nil {
			err = q.pass(ctx, 20, "accept", 1)
		}
		if err == nil {
			err = q.awaitLag(ctx, 1)
		}
		if err != nil {
			return err
		}
		settled := slices.Clone(q.want[1:])
		awaitLoss()
		later, err := q.offer(ctx, 20, "accept", 1)
		if err = errors.Join(err, os.Remove(q.hold)); err == nil {
			err = q.awaitAccepted(ctx, slices.Concat(held, later))
		}
		if err == nil {
			err = q.drain(ctx)
		}
		delivered, _ := q.seen()
		for _, d := range settled {
			if n := times(delivered, d.Offset); n != 1 {
				return errors.Join(err, fmt.Errorf("offset %d was done with before the leader was lost, and was delivered %d times", d.Offset, n))
			}
		}
		return err
	})
}
