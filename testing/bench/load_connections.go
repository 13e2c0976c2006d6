package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

const (
	fewClients, manyClients = "1,000 connections, 100 groups", "10,000 connections, 1,000 groups"
	resident, growth        = ", resident memory", ", growth"
	connectionsPerGroup     = 10
)

func connectionsLoad() load {
	return load{
		name: "connections", contenders: []*contender{ottla},
		targets: []target{
			{figure: manyClients + resident, of: ottla, atMost: 200},
			{figure: manyClients + growth, of: ottla, overFigure: fewClients + growth, atMost: 12},
			{figure: manyClients + brokerCPU, of: ottla, overFigure: fewClients + brokerCPU, atMost: 12},
		},
		run: func(ctx context.Context, t *trial) error {
			if err := errors.Join(t.crowd(ctx, fewClients, 1000), t.undo(ctx)); err != nil {
				return err
			}
			return t.crowd(ctx, manyClients, 10_000)
		},
	}
}

// crowd opens connections that ask one thing and fall silent. Every tenth is a group's only member.
func (t *trial) crowd(ctx context.Context, job string, connections int) error {
	if err := t.startAlone(ctx, nil); err != nil {
		return err
	}
	to, err := t.createTopic(ctx, newName(), 1, nil)
	if err != nil {
		return err
	}
	before, _, err := memory(t.cluster)
	if err != nil {
		return err
	}
	took, err := t.measure(func() error {
		for i := range connections {
			conn, err := t.dial(ctx, t.Addresses()[0])
			if err == nil && i%connectionsPerGroup == 0 {
				err = retry(ctx, func() error { return formGroup(ctx, conn, to.name, int64(i)) })
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	after, err := t.recordMemory(ctx, job+resident)
	t.record(job+growth, "MiB", after-before)
	t.record(job+brokerCPU, "ms", 1000*took.broker)
	return err
}

// formGroup joins a new group, commits the offset and reads it back.
func formGroup(ctx context.Context, conn *wire.Conn, topic string, offset int64) error {
	find, join, sync := kmsg.NewPtrFindCoordinatorRequest(), kmsg.NewPtrJoinGroupRequest(), kmsg.NewPtrSyncGroupRequest()
	group, strategy := fmt.Sprint(topic, "-", offset), kmsg.NewJoinGroupRequestProtocol()
	find.CoordinatorKey, strategy.Name = group, "range"
	if _, err := find.RequestWith(ctx, conn); err != nil {
		return err
	}
	join.Version, join.Group, join.ProtocolType, join.Protocols = 3, group, "bench", append(join.Protocols, strategy)
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = 300_000, 300_000
	joined, err := join.RequestWith(ctx, conn)
	if err != nil {
		return err
	} else if joined.ErrorCode != 0 {
		return kerr.ErrorForCode(joined.ErrorCode)
	}
	sync.Group, sync.Generation, sync.MemberID = group, joined.Generation, joined.MemberID
	if _, err := sync.RequestWith(ctx, conn); err != nil {
		return err
	}
	commit, committed, at := kmsg.NewPtrOffsetCommitRequest(), kmsg.NewOffsetCommitRequestTopic(), kmsg.NewOffsetCommitRequestTopicPartition()
	at.Offset, committed.Topic = offset, topic
	committed.Partitions = append(committed.Partitions, at)
	commit.Version, commit.Group, commit.Generation, commit.MemberID = 5, group, joined.Generation, joined.MemberID
	commit.Topics = append(commit.Topics, committed)
	if _, err := commit.RequestWith(ctx, conn); err != nil {
		return err
	}
	ask := kmsg.NewPtrOffsetFetchRequest()
	ask.Version, ask.Group = 5, group
	stored, err := ask.RequestWith(ctx, conn)
	if err == nil && (len(stored.Topics) != 1 || stored.Topics[0].Partitions[0].Offset != offset) {
		err = fmt.Errorf("the offset of the group %s came back wrong", group)
	}
	return err
}
