package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/cmd/internal/kafkacli"
)

// execute runs the command that the program's name and arguments ask for.
func execute(root *cobra.Command, args []string) error {
	args, err := followLink(args[0], args[1:])
	if err != nil {
		return err
	}
	if len(args) == 0 || args[0] != "serve" {
		root.AddGroup(&cobra.Group{ID: "own", Title: "Commands:"}, &cobra.Group{ID: "kafka", Title: "Kafka's commands:"})
		for _, cmd := range root.Commands() {
			cmd.GroupID = "own"
		}
		for _, cmd := range kafkacli.Commands() {
			cmd.GroupID = "kafka"
			root.AddCommand(cmd)
		}
	}
	root.SetArgs(args)
	err = root.Execute()
	if status, ok := errors.AsType[kafkacli.ExitStatus](err); ok {
		os.Exit(int(status))
	}
	return err
}

// followLink returns ottla's arguments for a call by the name of one of Kafka's scripts.
func followLink(program string, args []string) ([]string, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(program), ".exe"), ".sh")
	switch tool, isKafkas := strings.CutPrefix(name, "kafka-"); {
	case name == "cub":
		if len(args) == 0 || args[0] != "kafka-ready" {
			return nil, errors.New("of cub's commands, there is only kafka-ready")
		}
	case !isKafkas:
	case tool == "server-start":
		if slices.Contains(args, "-daemon") {
			return nil, errors.New("-daemon is not supported; end the command with & instead")
		}
		return append([]string{"serve"}, args...), nil
	case tool == "run-class":
		return runClass(args)
	case slices.Contains(slices.Collect(maps.Values(toolsByClass())), tool):
		return append([]string{tool}, args...), nil
	default:
		return nil, fmt.Errorf("there is no command for %s; see ottla --help", name)
	}
	return args, nil
}

func toolsByClass() map[string]string {
	return map[string]string{
		"TopicCommand": "topics", "ConfigCommand": "configs", "ConsumerGroupCommand": "consumer-groups", "AclCommand": "acls",
		"ShareGroupCommand": "share-groups", "ConsoleProducer": "console-producer", "ConsoleConsumer": "console-consumer",
		"GetOffsetShell": "get-offsets", "BrokerApiVersionsCommand": "broker-api-versions",
	}
}

// runClass goes by a class's simple name, as the tools have moved between packages.
func runClass(args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, errors.New("kafka-run-class needs a class, such as kafka.tools.GetOffsetShell")
	}
	tool := toolsByClass()[args[0][strings.LastIndex(args[0], ".")+1:]]
	if tool == "" {
		return nil, fmt.Errorf("there is no command for %s, and Ottla runs no Java classes; see ottla --help", args[0])
	}
	return append([]string{tool}, args[1:]...), nil
}
