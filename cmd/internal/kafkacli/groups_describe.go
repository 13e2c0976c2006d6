package kafkacli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errGroupLeftOut = errors.New("the broker's answer leaves the group out")

// A group is of any type. A classic one has -1 for its epochs.
type group struct {
	id, state, assignor string
	coordinator         kadm.BrokerDetail
	epoch, targetEpoch  int64
	members             []member
}

type member struct {
	id, instance, host, client string
	epoch                      int64
	assigned, target           []partition
	upgraded                   bool // from the classic protocol
}

func (c *call) describeGroup(id string) (group, error) {
	described, err := c.admin.DescribeGroups(c.ctx, id)
	d := described[id]
	g := group{id: id, state: d.State, assignor: d.Protocol, coordinator: d.Coordinator, epoch: -1, targetEpoch: -1}
	if errors.Is(d.Err, kerr.GroupIDNotFound) {
		err := c.describeConsumerProtocol(&g)
		if !errors.Is(err, kerr.UnsupportedVersion) { // as where the consumer protocol is off
			return g, err
		}
		return g, refusal(kerr.GroupIDNotFound.Code, new(cmp.Or(d.ErrMessage, kerr.GroupIDNotFound.Description)))
	}
	for _, m := range d.Members {
		one := member{id: m.MemberID, instance: *cmp.Or(m.InstanceID, new("")), host: m.ClientHost, client: m.ClientID, epoch: -1}
		if assignment, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assignment.Topics {
				one.assigned = appendPartitions(one.assigned, t.Topic, t.Partitions)
			}
		}
		g.members = append(g.members, one)
	}
	return g, cmp.Or(err, d.Err)
}

func (c *call) describeConsumerProtocol(g *group) error {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Groups = []string{g.id}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil || len(resp.Groups) == 0 {
		return cmp.Or(err, errGroupLeftOut)
	}
	d := resp.Groups[0]
	g.state, g.assignor, g.epoch, g.targetEpoch = d.State, d.AssignorName, int64(d.Epoch), int64(d.AssignmentEpoch)
	flatten := func(a kmsg.Assignment) (all []partition) {
		for _, t := range a.TopicPartitions {
			all = appendPartitions(all, t.Topic, t.Partitions)
		}
		return all
	}
	for _, m := range d.Members {
		g.members = append(g.members, member{
			m.MemberID, *cmp.Or(m.InstanceID, new("")), m.ClientHost, m.ClientID, int64(m.MemberEpoch), flatten(m.Assignment), flatten(m.TargetAssignment),
			m.MemberType == 1,
		})
	}
	return refusal(d.ErrorCode, d.ErrorMessage)
}

func appendPartitions(all []partition, topic string, indexes []int32) []partition {
	for _, i := range indexes {
		all = append(all, partition{topic, i})
	}
	slices.SortFunc(all, partition.compare)
	return all
}

// describeEach fails before anything is printed, as Kafka's tools do.
func describeEach(ids []string, describe func(string) (group, error)) (groups []group, err error) {
	for _, id := range ids {
		g, err := describe(id)
		if err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	return groups, nil
}

func (c *call) describeGroups(ids []string) error {
	groups, err := describeEach(ids, c.describeGroup)
	if err != nil {
		return err
	}
	for _, g := range groups {
		switch g.state {
		case "Dead":
			c.printError("Consumer group '%s' does not exist.", g.id)
			continue
		case "Empty":
			c.logf("\nConsumer group '%s' has no active members.\n", g.id)
		case "Stable":
		default:
			c.logf("\nWarning: Consumer group '%s' is rebalancing.\n", g.id)
		}
		if c.has("members") {
			c.printMembers(g)
		} else if c.has("state") {
			c.printState(g)
		} else if err := c.printOffsets(g); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) printState(g group) {
	more, at := c.has("verbose"), g.coordinator
	c.printf("\n%s", table{
		{"GROUP", 15, true}, {"COORDINATOR (ID)", 25, true}, {"ASSIGNMENT-STRATEGY", 20, true}, {"STATE", 20, true},
		{"GROUP-EPOCH", 15, more}, {"TARGET-ASSIGNMENT-EPOCH", 25, more}, {"#MEMBERS", 0, true},
	}.format([][]any{{
		g.id, fmt.Sprintf("%s:%d  (%d)", at.Host, at.Port, at.NodeID), cmp.Or(g.assignor, "-"), g.state, orDash(g.epoch), orDash(g.targetEpoch), len(g.members),
	}}))
}

func (c *call) printMembers(g group) {
	var rows [][]any
	for _, m := range g.members {
		rows = append(rows, []any{
			g.id, m.id, m.instance, m.host, m.client, len(m.assigned),
			orDash(m.epoch), cmp.Or(assignmentText(m.assigned), "-"), orDash(g.targetEpoch), cmp.Or(assignmentText(m.target), "-"), m.upgraded,
		})
	}
	more, static := c.has("verbose"), slices.ContainsFunc(g.members, func(m member) bool { return m.instance != "" })
	migrating := slices.ContainsFunc(g.members, func(m member) bool { return m.upgraded != g.members[0].upgraded })
	c.printf("\n%s", table{
		{"GROUP", 15, true}, {"CONSUMER-ID", 15, true}, {"GROUP-INSTANCE-ID", 17, static}, {"HOST", 15, true}, {"CLIENT-ID", 15, true}, {"#PARTITIONS", 15, true},
		{"CURRENT-EPOCH", 15, more}, {"CURRENT-ASSIGNMENT", 20, more}, {"TARGET-EPOCH", 15, more}, {"TARGET-ASSIGNMENT", 20, more},
		{"UPGRADED", 0, more && migrating},
	}.format(rows))
}

func assignmentText(assigned []partition) string {
	byTopic, topics := map[string][]int32{}, []string{}
	for _, p := range assigned {
		byTopic[p.topic] = append(byTopic[p.topic], p.index)
	}
	for _, topic := range sortedKeys(byTopic) {
		topics = append(topics, topic+":"+commas(byTopic[topic]))
	}
	return strings.Join(topics, ";")
}

func (c *call) committed(id string) (map[partition]kadm.Offset, error) {
	fetched, err := c.admin.FetchOffsets(c.ctx, id)
	offsets := map[partition]kadm.Offset{}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.At >= 0 {
			offsets[partition{o.Topic, o.Partition}] = o.Offset
		}
	})
	return offsets, err
}

func (c *call) printOffsets(g group) error {
	committed, committedErr := c.committed(g.id)
	leaders, leadersErr := c.leaders()
	if err := cmp.Or(committedErr, leadersErr); err != nil {
		return err
	}
	slices.SortStableFunc(g.members, func(a, b member) int { return len(b.assigned) - len(a.assigned) })
	var all []partition
	for _, m := range g.members {
		all = append(all, m.assigned...)
	}
	nobody := member{id: "-", host: "-", client: "-", assigned: slices.DeleteFunc(inOrder(committed), func(p partition) bool { return slices.Contains(all, p) })}
	ends, err := c.allOffsets(slices.DeleteFunc(append(all, nobody.assigned...), func(p partition) bool {
		leader, exists := leaders[p]
		return !exists || leader < 0
	}), latest)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, m := range append(g.members, nobody) {
		for _, p := range m.assigned {
			offset, hasOffset := committed[p]
			end, hasEnd := ends[p]
			row := []any{g.id, p.topic, p.index, "-", "-", "-", "-", m.id, m.host, m.client}
			if hasOffset {
				row[3], row[4] = orDash(int64(offset.LeaderEpoch)), offset.At
			}
			if hasEnd {
				row[5] = end
			}
			if hasOffset && hasEnd {
				row[6] = end - offset.At
			}
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		c.printf("\n%s", table{
			{"GROUP", 15, true}, {"TOPIC", 15, true}, {"PARTITION", 10, true}, {"LEADER-EPOCH", 15, c.has("verbose")}, {"CURRENT-OFFSET", 15, true},
			{"LOG-END-OFFSET", 15, true}, {"LAG", 15, true}, {"CONSUMER-ID", 15, true}, {"HOST", 15, true}, {"CLIENT-ID", 0, true},
		}.format(rows))
	}
	return nil
}
