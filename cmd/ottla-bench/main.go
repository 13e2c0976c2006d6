// Command ottla-bench measures Ottla beside Apache Kafka and bare loops.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/bench"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a reader that has gone is an error, after which the servers are stopped
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// options are the flags that every command has.
type options struct {
	bench.Config
	page string
}

func newCommand() *cobra.Command {
	var o options
	var bulkMiB int64
	var loads, servers string
	cmd := &cobra.Command{
		Use:          "ottla-bench",
		Short:        "Measure Ottla beside Apache Kafka and bare loops, on loopback",
		Long:         "Measure Ottla beside Apache Kafka and bare loops, on loopback.\n\nLoads: " + strings.Join(bench.LoadNames(), ", "),
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Records < 1 || bulkMiB < 1 || o.Duration < time.Millisecond {
				return errors.New("--records and --bulk-mib must be at least 1, and --duration at least 1ms")
			}
			o.BulkBytes = bulkMiB << 20
			if o.Loads, err = regexp.Compile(loads); err != nil {
				return fmt.Errorf("--load: %w", err)
			}
			if o.Servers, err = regexp.Compile(servers); err != nil {
				return fmt.Errorf("--server: %w", err)
			}
			return o.run(cmd, o.Steps(), bench.Run)
		},
	}
	cmd.AddCommand(newFailoverCommand(&o), newSoakCommand(&o), newBareCommand())
	f := cmd.PersistentFlags()
	f.StringVar(&o.Ottla, "ottla", "", "the broker's `binary` (default: build it from this checkout)")
	f.StringVar(&o.Dir, "dir", ".", "a `directory` on the disk to measure")
	f.IntVar(&o.Runs, "runs", 5, "runs of each load")
	f.StringVar(&o.page, "write", "", "also put the tables and charts into this `page`, such as docs/performance.md")
	f = cmd.Flags()
	f.StringVar(&loads, "load", "", "only the loads whose name matches `REGEXP`")
	f.StringVar(&servers, "server", "", "only the servers whose name matches `REGEXP`, such as Ottla|Bare, which needs no Java for most loads")
	f.StringSliceVar(&o.Bootstrap, "bootstrap-server", nil, "measure the broker at `HOST:PORT` beside Ottla, on topics named ottla-bench-*")
	f.IntVar(&o.Records, "records", 2_000_000, "100-byte records in each run")
	f.Int64Var(&bulkMiB, "bulk-mib", 512, "MiB in each bulk run")
	f.DurationVar(&o.Duration, "duration", time.Second, "how long a run of requests or transactions lasts; one of latency lasts twice that")
	f.DurationVar(&o.WarmUp, "warm-up", 45*time.Second, "the longest that Kafka runs a load unmeasured, while its JVM is still compiling")
	return cmd
}

func newBareCommand() *cobra.Command {
	var synced bool
	cmd := &cobra.Command{
		Use: "bare HOST:PORT DIR", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return bench.ServeBare(cmd.Context(), args[0], args[1], synced, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&synced, "sync", false, "sync each append")
	return cmd
}

func newFailoverCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "failover",
		Short: "Measure three brokers as they start, lose a leader and restart, beside Apache Kafka",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd, o.Runs+1, bench.RunFailover)
		},
	}
}

func newSoakCommand(o *options) *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Count the elections that full load causes in three brokers; it takes about 8 GiB of disk",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd, 2, func(ctx context.Context, config *bench.Config, report func(*bench.Results) error) error {
				return bench.RunSoak(ctx, config, duration, report)
			})
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", 10*time.Minute, "how long the load lasts")
	return cmd
}

func (o *options) run(cmd *cobra.Command, steps int, measure func(context.Context, *bench.Config, func(*bench.Results) error) error) error {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads other processes' CPU time and memory, which needs Linux")
	} else if o.Runs < 1 {
		return errors.New("--runs must be at least 1")
	} else if _, err := os.Stat(o.page); o.page != "" && err != nil {
		return fmt.Errorf("--write: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	o.Bare = []string{self, "bare"}
	if o.Ottla == "" {
		dir, err := os.MkdirTemp("", "ottla-bench-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		o.Ottla = filepath.Join(dir, "ottla")
		build := exec.CommandContext(cmd.Context(), "go", "build", "-o", o.Ottla, "github.com/ottla/ottla/cmd/ottla")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build the broker; run from a checkout, or pass --ottla: %w\n%s", err, output)
		}
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionClearOnFinish())
	defer func() { _ = bar.Clear() }()
	o.Notice = func(text string) {
		_ = bar.Clear()
		cmd.PrintErrln(text)
	}
	o.Progress = func(load string) {
		bar.Describe(load)
		_ = bar.Add(1)
	}
	return measure(cmd.Context(), &o.Config, func(results *bench.Results) error {
		_ = bar.Clear()
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "## %s\n\n%s\n", results.Load, results.Markdown()); err != nil || o.page == "" {
			return err
		}
		return results.WriteInto(o.page)
	})
}
