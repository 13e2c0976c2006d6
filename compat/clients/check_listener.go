package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/faultfs"
)

// checkWrongListener has a producer start on an Ottla of its own that advertises a closed port.
func checkWrongListener(ctx context.Context, t *trial) (err error) {
	// The near end of a connection keeps its port from all others, and accepts nothing.
	holder, err := new(net.Dialer).DialContext(ctx, "tcp", t.address)
	if err != nil {
		return err
	}
	defer func() { _ = holder.Close() }()
	closed := holder.LocalAddr().String()
	cfg, err := config.Load([]config.Setting{{Key: "listeners", Value: "PLAINTEXT://127.0.0.1:0"}, {Key: "advertised.listeners", Value: "PLAINTEXT://" + closed}})
	if err != nil {
		return err
	}
	b, err := broker.Start(ctx, cfg, broker.Options{
		Logger: slog.New(slog.DiscardHandler), FS: faultfs.New().Mount(), Topics: []broker.Topic{{Name: t.topic, Partitions: 1, Replicas: 1}},
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return quorum.MemoryStores(), io.NopCloser(nil), nil
		},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Halt()) }()
	t.address = fmt.Sprint("127.0.0.1:", b.Addresses()[0].Port)
	// Now and then librdkafka asks once and falls silent, which shows a broker nothing. Its user would start it again.
	const starts = 3
	for range starts {
		var isSilent bool
		if isSilent, err = t.strand(ctx, b, closed); !isSilent {
			break
		}
	}
	return err
}

// strand starts a producer and awaits its diagnosis. It is silent if it runs on without one.
func (t *trial) strand(ctx context.Context, b *broker.Broker, closed string) (isSilent bool, err error) {
	p, err := t.begin(ctx, t.programs, request{Verb: "produce", Topic: t.topic, Batches: [][]record{numbered(0, 1)}})
	if err != nil {
		return false, err
	}
	diagnosed := func() error {
		if all := b.Diagnoses(); len(all) != 1 || all[0].Kind != "unreachable-listener" || !strings.Contains(all[0].Remedy, closed) {
			return fmt.Errorf("want one diagnosis that names %s, and got %+v", closed, all)
		}
		return nil
	}
	patience, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err = t.await(patience, diagnosed); err != nil { // a client that gives up is diagnosed as it hangs up
		isSilent = patience.Err() != nil
		grace, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if upkeep.Await(grace, diagnosed) == nil {
			isSilent, err = false, nil
		}
	}
	if isSilent = isSilent && ctx.Err() == nil; err == nil || isSilent {
		t.discard(p)
	}
	return isSilent, err
}
