// Package faultcli is "ottla fault": a command for each operation of the test
// controls' JSON API. It checks only the shape of its arguments; the broker judges the rest.
package faultcli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses of a failure.
const (
	statusRefused     = 1
	statusTimedOut    = 2
	statusUnreachable = 3
)

// A failure is an error with an exit status of its own.
type failure struct {
	error
	status int
}

// ExitStatus returns the status with which err should end the process.
func ExitStatus(err error) int {
	if f, ok := errors.AsType[failure](err); ok {
		return f.status
	}
	return statusRefused
}

// NewCommand returns the command, which takes its variables from getenv.
func NewCommand(getenv func(string) string) *cobra.Command {
	c := &client{getenv: getenv}
	cmd := &cobra.Command{
		Use:   "fault",
		Short: "Cause faults in a broker that runs with --test-controls",
		Long: `Cause faults in a broker that runs with --test-controls. A command ends once it has taken effect.

The exit status is 1 for a mistake or a refusal, 2 when time runs out, and 3 when
the controls cannot be reached: nothing listens, they are off, or the login fails.`,
		Example: `  ottla fault crash 2
  ottla fault fail Produce NOT_ENOUGH_REPLICAS --topic orders --count 3
  ottla fault wait no-lag billing
  ottla fault reset`,
	}
	c.addFlags(cmd)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Brokers:", c.brokerCommands()},
		{"Links:", c.linkCommands()},
		{"Requests:", c.ruleCommands()},
		{"The cluster:", c.clusterCommands()},
	} {
		cmd.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, sub := range group.commands {
			sub.GroupID = group.title
			cmd.AddCommand(sub)
		}
	}
	return needingSubcommand(cmd)
}

// needingSubcommand makes a misspelt subcommand fail. Cobra would print the help and succeed, and a script go on.
func needingSubcommand(cmd *cobra.Command) *cobra.Command {
	cmd.SuggestionsMinimumDistance = 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.Join(cmd.Help(), fmt.Errorf("%s needs a command", cmd.CommandPath()))
		} else if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("there is no command %q; did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("there is no command %q; see %s --help", args[0], cmd.CommandPath())
	}
	return cmd
}

// A command is a leaf. Its use says how many arguments it takes: [ marks an optional one, and ... one that repeats.
type command struct {
	use, short, long, example string
	// choices complete the arguments, in order.
	choices []choices
	run     func(cmd *cobra.Command, args []string) error
}

func (spec command) build() *cobra.Command {
	most, repeats := len(strings.Fields(spec.use))-1, strings.HasSuffix(spec.use, "...")
	least := most - strings.Count(spec.use, "[")
	cmd := &cobra.Command{Use: spec.use, Short: spec.short, Example: spec.example, RunE: spec.run}
	if spec.long != "" {
		cmd.Long = spec.short + ".\n" + spec.long
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most && !repeats {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		for i, arg := range args {
			if arg == "" { // as from a variable that a script has not set
				return fmt.Errorf("argument %d is empty; usage: %s", i+1, cmd.UseLine())
			}
		}
		return nil
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		at := len(args)
		if repeats {
			at = min(at, most-1)
		}
		if at >= len(spec.choices) || spec.choices[at] == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return spec.choices[at](cmd), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}
