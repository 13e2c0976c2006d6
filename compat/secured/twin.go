package secured

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/reference"
	"github.com/ottla/ottla/testing/wire"
)

// A Twin is the secured broker that goes with a cluster under test. It starts
// when it is first asked for.
type Twin struct {
	launch func(context.Context, *Broker) error
	once   sync.Once
	dir    string
	broker Broker
	err    error
}

// Kafka returns a twin that is Apache Kafka.
func Kafka() *Twin { return &Twin{launch: launchKafka} }

// Ottla returns a twin in this process. Its errors go to log, and its diagnoses to diagnosed, if that is set.
func Ottla(log io.Writer, diagnosed func(broker.Diagnosis)) *Twin {
	return &Twin{launch: func(ctx context.Context, b *Broker) error { return launchOttla(ctx, b, log, diagnosed) }}
}

// Broker returns the same on every call.
func (t *Twin) Broker(ctx context.Context) (*Broker, error) {
	t.once.Do(func() {
		if err := t.start(ctx); err != nil {
			t.err = fmt.Errorf("cannot start the secured broker: %w", err)
		}
	})
	return &t.broker, t.err
}

func (t *Twin) start(ctx context.Context) (err error) {
	if t.dir, err = os.MkdirTemp("", "ottla-secured-"); err != nil {
		return err
	}
	if t.broker.keys, err = makeKeys(t.dir); err != nil {
		return err
	}
	t.broker.addresses = map[Listener]string{}
	if err := t.launch(ctx, &t.broker); err != nil {
		return err
	}
	return t.broker.storeCredentials(ctx)
}

// Close stops the broker, if it was started, and removes its files.
func (t *Twin) Close() (err error) {
	t.once.Do(func() { t.err = errors.New("the secured broker is closed") })
	if t.broker.stop != nil {
		err = t.broker.stop()
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}

func launchKafka(ctx context.Context, b *Broker) error {
	kafka, err := reference.Install(ctx)
	if err != nil {
		return err
	}
	secured := Listeners()[1:]
	free, err := reference.FreeAddresses(ctx, len(secured))
	if err != nil {
		return err
	}
	var listeners []string
	for i, l := range secured {
		b.addresses[l], listeners = free[i], append(listeners, string(l)+"://"+free[i])
	}
	settings := b.settings()
	settings["listeners"] = strings.Join(listeners, ",")
	cluster, err := kafka.Start(ctx, 1, settings)
	if err == nil {
		b.addresses[Plaintext], b.stop = cluster.Addresses()[0], cluster.Close
	}
	return err
}

func launchOttla(ctx context.Context, b *Broker, log io.Writer, diagnosed func(broker.Diagnosis)) error {
	var listeners []string
	for _, l := range Listeners() {
		listeners = append(listeners, string(l)+"://127.0.0.1:0")
	}
	settings := []config.Setting{{Key: "listeners", Value: strings.Join(listeners, ",")}}
	for key, value := range b.settings() {
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	cfg, err := config.Load(settings)
	if err != nil {
		return err
	}
	cfg.DataDir = b.file("data")
	started, err := broker.Start(context.WithoutCancel(ctx), cfg, broker.Options{
		Logger:    slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})),
		Diagnosed: diagnosed,
		OpenStores: func(string, *slog.Logger) (quorum.Stores, io.Closer, error) {
			return quorum.MemoryStores(), io.NopCloser(nil), nil
		},
	})
	if err != nil {
		return err
	}
	for _, address := range started.Addresses() {
		b.addresses[Listener(address.Listener)] = address.Advertised
	}
	b.stop = started.Halt
	return nil
}

// storeCredentials returns once the last of them is good for a login.
func (b *Broker) storeCredentials(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, wire.Timeout)
	defer cancel()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(b.Address(Plaintext)))
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} { // a request may name a user only once
		var credentials []kadm.UpsertSCRAM
		for _, user := range users() {
			credentials = append(credentials, kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: protocol.MinSCRAMIterations, Password: Password(user)})
		}
		altered, err := admin.AlterUserSCRAMs(ctx, nil, credentials)
		if err = errors.Join(err, altered.Error()); err != nil {
			return err
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address(SASLPlaintext)), kgo.SASL(Login(config.SCRAMSHA512, Bob, Password(Bob))))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if err := client.Ping(ctx); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
