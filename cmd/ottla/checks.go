package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/broker/config"
)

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

// checkNotKafkas speaks before --tls or --brokers makes a folder among Kafka's data.
func checkNotKafkas(dataDir string) error {
	for _, name := range []string{"meta.properties", "recovery-point-offset-checkpoint", "__cluster_metadata-0"} {
		if _, err := os.Stat(filepath.Join(dataDir, name)); err == nil {
			return fmt.Errorf("log.dirs: the data directory %s was written by Apache Kafka (it holds %s), and Ottla leaves it alone; "+
				"choose another with --data-dir or log.dirs, and copy the data there from the running Kafka with `ottla import`", dataDir, name)
		}
	}
	return nil
}

// checkLayout refuses to start an empty cluster beside the data of one of another
// size, and to leave some of a cluster's brokers out.
func checkLayout(cfg *config.Config, brokers int) error {
	holdsNode := func(folder string) bool {
		_, err := os.Stat(filepath.Join(cfg.DataDir, folder, "ottla.json"))
		return err == nil
	}
	stored := 0
	for holdsNode(config.MemberFolder(cfg.NodeID + int32(stored))) {
		stored++
	}
	if holdsNode(".") {
		stored = 1
	} else if first, found := config.StoredID(cfg.DataDir); found && (stored == 0 || holdsNode(config.MemberFolder(cfg.NodeID-1))) {
		return fmt.Errorf("the data directory %s is that of several brokers from node.id=%d on; set that and --brokers, or choose another with --data-dir", cfg.DataDir, first)
	}
	if stored > brokers || holdsNode(".") != (brokers == 1) && stored > 0 {
		return fmt.Errorf("the data directory %s is that of --brokers %d; use that, or choose another with --data-dir", cfg.DataDir, stored)
	}
	return nil
}
