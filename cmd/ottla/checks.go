package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// securityVariable matches what asks a Kafka image's broker, and no client, for security.
var securityVariable = regexp.MustCompile(
	`^(KAFKA_(?:CFG_)?(?:AUTHORIZER_CLASS_NAME|SASL_ENABLED_MECHANISMS))=.|^(KAFKA_(?:CFG_)?(?:ADVERTISED_)?LISTENERS)=.*(?:SSL|SASL_PLAINTEXT)://`)

// checkEnvironment keeps a broker from starting open where an image's would not.
func checkEnvironment() error {
	for _, variable := range os.Environ() {
		if match := securityVariable.FindStringSubmatch(variable); match != nil {
			return fmt.Errorf("%s asks for security, and Ottla reads no settings from the environment; unset it, and use a properties file or --override", match[1]+match[2])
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
	}
	if stored > brokers || holdsNode(".") != (brokers == 1) && stored > 0 {
		return fmt.Errorf("the data directory %s is that of --brokers %d; use that, or choose another with --data-dir", cfg.DataDir, stored)
	}
	return nil
}
