package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/cmd/internal/importer"
	"github.com/ottla/ottla/cmd/internal/kafkacli"
	"github.com/ottla/ottla/controller/boltstore"
)

func newImportCommand() *cobra.Command {
	var flags serveFlags
	var options importer.Options
	var from, commandConfig string
	cmd := &cobra.Command{
		Use:   "import --from HOST:PORT [server.properties]",
		Short: "Copy a running Kafka cluster into a new data directory",
		Long: "Copy a running Kafka cluster into a new data directory: topics, configs, records, ACLs, quotas and committed offsets.\n" +
			"The source is only read. Give the settings that you will give to serve. After an interruption, run it again.",
		Example: `  ottla import --from localhost:9092
  ottla import --from localhost:9092 server.properties --data-dir /var/lib/ottla
  ottla import --from kafka:9093 --command-config client.properties --brokers 3`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if from == "" {
				return errors.New("--from is missing; give a broker of the cluster to copy, as HOST:PORT")
			}
			p, planErr := flags.plan(cmd, args, os.Environ())
			source, sourceErr := kafkacli.ClientOptions(from, commandConfig)
			if err := errors.Join(planErr, sourceErr); err != nil {
				return err
			}
			options.Source, options.Config, options.Brokers = source, p.Config, p.brokers
			return runImport(cmd, options)
		},
	}
	flags.addTo(cmd)
	f := cmd.Flags()
	for _, name := range []string{"listen", "topic", "no-fsync", "tls", "user"} { // taken, so that serve's can be pasted, and of no effect
		f.Lookup(name).Hidden = true
	}
	f.Lookup("brokers").Usage = "lay the data out for serve --brokers `N`"
	f.StringVar(&from, "from", "", "a broker of the cluster to copy, as `HOST:PORT`")
	f.StringVar(&commandConfig, "command-config", "", "a `FILE` of client properties, for TLS and SASL")
	f.StringArrayVar(&options.SkipTopics, "skip-topic", nil, "leave the topic `NAME` out; may be repeated")
	f.BoolVar(&options.AllowWrites, "allow-writes", false, "finish even if the source is written to meanwhile, and leave that behind")
	return cmd
}

func runImport(cmd *cobra.Command, options importer.Options) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	// Little is live, and each fetch is a new buffer, so the collector would otherwise run every few of them.
	debug.SetGCPercent(400)
	// Recovery warns of the unfinished write that an interrupted import leaves, which is nobody's concern.
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
	options.Host = broker.Options{Logger: logger, OpenStores: boltstore.Open}
	var bar *progressbar.ProgressBar
	options.Progress = func(total int64) func(int64) {
		bar = progressbar.NewOptions64(max(total, 1), progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetDescription("Copying offsets"),
			progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(time.Second))
		return func(offsets int64) { _ = bar.Add64(offsets) }
	}
	report, err := importer.Run(ctx, options)
	if bar != nil {
		_ = bar.Clear()
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("the import was interrupted; run the same command to carry on")
	} else if err != nil {
		return err
	}
	return printImport(cmd.OutOrStdout(), report, options)
}

func printImport(w io.Writer, r *importer.Report, options importer.Options) error {
	const mib = 1 << 20
	var text strings.Builder
	fmt.Fprintf(&text, "Imported cluster %s into %s, and verified every partition.\n", r.ClusterID, options.Config.DataDir)
	fmt.Fprintf(&text, "  Topics: %d, partitions: %d, records: %d (%.1f MiB)\n", r.Topics, r.Partitions, r.Records, float64(r.Bytes)/mib)
	fmt.Fprintf(&text, "  Groups: %d, ACLs: %d, quotas: %d\n", r.Groups, r.ACLs, r.Quotas)
	if r.ResumedBytes > 0 {
		fmt.Fprintf(&text, "  Kept from an earlier run: %.1f MiB\n", float64(r.ResumedBytes)/mib)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	fmt.Fprintf(&text, "Stop Kafka, and start ottla serve with the same settings (node.id=%d, --brokers %d).\n", options.Config.NodeID, options.Brokers)
	_, err := io.WriteString(w, text.String())
	return err
}
