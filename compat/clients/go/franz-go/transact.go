package main

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func transact(ctx context.Context, req driver.Request) error {
	opts := []kgo.Opt{kgo.SeedBrokers(req.Bootstrap), kgo.TransactionalID(req.TransactionalID)}
	if req.Group != "" {
		return transactInGroup(ctx, req, opts)
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, txn := range req.Transactions {
		if err := client.BeginTransaction(); err != nil {
			return err
		}
		if err := send(ctx, client, req.Topic, txn.Records); err != nil {
			return err
		}
		txn.AwaitRelease()
		if err := client.EndTransaction(ctx, kgo.TransactionEndTry(txn.Commit)); err != nil {
			return err
		}
	}
	return nil
}

// transactInGroup consumes up to each offset, since franz-go sends only those that it has reached.
func transactInGroup(ctx context.Context, req driver.Request, opts []kgo.Opt) error {
	session, err := kgo.NewGroupTransactSession(append(opts, membership(req)...)...)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, txn := range req.Transactions {
		for next := int64(0); next < txn.Offset; {
			fetches := session.PollRecords(ctx, 1)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { next = r.Offset + 1 })
		}
		if err := session.Begin(); err != nil {
			return err
		}
		if err := send(ctx, session.Client(), req.Topic, txn.Records); err != nil {
			return err
		}
		txn.AwaitRelease()
		if committed, err := session.End(ctx, kgo.TransactionEndTry(txn.Commit)); err != nil {
			return err
		} else if committed != txn.Commit {
			return errors.New("the session aborted instead")
		}
	}
	return nil
}
