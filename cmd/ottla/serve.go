package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/boltstore"
)

const maxBrokers = 64

func newServeCommand() *cobra.Command {
	var flags config.Flags
	var topicFlags []string
	var brokers int
	cmd := &cobra.Command{
		Use:   "serve [server.properties]",
		Short: "Run a broker",
		Long:  "Run a broker. Settings have Kafka's names, and flags outrank the file.",
		Example: `  ottla serve
  ottla serve --listen localhost:19092 --topic orders:6
  ottla serve --brokers 3 --topic orders:6:3
  ottla serve --tls --user app:secret
  ottla serve server.properties --override log.retention.hours=24`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				flags.File = args[0]
			}
			flags.JavaOptions = os.Getenv("KAFKA_OPTS")
			cfg, configErr := flags.Load()
			topics, topicsErr := parseTopics(topicFlags)
			if err := errors.Join(checkNoneEmpty(cmd, args), configErr, topicsErr, checkEnvironment()); err != nil {
				return err
			}
			if brokers < 1 || brokers > maxBrokers {
				return fmt.Errorf("--brokers must be from 1 to %d", maxBrokers)
			}
			if err := errors.Join(checkReplicas(cfg, brokers, topics), checkLayout(cfg, brokers)); err != nil {
				return err
			}
			return serve(cmd, cfg, brokers, topics, flags.TLS)
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&flags.Overrides, "override", nil, "a broker setting, as `key=value`; may be repeated")
	f.StringVar(&flags.Listen, "listen", "", "the `HOST:PORT` for clients; port 0 takes a free one (default localhost:9092)")
	f.StringVar(&flags.DataDir, "data-dir", "", "keep the data in `DIR` (default ./ottla-data)")
	f.StringArrayVar(&topicFlags, "topic", nil, "create `NAME[:PARTITIONS[:REPLICAS]]` unless it exists; may be repeated")
	f.IntVar(&brokers, "brokers", 1, "run a cluster of `N` brokers in this process, on consecutive ports")
	f.BoolVar(&flags.NoFsync, "no-fsync", false, "acknowledge writes before they are on disk, as Kafka does")
	f.BoolVar(&flags.TLS, "tls", false, "serve TLS on every listener, with an authority that is made and kept in the data directory")
	f.StringArrayVar(&flags.Users, "user", nil, "demand a SASL login on every listener, and let `NAME:PASSWORD` in; may be repeated")
	return cmd
}

// serve runs brokers until a signal arrives or one of them fails.
func serve(cmd *cobra.Command, cfg *config.Config, count int, topics []broker.Topic, localTLS bool) error {
	dataDir, err := filepath.Abs(cfg.DataDir)
	if err != nil {
		return fmt.Errorf("data directory %q: %w", cfg.DataDir, err)
	}
	if localTLS {
		if err := useLocalCertificate(cfg, dataDir); err != nil {
			return fmt.Errorf("--tls: %w", err)
		}
	}
	stayWithinCgroup()
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)   // so that a second signal ends the process
	signal.Ignore(syscall.SIGPIPE) // a script may stop reading once it has seen the ready line

	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	brokers, err := broker.StartCluster(ctx, cfg, count, func(member *config.Config) broker.Options {
		options := broker.Options{Logger: logger, OpenStores: boltstore.Open, Topics: topics}
		if count > 1 {
			options.Logger = logger.With("node", member.NodeID)
		}
		return options
	})
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	printReady(cmd.OutOrStdout(), brokers, dataDir)
	background.Go(func() { releaseWhenIdle(ctx, readMemory, releaseMemory) })

	failed := make(chan error, count)
	for _, b := range brokers {
		background.Go(func() {
			select {
			case err := <-b.Failed():
				failed <- err
			case <-ctx.Done():
			}
		})
	}
	select {
	case <-ctx.Done():
		logger.Info("stopping", "cause", context.Cause(ctx))
	case err = <-failed:
		stop()
	}
	if count > 1 {
		return errors.Join(err, broker.HaltAll(brokers))
	}
	return errors.Join(err, brokers[0].Close())
}
