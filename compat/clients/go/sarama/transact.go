package main

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func transact(_ context.Context, req driver.Request) error {
	req.Idempotent = true
	config := producerConfig(req)
	config.Producer.Transaction.ID = req.TransactionalID
	producer, err := sarama.NewSyncProducer([]string{req.Bootstrap}, config)
	for errors.Is(err, sarama.ErrConcurrentTransactions) { // the old version leaves this to its caller
		time.Sleep(config.Producer.Transaction.Retry.Backoff)
		producer, err = sarama.NewSyncProducer([]string{req.Bootstrap}, config)
	}
	if err != nil {
		return err
	}
	for _, txn := range req.Transactions {
		if err := runTransaction(producer, req, txn); err != nil {
			return err
		}
	}
	return producer.Close()
}

func runTransaction(producer sarama.SyncProducer, req driver.Request, txn driver.Transaction) error {
	if err := producer.BeginTxn(); err != nil {
		return err
	}
	if err := send(producer, req.Topic, txn.Records); err != nil {
		return err
	}
	if txn.Offset != 0 {
		offsets := map[string][]*sarama.PartitionOffsetMetadata{req.Topic: {{Offset: txn.Offset}}}
		if err := producer.AddOffsetsToTxn(offsets, req.Group); err != nil {
			return err
		}
	}
	txn.AwaitRelease()
	if txn.Commit {
		return producer.CommitTxn()
	}
	return producer.AbortTxn()
}
