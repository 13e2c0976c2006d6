// Command ottla-bench measures Ottla's throughput, CPU, start time and memory.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/bench"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var config bench.Config
	var bulkMiB int64
	cmd := &cobra.Command{
		Use:          "ottla-bench",
		Short:        "Measure Ottla beside bare loops, on loopback",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if runtime.GOOS != "linux" {
				return errors.New("the benchmark reads CPU time and memory from /proc, so it needs Linux")
			}
			if config.Runs < 1 || config.Records < 1 || bulkMiB < 1 {
				return errors.New("--runs, --records and --bulk-mib must be at least 1")
			}
			config.BulkBytes = bulkMiB << 20
			return run(cmd, &config, config.Steps(), bench.Run)
		},
	}
	cmd.AddCommand(newFailoverCommand(&config), newSoakCommand(&config))
	f := cmd.PersistentFlags()
	f.StringVar(&config.Ottla, "ottla", "", "the broker's `binary` (default: build it from this checkout)")
	f.StringVar(&config.Dir, "dir", ".", "a `directory` on the disk to measure")
	f.IntVar(&config.Runs, "runs", 5, "runs of each load")
	f = cmd.Flags()
	f.IntVar(&config.Records, "records", 5_000_000, "100-byte records in each run")
	f.Int64Var(&bulkMiB, "bulk-mib", 2048, "MiB in each bulk run")
	cmd.AddCommand(&cobra.Command{
		Use: "bare DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return bench.ServeBare(cmd.Context(), args[0], cmd.OutOrStdout())
		},
	})
	return cmd
}

func newFailoverCommand(config *bench.Config) *cobra.Command {
	return &cobra.Command{
		Use:   "failover",
		Short: "Measure three brokers as they start, lose a leader and restart, beside Apache Kafka",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Runs < 1 {
				return errors.New("--runs must be at least 1")
			}
			return run(cmd, config, config.Runs+2, bench.RunFailover)
		},
	}
}

func newSoakCommand(config *bench.Config) *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Count the elections that full load causes in three brokers; it takes about 8 GiB of disk",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd, config, 2, func(ctx context.Context, config *bench.Config) (bench.Results, error) {
				return bench.RunSoak(ctx, config, duration)
			})
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", 10*time.Minute, "how long the load lasts")
	return cmd
}

func run(cmd *cobra.Command, config *bench.Config, steps int, measure func(context.Context, *bench.Config) (bench.Results, error)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config.Bare = []string{self, "bare"}
	if config.Ottla == "" {
		dir, err := os.MkdirTemp("", "ottla-bench-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		config.Ottla = filepath.Join(dir, "ottla")
		build := exec.CommandContext(cmd.Context(), "go", "build", "-o", config.Ottla, "github.com/ottla/ottla/cmd/ottla")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build the broker; run from a checkout, or pass --ottla: %w\n%s", err, output)
		}
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionClearOnFinish())
	config.Progress = func(load string) {
		bar.Describe(load)
		_ = bar.Add(1)
	}
	results, err := measure(cmd.Context(), config)
	if err != nil {
		return err
	}
	return results.WriteTable(cmd.OutOrStdout())
}
