package kafkacli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func shareGroupsTool() tool {
	return tool{
		name: "share-groups", summary: "List, describe or delete share groups, or reset their offsets", run: runShareGroups,
		example: "  ottla share-groups --describe --group workers\n" +
			"  ottla share-groups --reset-offsets --group workers --topic jobs --to-earliest --execute",
		flags: groupFlags(flag{"state [STATES]", "describe the state, or list the groups in these %: Empty, Stable or Dead"}),
		report: func(c *call, e exception) int {
			return c.reportGroupFailure("share", e, c.has("describe") || c.has("state"))
		},
	}
}

func (c *call) checkShareGroupFlags(action string) error {
	if action == "reset-offsets" {
		switch {
		case len(c.among("execute", "dry-run")) == 0:
			return usagef("Option [reset-offsets] takes the option: [execute] or [dry-run]")
		case len(c.texts("group")) != 1:
			return usagef("Option [reset-offsets] takes the option: [group]")
		}
	}
	return cmp.Or(c.checkGroupFlags(action, shareResetScenarios()), c.exclude("from-file", "topic", "all-topics"))
}

func runShareGroups(c *call) error {
	action, err := c.action("list", "describe", "delete", "reset-offsets", "delete-offsets")
	states, statesErr := parseChoices(c.text("state"), "state", "Stable", "Dead", "Empty")
	if err = cmp.Or(err, c.checkShareGroupFlags(action), statesErr); err != nil {
		return err
	}
	if err := c.connectForGroups(); err != nil {
		return err
	}
	ids := c.groupIDs()
	var listed kadm.ListedGroups
	if action == "list" || action == "delete" || c.has("all-groups") {
		if listed, err = c.admin.ListGroupsByType(c.ctx, []string{"share"}, states...); err != nil {
			return err
		} else if !c.has("group") {
			ids = listed.Groups()
		}
	}
	switch action {
	case "list":
		c.printShareGroups(listed)
		return nil
	case "describe":
		return c.describeShareGroups(ids)
	case "delete":
		return c.deleteShareGroups(ids, listed)
	case "reset-offsets":
		return c.resetShareOffsets(ids[0])
	default:
		return c.deleteShareOffsets(ids[0])
	}
}

func (c *call) printShareGroups(listed kadm.ListedGroups) {
	var rows [][]any
	for _, g := range listed.Sorted() {
		if rows = append(rows, []any{g.Group, g.State}); !c.has("state") {
			c.printf("%s\n", g.Group)
		}
	}
	if c.has("state") {
		c.printf("%s", table{{"GROUP", 15, true}, {"STATE", 0, true}}.format(rows))
	}
}

// deleteShareGroups goes by the listing, since DeleteGroups would remove a group of any type.
func (c *call) deleteShareGroups(ids []string, listed kadm.ListedGroups) error {
	var empty []string
	outcomes := map[string]error{}
	for _, id := range ids {
		if g, found := listed[id]; !found {
			outcomes[id] = refusal(kerr.GroupIDNotFound.Code, new("Group '"+id+"' is not a share group."))
		} else if g.State != "Empty" {
			outcomes[id] = refusal(kerr.NonEmptyGroup.Code, new("Share group '"+id+"' is not EMPTY."))
		} else {
			empty = append(empty, id)
		}
	}
	results, err := c.admin.DeleteGroups(c.ctx, empty...)
	if err != nil {
		return err
	}
	for id, r := range results {
		outcomes[id] = r.Err
	}
	c.printDeletions("share", outcomes)
	return nil
}

func (c *call) describeShareGroup(id string) (group, error) {
	req := kmsg.NewPtrShareGroupDescribeRequest()
	req.GroupIDs = []string{id}
	shard := c.client.RequestSharded(c.ctx, req)[0]
	if shard.Err != nil {
		return group{}, shard.Err
	}
	described := shard.Resp.(*kmsg.ShareGroupDescribeResponse).Groups
	if len(described) == 0 {
		return group{}, errGroupLeftOut
	}
	d := described[0]
	g := group{id: id, state: d.GroupState, coordinator: shard.Meta, epoch: int64(d.GroupEpoch), targetEpoch: int64(d.AssignmentEpoch)}
	for _, m := range d.Members {
		one := member{id: m.MemberID, host: m.ClientHost, client: m.ClientID, epoch: int64(m.MemberEpoch)}
		for _, t := range m.Assignment.TopicPartitions {
			one.assigned = appendPartitions(one.assigned, t.Topic, t.Partitions)
		}
		g.members = append(g.members, one)
	}
	slices.SortFunc(g.members, func(a, b member) int { return cmp.Compare(a.id, b.id) })
	return g, refusal(d.ErrorCode, d.ErrorMessage)
}

func (c *call) describeShareGroups(ids []string) error {
	groups, err := describeEach(ids, c.describeShareGroup)
	for i := 0; err == nil && i < len(groups); i++ {
		g := groups[i]
		if len(c.among("members", "state")) == 0 {
			err = c.printShareOffsets(g.id)
			continue
		}
		switch g.state {
		case "Dead":
			c.printError("Share group '%s' does not exist.", g.id)
		case "Empty":
			c.logf("\nShare group '%s' has no active members.\n", g.id)
		}
		if c.has("state") {
			c.printShareState(g)
		} else if len(g.members) > 0 {
			c.printShareMembers(g)
		}
	}
	return err
}

func (c *call) printShareState(g group) {
	more, at := c.has("verbose"), g.coordinator
	c.printf("\n%s", table{
		{"GROUP", 15, true}, {"COORDINATOR (ID)", 25, true}, {"STATE", 15, true},
		{"GROUP-EPOCH", 12, more}, {"ASSIGNMENT-EPOCH", 17, more}, {"#MEMBERS", 0, true},
	}.format([][]any{{g.id, fmt.Sprintf("%s:%d  (%d)", at.Host, at.Port, at.NodeID), g.state, g.epoch, g.targetEpoch, len(g.members)}}))
}

func (c *call) printShareMembers(g group) {
	var rows [][]any
	for _, m := range g.members {
		rows = append(rows, []any{g.id, m.id, m.host, m.client, len(m.assigned), m.epoch, assignmentText(m.assigned)})
	}
	c.printf("\n%s", table{
		{"GROUP", 15, true}, {"CONSUMER-ID", 15, true}, {"HOST", 15, true}, {"CLIENT-ID", 15, true}, {"#PARTITIONS", 12, true},
		{"MEMBER-EPOCH", 13, c.has("verbose")}, {"ASSIGNMENT", 0, true},
	}.format(rows))
}
