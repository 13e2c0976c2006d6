package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/boltstore"
)

func newServeCommand() *cobra.Command {
	var flags config.Flags
	var topicFlags []string
	cmd := &cobra.Command{
		Use:   "serve [server.properties]",
		Short: "Run a broker",
		Long:  "Run a broker. Settings have Kafka's names, and flags outrank the file.",
		Example: `  ottla serve
  ottla serve --listen localhost:19092 --topic orders:6
  ottla serve server.properties --override log.retention.hours=24`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				flags.File = args[0]
			}
			cfg, configErr := flags.Load()
			topics, topicsErr := parseTopics(topicFlags)
			if err := errors.Join(checkNoneEmpty(cmd, args), configErr, topicsErr, checkEnvironment()); err != nil {
				return err
			}
			if err := checkDefaultReplicas(cfg, topics); err != nil {
				return err
			}
			return serve(cmd, cfg, topics)
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&flags.Overrides, "override", nil, "a broker setting, as `key=value`; may be repeated")
	f.StringVar(&flags.Listen, "listen", "", "the `HOST:PORT` for clients; port 0 takes a free one (default localhost:9092)")
	f.StringVar(&flags.DataDir, "data-dir", "", "keep the data in `DIR` (default ./ottla-data)")
	f.StringArrayVar(&topicFlags, "topic", nil, "create `NAME[:PARTITIONS[:REPLICAS]]` unless it exists; may be repeated")
	f.BoolVar(&flags.NoFsync, "no-fsync", false, "acknowledge writes before they are on disk, as Kafka does")
	return cmd
}

// checkNoneEmpty refuses what an unset shell variable leaves behind, which
// would otherwise quietly mean the default.
func checkNoneEmpty(cmd *cobra.Command, args []string) error {
	var mistakes []error
	if len(args) == 1 && args[0] == "" {
		mistakes = append(mistakes, errors.New("the name of the properties file is empty; give one or leave it out"))
	}
	for _, name := range []string{"listen", "data-dir"} {
		if f := cmd.Flag(name); f.Changed && strings.TrimSpace(f.Value.String()) == "" {
			mistakes = append(mistakes, fmt.Errorf("--%s is empty; give it a value or leave it out", name))
		}
	}
	return errors.Join(mistakes...)
}

// securityVariable matches what asks a Kafka image's broker, and no client, for security.
var securityVariable = regexp.MustCompile(
	`^(KAFKA_(?:CFG_)?(?:AUTHORIZER_CLASS_NAME|SASL_ENABLED_MECHANISMS))=.|^(KAFKA_(?:CFG_)?(?:ADVERTISED_)?LISTENERS)=.*(?:SSL|SASL_PLAINTEXT)://`)

// checkEnvironment looks at the places outside its settings where Kafka is told
// who may log in.
func checkEnvironment() error {
	for _, variable := range os.Environ() {
		if match := securityVariable.FindStringSubmatch(variable); match != nil {
			return fmt.Errorf("%s asks for security: Ottla has none yet and will not start as if it had; unset it to run without", match[1]+match[2])
		}
	}
	if strings.Contains(os.Getenv("KAFKA_OPTS"), "java.security.auth.login.config") {
		return errors.New("KAFKA_OPTS names a JAAS file: Ottla has no SASL yet and will not start as if it had; remove -Djava.security.auth.login.config to run without")
	}
	return nil
}

// serve runs a broker until a signal arrives or its data directory fails.
func serve(cmd *cobra.Command, cfg *config.Config, topics []broker.Topic) error {
	dataDir, err := filepath.Abs(cfg.DataDir)
	if err != nil {
		return fmt.Errorf("data directory %q: %w", cfg.DataDir, err)
	}
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)   // so that a second signal ends the process
	signal.Ignore(syscall.SIGPIPE) // a script may stop reading once it has seen the ready line

	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	b, err := broker.Start(ctx, cfg, broker.Options{Logger: logger, OpenStores: boltstore.Open, Topics: topics})
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	printReady(cmd.OutOrStdout(), b.Addresses(), dataDir)
	background.Go(func() { releaseWhenIdle(ctx, readMemory, releaseMemory) })

	select {
	case <-ctx.Done():
		logger.Info("stopping", "cause", context.Cause(ctx))
		return b.Close()
	case err := <-b.Failed():
		stop()
		return errors.Join(err, b.Close())
	}
}

// printReady uses one write, so that a script that has seen the first line can
// read the rest.
func printReady(w io.Writer, addresses []broker.Address, dataDir string) {
	text := "Ottla is ready: bootstrap.servers=" + addresses[0].Advertised + "\n"
	if len(addresses) > 1 {
		for _, a := range addresses {
			text += "Listener " + a.Listener + ": " + a.Advertised + "\n"
		}
	}
	_, _ = io.WriteString(w, text+"Data directory: "+dataDir+"\n") // the broker serves without a reader too
}
