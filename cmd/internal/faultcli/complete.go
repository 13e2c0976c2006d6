package faultcli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/controls"
)

// choices are what a shell offers for an argument. A description may follow each, after a tab.
type choices func(*cobra.Command) []string

// completeFlags keeps a shell from offering files. The choices may be nil.
func completeFlags(cmd *cobra.Command, offered choices, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, _ string) (all []string, _ cobra.ShellCompDirective) {
			if offered != nil {
				all = offered(cmd)
			}
			return all, cobra.ShellCompDirectiveNoFileComp
		}))
	}
}

// glance returns the state, or an empty one rather than keep a shell waiting.
func (c *client) glance(cmd *cobra.Command) (state controls.State) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	if text, err := c.call(ctx, request{method: http.MethodGet, path: statePath}); err != nil || json.Unmarshal(text, &state) != nil {
		return controls.State{}
	}
	return state
}

func (c *client) brokersAnd(words ...string) choices {
	return func(cmd *cobra.Command) (ids []string) {
		for _, b := range c.glance(cmd).Brokers {
			ids = append(ids, fmt.Sprintf("%d\t%s", b.ID, b.Status))
		}
		return append(ids, words...)
	}
}

func (c *client) ruleIDs(cmd *cobra.Command) (ids []string) {
	for _, rule := range c.glance(cmd).Rules {
		ids = append(ids, fmt.Sprintf("%d\t%s %s", rule.ID, rule.Action, describeRequests(rule)))
	}
	return ids
}

func apiNames(*cobra.Command) (names []string) {
	for api := range protocol.APIs() {
		names = append(names, api.Key.Name())
	}
	return names
}

func errorNames(*cobra.Command) []string {
	names := []string{kerr.UnknownServerError.Message}
	// kerr gives the unknown error for the first code that it lacks.
	for code := int16(1); kerr.TypedErrorForCode(code) != kerr.UnknownServerError; code++ {
		names = append(names, kerr.TypedErrorForCode(code).Message)
	}
	return names
}
