package faultcli

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/controls"
)

func (c *client) clusterCommands() []*cobra.Command {
	wait := needingSubcommand(&cobra.Command{Use: "wait", Short: "Wait until a group is stable, or has no lag"})
	wait.AddCommand(
		c.waitingFor(controls.Stable, "Wait until a group has members, and each has its assignment"),
		c.waitingFor(controls.NoLag, "Wait until a group has committed the end of every partition that it reads"),
	)
	return []*cobra.Command{
		wait,
		command{use: "status", short: "Show the brokers, and the faults in force", run: func(cmd *cobra.Command, _ []string) error {
			return show(c, cmd, request{method: http.MethodGet, path: statePath}, describeState)
		}}.build(),
		command{
			use: "reset", short: "Delete all data and faults, and make the cluster as it was at its first start",
			run: func(cmd *cobra.Command, _ []string) error {
				return c.quietly(cmd, request{method: http.MethodPost, path: "/api/reset"})
			},
		}.build(),
		command{
			use: "move-leader TOPIC PARTITION [BROKER]", short: "Give a partition another leader",
			long:    "Without a BROKER, that is the next in-sync replica. It prints the new leader's id.",
			example: "  ottla fault move-leader orders 0", choices: []choices{nil, nil, c.brokersAnd()}, run: c.moveLeader,
		}.build(),
		command{use: "openapi", short: "Print the OpenAPI file of the JSON API", run: func(cmd *cobra.Command, _ []string) error {
			text, err := c.call(cmd.Context(), request{method: http.MethodGet, path: "/api/openapi.yaml"})
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		}}.build(),
	}
}

func (c *client) moveLeader(cmd *cobra.Command, args []string) (err error) {
	move := controls.Move{Topic: args[0]}
	if move.Partition, err = parseID("partition", args[1]); err == nil && len(args) > 2 {
		move.To, err = parseOptionalBroker(args[2])
	}
	if err != nil {
		return err
	}
	return show(c, cmd, request{method: http.MethodPost, path: "/api/leader", body: move}, func(moved struct{ To int32 }) string {
		return fmt.Sprintln(moved.To)
	})
}

func (c *client) waitingFor(condition controls.Condition, short string) *cobra.Command {
	wait := controls.Wait{Until: condition}
	var timeout string
	cmd := command{
		use: string(condition) + " GROUP", short: short, long: "When time runs out, it says what was still wrong and ends with status 2.",
		example: fmt.Sprintf("  ottla fault wait %s billing --timeout 10s", condition),
		run: func(cmd *cobra.Command, args []string) (err error) {
			if wait.TimeoutMs, err = parseMilliseconds(timeout); err != nil {
				return fmt.Errorf("--timeout: %w", err)
			} else if wait.Members < 1 && cmd.Flags().Changed("members") {
				return errors.New("--members must be at least 1")
			}
			wait.Group = args[0]
			return c.quietly(cmd, request{method: http.MethodPost, path: "/api/wait", body: wait, waits: time.Duration(wait.TimeoutMs) * time.Millisecond})
		},
	}.build()
	cmd.Flags().IntVar(&wait.Members, "members", 0, "also wait until it has exactly `N` members")
	cmd.Flags().StringVar(&timeout, "timeout", "30s", "give up after this `DURATION`")
	completeFlags(cmd, nil, "members", "timeout")
	return cmd
}
