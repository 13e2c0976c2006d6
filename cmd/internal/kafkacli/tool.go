package kafkacli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A tool is one of Kafka's scripts, named without "kafka-".
type tool struct {
	name, summary, example string
	flags                  []flag
	// operands names the arguments that belong to no flag.
	operands []string
	run      func(*call) error
	// report prints a failure where and as Kafka's tool does, and returns its exit status.
	report func(*call, exception) int
}

func tools() []tool {
	return []tool{
		topicsTool(), configsTool(), groupsTool(), shareGroupsTool(), aclsTool(), producerTool(), consumerTool(), offsetsTool(), versionsTool(), readyTool(),
	}
}

// An ExitStatus is the error of a command that has printed why it failed.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Commands returns the tools. One that fails returns an ExitStatus.
func Commands() (commands []*cobra.Command) {
	for _, t := range tools() {
		cmd := &cobra.Command{
			Use: t.name, Short: t.summary, Example: t.example, DisableFlagParsing: true,
			SilenceUsage: true, SilenceErrors: true, ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
			RunE: t.execute,
		}
		for _, operand := range t.operands {
			cmd.Use += " " + operand
		}
		for _, f := range t.flags {
			f.declare(cmd)
		}
		commands = append(commands, cmd)
	}
	return commands
}

// Run runs the tool that the first argument names, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := new(cobra.Command)
	root.AddCommand(Commands()...)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	status, reported := errors.AsType[ExitStatus](err)
	if err != nil && !reported {
		return 1
	}
	return int(status)
}

// A call is one run of a tool.
type call struct {
	options
	ctx      context.Context
	args     []string
	in       io.Reader
	out, log io.Writer
	logging  sync.Mutex // the client's goroutines log too
	// These are set by connect.
	client     *kgo.Client
	admin      *kadm.Client
	disconnect func()
}

func (t tool) execute(cmd *cobra.Command, args []string) error {
	c := &call{ctx: cmd.Context(), args: args, in: cmd.InOrStdin(), out: cmd.OutOrStdout(), log: cmd.ErrOrStderr(), disconnect: func() {}}
	var err error
	c.options, err = t.parse(args)
	switch {
	case c.has("help"):
		return cmd.Help()
	case err == nil && c.has("version"):
		c.printf("%s (Ottla)\n", kafkaVersion)
	case err == nil:
		err = t.run(c)
	}
	c.disconnect()
	if _, silent := errors.AsType[ExitStatus](err); silent || err == nil {
		return err
	}
	status := 1
	if _, ok := errors.AsType[usageError](err); ok {
		c.logf("%v\nSee ottla %s --help.\n", err, t.name)
	} else if _, ok := errors.AsType[rejection](err); ok || t.report == nil {
		c.logf("%v\n", err)
	} else if status = t.report(c, asException(err)); status == 0 {
		return nil
	}
	return ExitStatus(status)
}

func (c *call) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }

func (c *call) logf(format string, args ...any) {
	c.logging.Lock()
	defer c.logging.Unlock()
	_, _ = fmt.Fprintf(c.log, format, args...)
}

// action returns the one of these flags that is given.
func (c *call) action(names ...string) (string, error) {
	given := c.among(names...)
	if len(given) != 1 {
		return "", usagef("Command must include exactly one action: %s", dashed(names))
	}
	return given[0], nil
}

// onlyWith refuses flags that the action would ignore.
func (c *call) onlyWith(action string, actionsOf map[string][]string) error {
	for _, name := range sortedKeys(actionsOf) {
		if c.has(name) && !slices.Contains(actionsOf[name], action) {
			return usagef("Option \"[%s]\" can't be used with option \"[%s]\"", name, action)
		}
	}
	return nil
}
