// Command ottla runs a Kafka broker. It holds flags, signals and printing, and
// what concerns the process as a whole; the broker itself is package broker.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/cmd/internal/faultcli"
)

func main() {
	root := &cobra.Command{
		Use:           "ottla",
		Short:         "Ottla is a Kafka broker in one binary",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newVersionCommand())
	root.AddCommand(newCheckCommand())
	root.AddCommand(newMigrateCommand())
	root.AddCommand(newImportCommand())
	root.AddCommand(faultcli.NewCommand(os.Getenv))
	if err := execute(root, os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "ottla:", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n       "))
		os.Exit(faultcli.ExitStatus(err))
	}
}
