package faultcli

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/controls"
)

const everyBroker = "all"

func (c *client) brokerCommands() (commands []*cobra.Command) {
	for _, verb := range []struct{ name, short string }{
		{"stop", "Stop brokers cleanly, after they have handed over their partitions"},
		{"crash", "End brokers as kill -9 would"},
		{"cut-power", "Crash brokers, and take back what they had not synced"},
		{"start", "Start brokers that are down, with the same addresses and data"},
		{"restart", "Stop brokers cleanly, and start them again"},
	} {
		commands = append(commands, command{
			use: verb.name + " BROKER...", short: verb.short, long: `A BROKER is an id, or "all". It prints the status of each.`,
			example: fmt.Sprintf("  ottla fault %s 2\n  ottla fault %[1]s all", verb.name),
			choices: []choices{c.brokersAnd(everyBroker)},
			run:     func(cmd *cobra.Command, args []string) error { return c.actOnBrokers(cmd, verb.name, args) },
		}.build())
	}
	return commands
}

func (c *client) actOnBrokers(cmd *cobra.Command, verb string, args []string) error {
	list := strings.Join(args, ",")
	var ids []int32
	if list != everyBroker {
		for name := range strings.SplitSeq(list, ",") {
			id, err := parseID("broker", name)
			if err != nil {
				return fmt.Errorf("%w; give ids, or %s alone", err, everyBroker)
			}
			ids = append(ids, id)
		}
	}
	return show(c, cmd, request{method: http.MethodPost, path: "/api/brokers/" + list + "/" + verb}, func(state controls.State) (text string) {
		for _, b := range state.Brokers {
			if ids == nil || slices.Contains(ids, b.ID) {
				text += fmt.Sprintf("broker %d: %s\n", b.ID, describeStatus(b))
			}
		}
		return text
	})
}

func parseID(kind, text string) (int32, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not the number of a %s", text, kind)
	}
	return int32(id), nil
}

// parseOptionalBroker returns nil for no text.
func parseOptionalBroker(text string) (*int32, error) {
	if text == "" {
		return nil, nil
	}
	id, err := parseID("broker", text)
	return &id, err
}
