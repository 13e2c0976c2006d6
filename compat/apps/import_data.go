package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	plainTopic, tableTopic, ledgerTopic = "plain", "table", "ledger"

	// The plain topic's records below plainStart are deleted, and the group reads up to plainHalf.
	plainStart, plainHalf, plainEnd = 7, 500, 1000
	tableRounds, tableKeys          = 30, 10
)

func (t *importTrial) fill(ctx context.Context) error {
	// Kafka 3 allows segments this small, and has the last of these settings.
	table := map[string]*string{
		"cleanup.policy": new("compact"), "segment.bytes": new("1024"), "min.cleanable.dirty.ratio": new("0.01"), "message.downconversion.enable": new("false"),
	}
	if err := errors.Join(t.createTopics(ctx, 1, nil, plainTopic, ledgerTopic), t.createTopics(ctx, 1, table, tableTopic)); err != nil {
		return err
	}
	var records []*kgo.Record
	for i := range plainEnd {
		records = append(records, &kgo.Record{Topic: plainTopic, Value: fmt.Append(nil, i), Headers: []kgo.RecordHeader{{Key: "n", Value: fmt.Append(nil, i)}}})
	}
	if err := t.produce(ctx, records...); err != nil {
		return err
	}
	deleted, err := t.admin.DeleteRecords(ctx, kadm.Offsets{plainTopic: {0: {Topic: plainTopic, At: plainStart}}})
	return errors.Join(err, deleted.Error(), t.fillTable(ctx), t.fillLedger(ctx), t.fillRights(ctx))
}

func (t *importTrial) fillTable(ctx context.Context) error {
	for round := range tableRounds {
		var records []*kgo.Record
		for key := round % 3; key < tableKeys; key++ {
			records = append(records, &kgo.Record{Topic: tableTopic, Key: fmt.Append(nil, key), Value: fmt.Append(nil, round)})
		}
		if err := t.produce(ctx, records...); err != nil {
			return err
		}
	}
	return t.await(ctx, "compacting on Kafka", func(ctx context.Context) error {
		lines, err := t.readAll(ctx, tableTopic)
		if err == nil && len(lines) > tableRounds*tableKeys/3 {
			err = fmt.Errorf("%d records are left", len(lines))
		}
		return err
	})
}

// fillLedger commits, aborts, commits, and leaves a transaction open.
func (t *importTrial) fillLedger(ctx context.Context) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(t.address), kgo.TransactionalID(ledgerTopic), kgo.TransactionTimeout(3*stepTimeout))
	if err != nil {
		return err
	}
	defer producer.Close()
	for _, value := range []string{"committed-1", "aborted", "committed-2", "open"} {
		err := producer.BeginTransaction()
		if err == nil {
			err = producer.ProduceSync(ctx, &kgo.Record{Topic: ledgerTopic, Value: []byte(value)}).FirstErr()
		}
		if err == nil && value != "open" {
			err = producer.EndTransaction(ctx, value != "aborted")
		}
		if err != nil {
			return fmt.Errorf("writing the transaction %q: %w", value, err)
		}
	}
	return nil
}

func (t *importTrial) fillRights(ctx context.Context) error {
	_, aclErr := t.admin.CreateACLs(ctx, kadm.NewACLs().Allow("User:app").AllowHosts().Topics("private").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead))
	_, quotaErr := t.admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{
		{Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("app")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1000}}},
	})
	_, userErr := t.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "app", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "secret"}})
	return errors.Join(aclErr, quotaErr, userErr)
}

// readAll shows the records of a topic without transactions.
func (t *importTrial) readAll(ctx context.Context, topic string) (lines []string, err error) {
	ends, err := t.admin.ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	r, err := t.newReader(topic)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	err = t.await(ctx, "reading "+topic, func(ctx context.Context) error {
		if _, err := r.poll(ctx); err != nil || len(r.records) > 0 && r.records[len(r.records)-1].Offset+1 == ends[topic][0].Offset {
			return err
		}
		return fmt.Errorf("%d records have arrived", len(r.records))
	})
	for _, record := range r.records {
		lines = append(lines, fmt.Sprintf("%s@%d %d %q %q %q", topic, record.Offset, record.Timestamp.UnixMilli(), record.Key, record.Value, record.Headers))
	}
	return lines, err
}

// describe shows what must be the same before and after the import.
func (t *importTrial) describe(ctx context.Context) (lines []string, err error) {
	plain, plainErr := t.readAll(ctx, plainTopic)
	table, tableErr := t.readAll(ctx, tableTopic)
	metadata, metadataErr := t.admin.Metadata(ctx)
	configs, configsErr := t.admin.DescribeTopicConfigs(ctx, metadata.Topics.Names()...)
	acls, aclsErr := t.admin.DescribeACLs(ctx, kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Allow().AllowHosts().Operations())
	quotas, quotasErr := t.admin.DescribeClientQuotas(ctx, false, nil)
	if err := errors.Join(plainErr, tableErr, metadataErr, configsErr, aclsErr, quotasErr); err != nil {
		return nil, err
	} else if len(acls) != 1 || len(acls[0].Described) != 1 || len(quotas) != 1 {
		return nil, fmt.Errorf("the ACLs are %v and the quotas %v, want one of each", acls, quotas)
	}
	lines = []string{metadata.Cluster, fmt.Sprint(acls[0].Described), fmt.Sprint(quotas[0].Entity.String(), quotas[0].Values)}
	for _, topic := range configs {
		if detail := metadata.Topics[topic.Name]; !detail.IsInternal {
			lines = append(lines, fmt.Sprint(topic.Name, " ", detail.ID, " ", len(detail.Partitions)))
			for _, c := range topic.Configs {
				if c.Key == "cleanup.policy" || c.Key == "retention.ms" {
					lines = append(lines, topic.Name+" "+c.Key+"="+c.MaybeValue())
				}
			}
		}
	}
	slices.Sort(lines)
	return slices.Concat(lines, plain, table), nil
}

// consume has the Java consumer read exactly those values next, and commit.
func (t *importTrial) consume(ctx context.Context, topic string, want ...string) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var log strings.Builder
	cmd := t.tools.Tool(ctx, "org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", t.address, "--topic", topic,
		"--group", topic+"-readers", "--from-beginning", "--isolation-level", "read_committed", "--max-messages", strconv.Itoa(len(want)))
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err = errors.Join(err, compare(strings.Fields(string(output)), want)); err != nil {
		return fmt.Errorf("the Java consumer of %s: %w\n%s", topic, err, &log)
	}
	return nil
}

func numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

func (t *importTrial) beginReading(ctx context.Context) error {
	return t.consume(ctx, plainTopic, numbers(plainStart, plainHalf)...)
}

func (t *importTrial) finishReading(ctx context.Context) error {
	err := t.produce(ctx, &kgo.Record{Topic: plainTopic, Value: fmt.Append(nil, plainEnd)}, &kgo.Record{Topic: ledgerTopic, Value: []byte("new")})
	if err != nil {
		return err
	}
	return errors.Join(t.consume(ctx, plainTopic, numbers(plainHalf, plainEnd+1)...), t.consume(ctx, ledgerTopic, "committed-1", "committed-2", "new"))
}
