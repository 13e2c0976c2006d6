package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/compat"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/testing/reference"
)

const scenariosDir = "compat/scenarios"

func newRecordCommand() *cobra.Command {
	var pattern, bootstrap string
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Record Apache Kafka's transcripts, and Ottla's where it differs on purpose",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			chosen, err := chooseScenarios(pattern)
			if err != nil {
				return err
			}
			checkout, err := findCheckout()
			if err != nil {
				return err
			}
			dir := filepath.Join(checkout, scenariosDir)
			return withBoth(cmd, bootstrap, func(kafka, ottla *compat.Target) (err error) {
				for _, sc := range chosen {
					if failure := errors.Join(
						sc.Record(cmd.Context(), kafka.Bootstrap, scenarios.Kafka, dir),
						sc.Record(cmd.Context(), ottla.Bootstrap, scenarios.Ottla, dir),
					); failure != nil {
						err = errors.Join(err, fmt.Errorf("%s: %w", sc.Name, failure))
					}
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&pattern, "scenario", "", "record only the scenarios whose names match this `regexp`")
	addKafkaFlag(cmd, &bootstrap)
	return cmd
}

func addKafkaFlag(cmd *cobra.Command, bootstrap *string) {
	cmd.Flags().StringVar(bootstrap, "kafka-server", "", "use the throwaway Kafka at `HOST:PORT`, as \"ottla-compat kafka\" runs, and start none")
}

// withBoth runs do beside Ottla and Kafka, which it starts unless it has its address.
func withBoth(cmd *cobra.Command, bootstrap string, do func(kafka, ottla *compat.Target) error) (err error) {
	kafka := compat.External(bootstrap)
	if bootstrap == "" {
		if kafka, err = compat.StartKafka(cmd.Context(), 1); err != nil {
			return err
		}
	} else if err := scenarios.CheckReference(cmd.Context(), bootstrap); err != nil {
		return fmt.Errorf("--kafka-server: %s does not answer as Apache Kafka %s: %w", bootstrap, reference.Version, err)
	}
	defer func() { err = errors.Join(err, kafka.Close()) }()
	ottla, err := compat.StartOttla(cmd.Context(), 1, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	return errors.Join(do(kafka, ottla), ottla.Close())
}

func newKafkaCommand() *cobra.Command {
	var brokers int
	cmd := &cobra.Command{
		Use:   "kafka",
		Short: "Run a throwaway Apache Kafka on loopback until interrupted",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if brokers < 1 {
				return errors.New("--brokers must be at least 1")
			}
			kafka, err := compat.StartKafka(cmd.Context(), brokers)
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s is ready: bootstrap.servers=%s\n", kafka.Name, kafka.Bootstrap)
			<-cmd.Context().Done()
			return kafka.Close()
		},
	}
	cmd.Flags().IntVar(&brokers, "brokers", 1, "the number of nodes")
	return cmd
}
