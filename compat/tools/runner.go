package tools

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"time"

	"github.com/ottla/ottla/testing/reference"
)

//go:embed runner/pom.xml runner/src
var runnerProject embed.FS

// commandTimeout is longer than a tool's own patience with a broker.
const commandTimeout = 3 * time.Minute

// mainClass returns what Kafka's script of that name runs.
func mainClass(script string) string {
	return "org.apache.kafka.tools." + map[string]string{
		"kafka-acls":                "AclCommand",
		"kafka-broker-api-versions": "BrokerApiVersionsCommand",
		"kafka-console-consumer":    "consumer.ConsoleConsumer",
		"kafka-console-producer":    "ConsoleProducer",
		"kafka-configs":             "ConfigCommand",
		"kafka-consumer-groups":     "consumer.group.ConsumerGroupCommand",
		"kafka-delete-records":      "DeleteRecordsCommand",
		"kafka-dump-log":            "DumpLogSegments",
		"kafka-features":            "FeatureCommand",
		"kafka-get-offsets":         "GetOffsetShell",
		"kafka-groups":              "GroupsCommand",
		"kafka-leader-election":     "LeaderElectionCommand",
		"kafka-log-dirs":            "LogDirsCommand",
		"kafka-metadata-quorum":     "MetadataQuorumCommand",
		"kafka-reassign-partitions": "reassign.ReassignPartitionsCommand",
		"kafka-share-groups":        "consumer.group.ShareGroupCommand",
		"kafka-topics":              "TopicCommand",
		"kafka-transactions":        "TransactionsCommand",
	}[script]
}

// A runner is one JVM that runs tools in turn.
type runner struct {
	jvm      *exec.Cmd
	kill     context.CancelFunc
	commands *json.Encoder
	outcomes *json.Decoder
	log      bytes.Buffer // to be read only after stop
}

type outcome struct {
	Stdout, Stderr string
	Status         int
}

func startRunner(ctx context.Context) (*runner, error) {
	project, err := fs.Sub(runnerProject, "runner")
	if err != nil {
		return nil, err
	}
	classpath, err := reference.Build(ctx, "tools", project, "compile")
	if err != nil {
		return nil, err
	}
	r := new(runner)
	ctx, r.kill = context.WithCancel(ctx)
	// What a tool logs is part of its output. The client's warnings depend on timing.
	r.jvm = classpath.Command(ctx, []string{
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.tools=warn",
		"-Dorg.slf4j.simpleLogger.showThreadName=false", "-Dorg.slf4j.simpleLogger.showLogName=false",
		"-Duser.language=en", "-Duser.timezone=UTC",
	}, "ottla.Runner")
	if err := r.start(); err != nil {
		r.kill()
		return nil, err
	}
	return r, nil
}

func (r *runner) start() error {
	stdin, err := r.jvm.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := r.jvm.StdoutPipe()
	if err != nil {
		return err
	}
	r.commands, r.outcomes, r.jvm.Stderr = json.NewEncoder(stdin), json.NewDecoder(stdout), &r.log
	return r.jvm.Start()
}

// run returns an error only if the runner is of no more use.
func (r *runner) run(script string, args []string, input string) (o outcome, err error) {
	defer time.AfterFunc(commandTimeout, r.kill).Stop()
	if err = r.commands.Encode(map[string]any{"main": mainClass(script), "args": args, "input": input}); err == nil {
		err = r.outcomes.Decode(&o)
	}
	if err != nil {
		r.stop()
		return o, fmt.Errorf("%s died, or did not end within %s: %w\n%s", script, commandTimeout, err, &r.log)
	}
	return o, nil
}

func (r *runner) stop() {
	r.kill()
	_ = r.jvm.Wait()
}
