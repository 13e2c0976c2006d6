package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/compat"
	"github.com/ottla/ottla/compat/generate"
)

// sequencesAtOnce keeps both brokers busy while one sequence waits.
const sequencesAtOnce = 4

func newGenerateCommand() *cobra.Command {
	var operations, length int
	var seed uint64
	var bootstrap string
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Send the same random operations to Apache Kafka and Ottla, and compare the answers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if operations < 1 || length < 1 {
				return errors.New("--operations and --length must be at least 1")
			}
			return withBoth(cmd, bootstrap, func(kafka, ottla *compat.Target) error {
				pair, count := generate.Pair{Kafka: kafka.Bootstrap, Ottla: ottla.Bootstrap}, (operations+length-1)/length
				bar := newProgress(cmd, count)
				var runs errgroup.Group
				runs.SetLimit(sequencesAtOnce)
				failed := make(chan struct{}, count)
				for i := 0; i < count && len(failed) == 0; i++ {
					runs.Go(func() error {
						err := pair.Check(cmd.Context(), seed+uint64(i), length)
						if _ = bar.Add(1); err != nil {
							failed <- struct{}{}
						}
						return err
					})
				}
				if err := runs.Wait(); err != nil {
					return err
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%d operations from seeds %d to %d show no difference\n", count*length, seed, seed+uint64(count)-1)
				return err
			})
		},
	}
	cmd.Flags().IntVar(&operations, "operations", 100_000, "operations in all")
	cmd.Flags().IntVar(&length, "length", 200, "operations in each sequence")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the first sequence's seed; the others count on from it")
	addKafkaFlag(cmd, &bootstrap)
	return cmd
}
