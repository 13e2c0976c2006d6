package main

import "github.com/spf13/cobra"

// execute runs the command that the program's arguments name.
func execute(root *cobra.Command, args []string) error {
	root.SetArgs(args[1:])
	return root.Execute()
}
