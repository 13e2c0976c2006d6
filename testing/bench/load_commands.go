package bench

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/ottla/ottla/testing/reference"
)

// A timedCommand runs as Ottla's and as Kafka's. In args and prints, ~ is the topic.
type timedCommand struct{ name, class, args, input, prints string }

func timedCommands() []timedCommand {
	return []timedCommand{
		{"topics", "TopicCommand", "--describe --topic ~", "", "PartitionCount: 1"},
		{"configs", "ConfigCommand", "--describe --topic ~", "", "Dynamic configs for topic ~"},
		{"acls", "AclCommand", "--list --principal User:app", "", "ACLs for principal"},
		{"console-producer", "ConsoleProducer", "--topic ~", "first\n", ""},
		{"get-offsets", "GetOffsetShell", "--topic ~", "", "~:0:2"},
		{"console-consumer", "consumer.ConsoleConsumer", "--topic ~ --group ~ --from-beginning --max-messages 1", "", "first\n"},
		{"consumer-groups", "consumer.group.ConsumerGroupCommand", "--describe --group ~", "", "LOG-END-OFFSET"},
		{"broker-api-versions", "BrokerApiVersionsCommand", "", "", "Produce(0)"},
	}
}

func (c timedCommand) figures() (ottlas, kafkas string) {
	return "ottla " + c.name + ", start to exit", "kafka-" + c.name + ", start to exit"
}

func commandsLoad() load {
	l := load{name: "commands", contenders: []*contender{ottla}, run: timeCommands}
	for _, c := range timedCommands() {
		ottlas, kafkas := c.figures()
		l.targets = append(l.targets, target{figure: ottlas, of: ottla, overFigure: kafkas, atMost: 1.0 / 20})
	}
	return l
}

func timeCommands(ctx context.Context, t *trial) error {
	installed, err := reference.Install(ctx)
	if err != nil || t.results == nil { // a process that starts afresh cannot be warmed
		return err
	}
	err = t.startAlone(ctx, map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS",
	})
	if err != nil {
		return err
	}
	to, err := t.createTopic(ctx, newName(), 1, nil)
	if err != nil {
		return err
	}
	for _, c := range timedCommands() {
		args := append([]string{"--bootstrap-server", t.Addresses()[0]}, strings.Fields(strings.ReplaceAll(c.args, "~", to.name))...)
		ottlas, kafkas := c.figures()
		if err := t.timeCommand(ottlas, exec.CommandContext(ctx, t.config.Ottla, append([]string{c.name}, args...)...), c, to.name); err != nil {
			return err
		}
		if err := t.timeCommand(kafkas, installed.LoadTool(ctx, "org.apache.kafka.tools."+c.class, args...), c, to.name); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) timeCommand(figure string, process *exec.Cmd, c timedCommand, topic string) error {
	process.Stdin = strings.NewReader(c.input)
	began := time.Now()
	output, err := process.CombinedOutput()
	t.record(figure, "ms", milliseconds(time.Since(began)))
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", figure, err, output)
	}
	if want := strings.ReplaceAll(c.prints, "~", topic); !strings.Contains(string(output), want) {
		return fmt.Errorf("%s: it did not print %q:\n%s", figure, want, output)
	}
	return nil
}
