package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/compat"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/tools"
	"github.com/ottla/ottla/testing/reference"
)

const (
	scenariosDir = "compat/scenarios"
	toolsDir     = "compat/tools"
)

func newRecordCommand() *cobra.Command {
	var scenario, tool, bootstrap string
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Record Apache Kafka's transcripts, and Ottla's where it differs on purpose",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			checkout, err := findCheckout()
			if err != nil {
				return err
			}
			chose := cmd.Flags().Changed
			if chose("scenario") || !chose("tool") {
				err = recordScenarios(cmd, scenario, bootstrap, filepath.Join(checkout, scenariosDir))
			}
			if chose("tool") || !chose("scenario") {
				err = errors.Join(err, recordTools(cmd, tool, bootstrap, filepath.Join(checkout, toolsDir)))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&scenario, "scenario", "", "record only the scenarios whose names match this `regexp`")
	cmd.Flags().StringVar(&tool, "tool", "", "record only the scripts of Kafka's tools whose names match this `regexp`")
	addKafkaFlag(cmd, &bootstrap)
	return cmd
}

func recordScenarios(cmd *cobra.Command, pattern, bootstrap, dir string) error {
	chosen, err := chooseScenarios(pattern)
	if err != nil {
		return err
	}
	record := func(kafka, ottla *compat.Target) (err error) {
		for _, sc := range chosen {
			for _, target := range []*compat.Target{kafka, ottla} {
				sc, address, failure := sc.On(cmd.Context(), target.Bootstrap, target.Secured)
				if failure != nil {
					return errors.Join(err, failure)
				}
				if failure := sc.Record(cmd.Context(), address, target.Broker, dir); failure != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", sc.Name, failure))
				}
			}
		}
		return err
	}
	if slices.ContainsFunc(chosen, func(sc scenarios.Scenario) bool { return sc.Secured == nil }) {
		return withBoth(cmd, bootstrap, record)
	}
	var kafka, ottla compat.Target // only their twins are needed
	kafka.Broker, kafka.Secured = scenarios.Kafka, secured.Kafka()
	ottla.Broker, ottla.Secured = scenarios.Ottla, secured.Ottla(cmd.ErrOrStderr(), nil)
	return errors.Join(record(&kafka, &ottla), kafka.Secured.Close(), ottla.Secured.Close())
}

// recordTools starts a cluster of its own for the scripts that need three brokers.
func recordTools(cmd *cobra.Command, pattern, bootstrap, dir string) error {
	chosen, err := choose("tool", pattern, tools.All(), func(sc tools.Script) string { return sc.Name })
	bySize := map[int][]tools.Script{}
	for _, sc := range chosen {
		size := max(sc.Brokers, 1)
		bySize[size] = append(bySize[size], sc)
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		if size > 1 {
			bootstrap = ""
		}
		kafka, startErr := referenceKafka(cmd, bootstrap, size)
		if startErr != nil {
			return errors.Join(err, startErr)
		}
		for _, sc := range bySize[size] {
			err = errors.Join(err, sc.Record(cmd.Context(), kafka.Target, dir))
		}
		err = errors.Join(err, kafka.Close())
	}
	return err
}

func addKafkaFlag(cmd *cobra.Command, bootstrap *string) {
	cmd.Flags().StringVar(bootstrap, "kafka-server", "", "use the throwaway Kafka at `HOST:PORT`, as \"ottla-compat kafka\" runs, and start none")
}

// referenceKafka starts Kafka, unless it has its address.
func referenceKafka(cmd *cobra.Command, bootstrap string, brokers int) (*compat.Target, error) {
	if bootstrap == "" {
		return compat.StartKafka(cmd.Context(), brokers)
	}
	if err := scenarios.CheckReference(cmd.Context(), bootstrap); err != nil {
		return nil, fmt.Errorf("--kafka-server: %s does not answer as Apache Kafka %s: %w", bootstrap, reference.Version, err)
	}
	kafka := compat.External(bootstrap)
	kafka.Broker, kafka.Secured = scenarios.Kafka, secured.Kafka()
	kafka.Close = kafka.Secured.Close
	return kafka, nil
}

// withBoth runs do beside Ottla and Kafka.
func withBoth(cmd *cobra.Command, bootstrap string, do func(kafka, ottla *compat.Target) error) (err error) {
	kafka, err := referenceKafka(cmd, bootstrap, 1)
	if err != nil {
		return err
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
