package faultcli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/controls"
)

const rulesPath = "/api/rules"

func (c *client) ruleCommands() []*cobra.Command {
	return []*cobra.Command{
		c.addingRule(controls.Fail, command{
			use: "fail API ERROR", short: "Answer the next matching requests with an error",
			example: "  ottla fault fail Produce NOT_ENOUGH_REPLICAS --topic orders --count 3", choices: []choices{apiNames, errorNames},
		}),
		c.addingRule(controls.Delay, command{
			use: "delay API DURATION", short: "Hold the next matching requests, and then carry them out",
			example: "  ottla fault delay OffsetCommit 5s --group billing --always", choices: []choices{apiNames},
		}),
		c.addingRule(controls.DropReply, command{
			use: "drop-reply API", short: "Carry the next matching requests out, and close the connection in place of the reply",
			example: "  rule=$(ottla fault drop-reply Produce)", choices: []choices{apiNames},
		}),
		command{use: "rules", short: "List the rules that fail, delay and drop-reply have made", run: func(cmd *cobra.Command, _ []string) error {
			return show(c, cmd, request{method: http.MethodGet, path: rulesPath}, describeRules)
		}}.build(),
		command{
			use: "fired RULE", short: "Print how many requests a rule has matched", choices: []choices{c.ruleIDs},
			run: c.onRule(http.MethodGet, func(rule controls.Rule) string { return fmt.Sprintln(rule.Fired) }),
		}.build(),
		command{
			use: "remove-rule RULE", short: "Remove a rule, and let go the requests that it delays", choices: []choices{c.ruleIDs},
			run: c.onRule(http.MethodDelete, func(controls.Rule) string { return "" }),
		}.build(),
		command{use: "clear-rules", short: "Remove every rule", run: func(cmd *cobra.Command, _ []string) error {
			return c.quietly(cmd, request{method: http.MethodDelete, path: rulesPath})
		}}.build(),
	}
}

func (c *client) addingRule(action controls.Action, spec command) *cobra.Command {
	rule := controls.Rule{Action: action}
	var broker string
	var always bool
	spec.long = "API is Kafka's name for a request, such as Produce. It prints the new rule's number."
	spec.run = func(cmd *cobra.Command, args []string) (err error) {
		if rule.Broker, err = parseOptionalBroker(broker); err != nil {
			return fmt.Errorf("--broker: %w", err)
		} else if rule.Count < 1 {
			return errors.New("--count must be at least 1; for no limit, use --always")
		} else if always {
			rule.Count = controls.Always
		}
		rule.API = args[0]
		switch action {
		case controls.Fail:
			rule.Error = controls.ErrorName(args[1])
		case controls.Delay:
			if rule.DelayMs, err = parseMilliseconds(args[1]); err != nil {
				return err
			}
		}
		return show(c, cmd, request{method: http.MethodPost, path: rulesPath, body: rule}, func(made controls.Rule) string { return fmt.Sprintln(made.ID) })
	}
	cmd := spec.build()
	f := cmd.Flags()
	f.IntVar(&rule.Count, "count", 1, "act on the next `N` matching requests")
	f.BoolVar(&always, "always", false, "act on every matching request, until the rule is removed")
	f.StringVar(&rule.Topic, "topic", "", "only requests that name this `TOPIC`")
	f.StringVar(&rule.Group, "group", "", "only requests that name this `GROUP`")
	f.StringVar(&rule.ClientID, "client-id", "", "only requests with this client `ID`")
	f.StringVar(&broker, "broker", "", "only requests to the broker with this `ID`")
	cmd.MarkFlagsMutuallyExclusive("count", "always")
	completeFlags(cmd, nil, "count", "topic", "group", "client-id")
	completeFlags(cmd, c.brokersAnd(), "broker")
	return cmd
}

func (c *client) onRule(method string, describe func(controls.Rule) string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		id, err := parseID("rule", args[0])
		if err != nil {
			return err
		}
		return show(c, cmd, request{method: method, path: fmt.Sprint(rulesPath, "/", id)}, describe)
	}
}
