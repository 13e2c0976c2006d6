package clients

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/compat/upkeep"
)

// A ledger follows a topic of one partition through a check's transactions.
type ledger struct {
	*trial
	// written is every record in the log, and committed those that read_committed shows.
	written, committed []record
	holds              []string
}

// withLedger also waits for the coordinator, which a new Kafka cluster can take
// longer to load than some libraries keep trying.
func withLedger(ctx context.Context, t *trial, run func(*ledger) error) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	l := &ledger{trial: t}
	if err := upkeep.Await(ctx, func() error {
		described, err := t.admin.DescribeTransactions(ctx, l.id())
		if unknown := described[l.id()].Err; err == nil && !errors.Is(unknown, kerr.TransactionalIDNotFound) {
			return fmt.Errorf("describing a new transactional id: %w", unknown)
		}
		return err
	}); err != nil {
		return err
	}
	defer func() {
		for _, hold := range l.holds {
			_ = os.Remove(hold) // most are gone already
		}
	}()
	if err := run(l); err != nil {
		return err
	}
	return t.consume(ctx, t.programs, request{Verb: "consume", Committed: true}, l.committed)
}

func checkCommit(ctx context.Context, t *trial) error {
	return withLedger(ctx, t, func(l *ledger) error {
		return l.transact(ctx, "", transaction{Records: numbered(0, 3), Commit: true}, transaction{Records: numbered(3, 6), Commit: true})
	})
}

func checkAbort(ctx context.Context, t *trial) error {
	return withLedger(ctx, t, func(l *ledger) error {
		return l.transact(ctx, "", transaction{Records: numbered(0, 3)}, transaction{Records: numbered(3, 6), Commit: true},
			transaction{Records: numbered(6, 9)}, transaction{Records: numbered(9, 12), Commit: true})
	})
}

// checkSendOffsets has a group's offset follow the transactions that commit, and no other.
func checkSendOffsets(ctx context.Context, t *trial) error {
	return withLedger(ctx, t, func(l *ledger) (err error) {
		if l.written, err = t.write(ctx, numbered(100, 105)...); err != nil {
			return err
		}
		l.committed = slices.Clone(l.written)
		return l.transact(ctx, t.group, transaction{Records: numbered(0, 1), Offset: 2, Commit: true},
			transaction{Records: numbered(1, 2), Offset: 3}, transaction{Records: numbered(2, 3), Offset: 4, Commit: true})
	})
}

// checkFencing replaces a producer in the middle of a transaction, which it must then fail to commit.
func checkFencing(ctx context.Context, t *trial) error {
	return withLedger(ctx, t, func(l *ledger) error {
		doomed := []transaction{{Records: numbered(0, 3), Commit: true}}
		zombie, err := l.start(ctx, "", doomed)
		if err != nil {
			return err
		}
		if _, err := l.awaitOpen(ctx, zombie, doomed[0]); err != nil {
			return err
		}
		if err := l.transact(ctx, "", transaction{Records: numbered(3, 6), Commit: true}); err != nil {
			return fmt.Errorf("the second producer: %w", err)
		}
		if err := os.Remove(doomed[0].Hold); err != nil {
			return err
		}
		if _, err := zombie.wait(ctx); err == nil {
			return errors.New("the first producer committed after it was replaced")
		}
		t.taken = slices.DeleteFunc(t.taken, func(l lease) bool { return l.process == zombie })
		if output := zombie.stop(); !strings.Contains(output, t.client.fenced) {
			return fmt.Errorf("the first producer's error does not say %q:\n%s", t.client.fenced, output)
		}
		return nil
	})
}

func (l *ledger) id() string { return l.prefix + "producer" }

// start gives each transaction its Hold, and hands them to a new producer.
func (l *ledger) start(ctx context.Context, group string, transactions []transaction) (*process, error) {
	for i := range transactions {
		hold, err := os.CreateTemp("", "ottla-compat-hold-")
		if err != nil {
			return nil, err
		}
		transactions[i].Hold, l.holds = hold.Name(), append(l.holds, hold.Name())
		if err := hold.Close(); err != nil {
			return nil, err
		}
	}
	return l.begin(ctx, l.programs, request{Verb: "transact", Topic: l.topic, Group: group, TransactionalID: l.id(), Transactions: transactions})
}

// transact looks at the cluster while each transaction is open, and again after the last.
func (l *ledger) transact(ctx context.Context, group string, transactions ...transaction) error {
	producer, err := l.start(ctx, group, transactions)
	if err != nil {
		return err
	}
	offset := int64(-1)
	for i, txn := range transactions {
		records, err := l.awaitOpen(ctx, producer, txn)
		if err == nil {
			err = l.awaitOffset(ctx, group, offset)
		}
		if err == nil && l.protocol == Consumer {
			_, err = l.awaitConsumerGroup(ctx, Consumer)
		}
		if err = errors.Join(err, os.Remove(txn.Hold)); err != nil {
			return fmt.Errorf("in transaction %d: %w", i+1, err)
		}
		if txn.Commit {
			l.committed, offset = append(l.committed, records...), txn.Offset
		}
	}
	if _, err := producer.wait(ctx); err != nil {
		return fmt.Errorf("transact: %w", err)
	}
	const marker = 1
	if err := l.awaitStable(ctx, l.written[len(l.written)-1].Offset+1+marker); err != nil {
		return err
	}
	return l.awaitOffset(kadm.RequireStable(ctx), group, offset)
}

// awaitOpen returns a transaction's records once they are stored, with the last stable offset just before them.
func (l *ledger) awaitOpen(ctx context.Context, producer *process, txn transaction) ([]record, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case <-producer.exited:
			_, ended := producer.progress()
			stop(ended)
		case <-running.Done():
		}
	}()
	want := slices.Concat(l.written, txn.Records)
	log, err := l.read(running, len(want))
	if err != nil {
		return nil, err
	}
	if err := compare("stored", want, log.records, cmpopts.IgnoreFields(record{}, "Offset", "Timestamp")); err != nil {
		return nil, err
	}
	records := log.records[len(l.written):]
	l.written = log.records
	return records, l.awaitStable(running, records[0].Offset)
}

func (l *ledger) awaitStable(ctx context.Context, want int64) error {
	return upkeep.Await(ctx, func() error {
		stable, err := l.admin.ListCommittedOffsets(ctx, l.topic)
		if got, _ := stable.Lookup(l.topic, 0); err == nil && got.Offset != want {
			return errors.Join(got.Err, fmt.Errorf("the last stable offset is %d, want %d", got.Offset, want))
		}
		return err
	})
}

// awaitOffset waits for the group's offset, if there is a group. Its marker may come after the topic's.
func (l *ledger) awaitOffset(ctx context.Context, group string, want int64) error {
	if group == "" {
		return nil
	}
	return upkeep.Await(ctx, func() error {
		offsets, err := l.admin.FetchOffsetsForTopics(ctx, group, l.topic)
		if got, _ := offsets.Lookup(l.topic, 0); err == nil && got.At != want {
			return errors.Join(got.Err, fmt.Errorf("the committed offset is %d, want %d", got.At, want))
		}
		return err
	})
}
