package tools

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/ottla/ottla/compat/check"
)

// Commands runs one of Ottla's commands, such as "topics --list", and returns its exit status.
type Commands func(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int

func isCommand(name string) bool {
	return slices.Contains([]string{
		"topics", "configs", "consumer-groups", "share-groups", "acls", "console-producer", "console-consumer", "get-offsets", "broker-api-versions",
	}, name)
}

// CommandChecks runs scripts through Ottla's commands in place of Kafka's tools,
// against the same transcripts. Only those for three brokers need Java.
func CommandChecks(commands Commands) (checks []check.Check) {
	for _, sc := range All() {
		if tool, _, _ := strings.Cut(sc.Name, "/"); isCommand(tool) || sc.mixed {
			sc.commands = commands
			checks = append(checks, check.Check{Name: sc.Name, Run: sc.check})
		}
	}
	return checks
}

func (commands Commands) run(ctx context.Context, name string, args []string, input string) outcome {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	status := commands(ctx, append([]string{name}, args...), strings.NewReader(input), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}
