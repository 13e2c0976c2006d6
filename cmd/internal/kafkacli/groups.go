package kafkacli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

func groupsTool() tool {
	return tool{
		name: "consumer-groups", summary: "List, describe or delete consumer groups, or reset their offsets", run: runGroups,
		example: "  ottla consumer-groups --describe --group billing\n" +
			"  ottla consumer-groups --reset-offsets --group billing --all-topics --to-earliest --execute",
		flags: groupFlags(
			flag{"validate-regex REGEX", "check a subscription's %"},
			flag{"state [STATES]", "describe the state, or list the groups in these %"}, flag{"type [TYPES]", "list the groups of these %"},
			flag{"shift-by N", "move by % records"}, flag{"by-duration DURATION", "reset to this % ago, as in PT1H"},
			flag{"new-consumer", "use the broker's groups, as always"}),
		report: func(c *call, e exception) int { return c.reportGroupFailure("consumer", e, !c.has("reset-offsets")) },
	}
}

// groupFlags adds those that the tools for consumer groups and share groups both have.
func groupFlags(own ...flag) []flag {
	return withConnection(append(own,
		flag{"list", "list groups"}, flag{"describe", "describe groups"}, flag{"delete", "delete groups"},
		flag{"reset-offsets", "move the offsets of groups without members"}, flag{"delete-offsets", "delete a group's offsets in some topics"},
		flag{"group ID...", "the group %; may be repeated"}, flag{"all-groups", "every group"},
		flag{"topic NAME[:0,1]...", "a topic or some of its partitions, as %"}, flag{"all-topics", "every topic that the group has offsets in"},
		flag{"offsets", "describe offsets and lag, which is the default"}, flag{"members", "describe members"}, flag{"verbose", "describe more"},
		flag{"dry-run", "only show the new offsets"}, flag{"execute", "commit the new offsets"}, flag{"export", "show them as CSV"},
		flag{"to-earliest", "reset to the start"}, flag{"to-latest", "reset to the end"}, flag{"to-current", "reset to the committed offset"},
		flag{"to-offset N", "reset to offset %"}, flag{"to-datetime TIME", "reset to a %, as in 2026-01-31T12:00:00.000"},
		flag{"from-file FILE", "reset to the offsets in a CSV %"}, flag{"timeout N", "wait % milliseconds for a broker"})...)
}

// reportGroupFailure prints an exception as one that came out of a future, or as a bare one.
func (c *call) reportGroupFailure(kind string, e exception, awaited bool) int {
	const failed = "Executing %s group command failed due to %v"
	switch {
	case e.code == nil || e.code == kerr.SaslAuthenticationFailed: // Kafka's ends with 0, which would pass a health check
		c.printError(failed, kind, e)
		return 1
	case awaited:
		c.printError(failed, kind, e)
		c.logf("%s", e.awaited())
	default:
		c.printError(failed, kind, e.message)
		c.logf("%v\n", e)
	}
	return 0
}

func (c *call) printError(format string, args ...any) { c.printf("\nError: "+format+"\n", args...) }

func (c *call) checkGroupFlags(action string, scenarios []string) error {
	reset, describe, some := []string{"reset-offsets"}, []string{"describe"}, []string{"describe", "delete", "reset-offsets"}
	actionsOf := map[string][]string{
		"group": append(some, "delete-offsets"), "all-groups": some, "topic": {"reset-offsets", "delete-offsets"}, "all-topics": reset,
		"offsets": describe, "members": describe, "state": {"list", "describe"}, "type": {"list"}, "dry-run": reset, "export": reset,
	}
	for _, scenario := range scenarios {
		actionsOf[scenario] = reset
	}
	switch {
	case slices.Contains(some, action) && len(c.among("group", "all-groups")) != 1:
		return usagef("Option [%s] takes one of these options: [group], [all-groups]", action)
	case action == "describe" && len(c.among("members", "offsets", "state")) > 1:
		return usagef("Option [describe] takes at most one of these options: [members], [offsets], [state]")
	case action == "describe" && c.text("state") != "":
		return usagef("Option [describe] does not take a value for [state]")
	case action == "delete-offsets" && (len(c.texts("group")) != 1 || !c.has("topic")):
		return usagef("Option [delete-offsets] takes the following options: [group], [topic]")
	case action == "reset-offsets" && len(c.among(scenarios...)) != 1:
		return usagef("Option '[reset-offsets]' requires one of the following scenarios: %s", dashed(scenarios))
	case action == "reset-offsets" && len(c.among("topic", "all-topics", "from-file")) == 0:
		return usagef("One of the reset scopes should be defined: --all-topics, --topic.")
	}
	return cmp.Or(c.onlyWith(action, actionsOf), c.exclude("dry-run", "execute"), c.exclude("topic", "all-topics"))
}

func runGroups(c *call) error {
	action, err := c.action("list", "describe", "delete", "reset-offsets", "delete-offsets", "validate-regex")
	if err = cmp.Or(err, c.checkGroupFlags(action, resetScenarios())); err != nil {
		return err
	}
	if action == "validate-regex" {
		_, err := regexp.Compile(c.text(action))
		if mistake, ok := errors.AsType[*syntax.Error](err); ok {
			c.printf("The regular expression `%s` is invalid: %s.\n", c.text(action), mistake.Code)
		} else {
			c.printf("The regular expression `%s` is valid.\n", c.text(action))
		}
		return nil
	}
	if err := c.connectForGroups(); err != nil {
		return err
	}
	groups := c.groupIDs()
	if action == "list" || c.has("all-groups") {
		listed, err := c.listGroups(action == "list")
		if err != nil {
			return err
		} else if action == "list" {
			c.printGroups(listed)
			return nil
		}
		groups = listed.Groups()
	}
	return map[string]func([]string) error{
		"describe": c.describeGroups, "delete": c.deleteGroups, "reset-offsets": c.resetOffsets, "delete-offsets": c.deleteOffsets,
	}[action](groups)
}

func (c *call) connectForGroups() error {
	p, err := c.properties("command-config", "")
	if err != nil {
		return err
	}
	p.override(c.options, map[string]string{"timeout": "default.api.timeout.ms"})
	return c.connectWith(p)
}

func (c *call) groupIDs() []string {
	return slices.Compact(slices.Sorted(slices.Values(c.texts("group"))))
}

// parseChoices returns the valid spellings of a list's items.
func parseChoices(list, what string, valid ...string) (chosen []string, err error) {
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		i := slices.IndexFunc(valid, func(name string) bool { return strings.EqualFold(name, item) })
		if i < 0 {
			return nil, usagef("Invalid %s list '%s'. Valid values are: %s", what, list, strings.Join(valid, ", "))
		}
		chosen = append(chosen, valid[i])
	}
	return chosen, nil
}

func (c *call) listGroups(filtered bool) (kadm.ListedGroups, error) {
	var states, types []string
	if filtered {
		var statesErr, typesErr error
		states, statesErr = parseChoices(c.text("state"), "state", "PreparingRebalance", "CompletingRebalance", "Stable", "Dead", "Empty", "Assigning", "Reconciling")
		types, typesErr = parseChoices(c.text("type"), "types", "Classic", "Consumer")
		if err := cmp.Or(statesErr, typesErr); err != nil {
			return nil, err
		}
	}
	listed, err := c.admin.ListGroupsByType(c.ctx, types, states...)
	for name, g := range listed {
		if g.ProtocolType != "" && g.ProtocolType != "consumer" {
			delete(listed, name)
		}
	}
	return listed, err
}

func (c *call) printGroups(listed kadm.ListedGroups) {
	if len(c.among("type", "state")) == 0 {
		for _, name := range listed.Groups() {
			c.printf("%s\n", name)
		}
		return
	}
	width := 15
	for name := range listed {
		width = max(width, len(name))
	}
	t := table{{"GROUP", width + 10, true}, {"TYPE", 20, c.has("type")}, {"STATE", 20, c.has("state")}}
	var rows [][]any
	for _, g := range listed.Sorted() {
		kind := cmp.Or(g.GroupType, "unknown")
		rows = append(rows, []any{g.Group, strings.ToUpper(kind[:1]) + kind[1:], g.State})
	}
	c.printf("%s", t.format(rows))
}

func (c *call) deleteGroups(groups []string) error {
	results, err := c.admin.DeleteGroups(c.ctx, groups...)
	if err != nil {
		return err
	}
	outcomes := map[string]error{}
	for id, r := range results {
		outcomes[id] = r.Err
	}
	c.printDeletions("consumer", outcomes)
	return nil
}

func (c *call) printDeletions(kind string, outcomes map[string]error) {
	var deleted, failures []string
	for _, id := range sortedKeys(outcomes) {
		if err := outcomes[id]; err == nil {
			deleted = append(deleted, "'"+id+"'")
		} else {
			failures = append(failures, fmt.Sprintf("* Group '%s' could not be deleted due to: %v", id, asException(err)))
		}
	}
	if len(failures) == 0 {
		c.printf("Deletion of requested %s groups (%s) was successful.\n", kind, strings.Join(deleted, ", "))
		return
	}
	c.printError("Deletion of some %s groups failed:\n%s", kind, strings.Join(failures, "\n"))
	if len(deleted) > 0 {
		c.printf("\nThese %s groups were deleted successfully: %s\n", kind, strings.Join(deleted, ", "))
	}
}

// namedPartitions has a topic that does not exist as its partition -1.
func (c *call) namedPartitions(leaders map[partition]int32) (named []partition, err error) {
	for _, text := range c.texts("topic") {
		topic, list, some := strings.Cut(text, ":")
		indexes, ok := parseNumbers(list, ",")
		if some && !ok {
			return nil, usagef("Invalid topic arg '%s', expected topic name and partitions", text)
		}
		for p := range leaders {
			if !some && p.topic == topic {
				indexes = append(indexes, p.index)
			}
		}
		if indexes == nil {
			indexes = []int32{-1}
		}
		for _, i := range indexes {
			named = append(named, partition{topic, i})
		}
	}
	slices.SortFunc(named, partition.compare)
	return slices.Compact(named), nil
}

func (c *call) deleteOffsets(groups []string) error {
	leaders, err := c.leaders()
	if err != nil {
		return err
	}
	named, err := c.namedPartitions(leaders)
	if err != nil {
		return err
	}
	set := kadm.TopicsSet{}
	for _, p := range named {
		if p.index >= 0 {
			set.Add(p.topic, p.index)
		}
	}
	results, groupErr := c.admin.DeleteOffsets(c.ctx, groups[0], set)
	if groupErr != nil && asException(groupErr).code == nil {
		return groupErr
	}
	var rows [][]any
	for _, p := range named {
		row, failure := []any{p.topic, orDash(int64(p.index)), "Successful"}, cmp.Or(groupErr, results[p.topic][p.index])
		if p.index < 0 {
			failure = kerr.UnknownTopicOrPartition
		}
		if failure != nil {
			row[2] = "Error: " + asException(failure).Error()
		}
		rows = append(rows, row)
	}
	switch {
	case groupErr != nil:
		c.printError("%s", asException(groupErr).message)
	case slices.ContainsFunc(named, func(p partition) bool { return results[p.topic][p.index] != nil }):
		c.printError("Encountered some partition-level error, see the follow-up details.")
	default:
		c.printf("Request succeeded for deleting offsets from group %s.\n", groups[0])
	}
	c.printf("\n%s", table{{"TOPIC", 15, true}, {"PARTITION", 10, true}, {"STATUS", 0, true}}.format(rows))
	return nil
}
