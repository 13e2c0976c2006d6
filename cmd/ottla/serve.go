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
)

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve [server.properties]",
		Short: "Run a broker",
		Long: "Run a broker. Settings have Kafka's names, and may be the variables of a Kafka image.\n" +
			"Flags outrank the environment, which outranks the file.",
		Example: `  ottla serve
  ottla serve --listen localhost:19092 --topic orders:6
  ottla serve --brokers 3 --topic orders:6:3
  ottla serve --tls --user app:secret
  ottla serve server.properties --override log.retention.hours=24`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := flags.plan(cmd, args, os.Environ())
			if err != nil {
				return err
			}
			return serve(cmd, p)
		},
	}
	flags.addTo(cmd)
	return cmd
}

// serve runs brokers until a signal arrives or one of them fails.
func serve(cmd *cobra.Command, p plan) (err error) {
	cfg := p.Config
	dataDir, err := filepath.Abs(cfg.DataDir)
	if err != nil {
		return fmt.Errorf("data directory %q: %w", cfg.DataDir, err)
	}
	stayWithinCgroup()
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)   // so that a second signal ends the process
	signal.Ignore(syscall.SIGPIPE) // a script may stop reading once it has seen the ready line

	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if env := p.Environment; len(env.Settings) > 0 {
		logger.Info("some settings come from the environment; ottla check lists them", "count", len(env.Settings))
	}
	cluster := newCluster(p, logger)
	options := broker.HTTPOptions{Logger: logger, Brokers: cluster.Brokers, Controls: cluster.Handler()}
	if p.localTLS {
		options.Prepare = func() error {
			if err := useLocalCertificate(cfg, dataDir); err != nil {
				return fmt.Errorf("--tls: %w", err)
			}
			return nil
		}
	}
	web, err := broker.ServeHTTP(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer func() { stop(); web.Close(); err = errors.Join(err, cluster.Close()) }()
	brokers, err := cluster.Begin(ctx)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	background.Go(func() { answerHealthChecks(ctx, logger) })
	printReady(cmd.OutOrStdout(), brokers, dataDir, web.URL())
	if p.Environment.InImage {
		printKafkasReadyLines(cmd.OutOrStdout(), cfg.NodeID)
	}
	background.Go(func() { releaseWhenIdle(ctx, readMemory, releaseMemory) })

	if err := cluster.Watch(ctx); err != nil {
		return err
	}
	logger.Info("stopping", "cause", context.Cause(ctx))
	return nil
}
