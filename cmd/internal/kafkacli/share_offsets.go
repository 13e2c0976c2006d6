package kafkacli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func shareResetScenarios() []string {
	return []string{"to-earliest", "to-latest", "to-current", "to-offset", "to-datetime", "from-file"}
}

type shareOffset = kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition

// shareOffsets has a negative start for a partition that the group has not read yet.
func (c *call) shareOffsets(id string) (map[partition]shareOffset, error) {
	asked, req := kmsg.NewDescribeShareGroupOffsetsRequestGroup(), kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	asked.GroupID = id
	req.Groups = append(req.Groups, asked)
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil {
		return nil, err
	}
	offsets := map[partition]shareOffset{}
	for _, g := range resp.Groups {
		err = cmp.Or(err, refusal(g.ErrorCode, g.ErrorMessage))
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					offsets[partition{t.Topic, p.Partition}] = p
				} else {
					c.logf("WARN The offset of %s is left out: %v\n", partition{t.Topic, p.Partition}, refusal(p.ErrorCode, p.ErrorMessage))
				}
			}
		}
	}
	return offsets, err
}

func (c *call) printShareOffsets(id string) error {
	offsets, err := c.shareOffsets(id)
	if err != nil {
		return err
	}
	if len(offsets) == 0 {
		c.printf("\nShare group '%s' has no offset information.\n", id)
		return nil
	}
	var rows [][]any
	for _, p := range inOrder(offsets) {
		o := offsets[p]
		if o.StartOffset < 0 {
			o.LeaderEpoch, o.Lag = -1, -1
		}
		rows = append(rows, []any{id, p.topic, p.index, orDash(int64(o.LeaderEpoch)), orDash(o.StartOffset), orDash(o.Lag)})
	}
	c.printf("\n%s", table{
		{"GROUP", 15, true}, {"TOPIC", 15, true}, {"PARTITION", 10, true}, {"LEADER-EPOCH", 13, c.has("verbose")}, {"START-OFFSET", 13, true}, {"LAG", 0, true},
	}.format(rows))
	return nil
}

func (c *call) resetShareOffsets(id string) error {
	switch g, err := c.describeShareGroup(id); {
	case errors.Is(err, kerr.GroupIDNotFound):
	case err != nil:
		return rejectf("%s", asException(err).message)
	case g.state != "Empty" && g.state != "Dead":
		return rejectf("Share group '%s' is not empty.", id)
	}
	current := map[partition]kadm.Offset{}
	if c.has("all-topics") || c.has("to-current") {
		starts, err := c.shareOffsets(id)
		if err != nil {
			return err
		}
		for p, o := range starts {
			current[p] = kadm.Offset{At: o.StartOffset}
		}
	}
	offsets, err := c.newOffsets(id, current)
	if err == nil && c.has("execute") && len(offsets) > 0 {
		err = c.alterShareOffsets(id, offsets)
	}
	if err != nil {
		return err
	}
	return c.printResets(resetRows(id, offsets))
}

func (c *call) alterShareOffsets(id string, offsets map[partition]int64) error {
	req := kmsg.NewPtrAlterShareGroupOffsetsRequest()
	req.GroupID = id
	for _, p := range inOrder(offsets) {
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].Topic != p.topic {
			topic := kmsg.NewAlterShareGroupOffsetsRequestTopic()
			topic.Topic = p.topic
			req.Topics = append(req.Topics, topic)
		}
		moved, t := kmsg.NewAlterShareGroupOffsetsRequestTopicPartition(), &req.Topics[len(req.Topics)-1]
		moved.Partition, moved.StartOffset = p.index, offsets[p]
		t.Partitions = append(t.Partitions, moved)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil {
		return err
	}
	var failed []partition
	if err = refusal(resp.ErrorCode, resp.ErrorMessage); err != nil {
		failed = inOrder(offsets)
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if resp.ErrorCode == 0 && p.ErrorCode != 0 {
				failed, err = append(failed, partition{t.Topic, p.Partition}), cmp.Or(err, refusal(p.ErrorCode, p.ErrorMessage))
			}
		}
	}
	if err == nil {
		return nil
	}
	e := asException(err)
	e.message += " Failed altering group offsets for the following partitions: " + javaList(failed)
	return e
}

func (c *call) deleteShareOffsets(id string) error {
	topics, req := slices.Compact(slices.Sorted(slices.Values(c.texts("topic")))), kmsg.NewPtrDeleteShareGroupOffsetsRequest()
	req.GroupID = id
	outcomes := map[string]error{}
	for _, name := range topics {
		topic := kmsg.NewDeleteShareGroupOffsetsRequestTopic()
		topic.Topic = name
		req.Topics = append(req.Topics, topic)
		outcomes[name] = fmt.Errorf("the broker's answer leaves %s out", name)
	}
	resp, err := req.RequestWith(c.ctx, c.client)
	if err != nil && asException(err).code == nil {
		return err
	} else if err == nil {
		err = refusal(resp.ErrorCode, resp.ErrorMessage)
		for _, t := range resp.Topics {
			outcomes[t.Topic] = refusal(t.ErrorCode, t.ErrorMessage)
		}
	}
	if err != nil {
		c.printError("%s", asException(err).message)
	}
	var rows [][]any
	for _, name := range topics {
		status := "Successful"
		if failure := cmp.Or(err, outcomes[name]); failure != nil {
			status = "Error: " + asException(failure).message
		}
		rows = append(rows, []any{name, status})
	}
	c.printf("\n%s", table{{"TOPIC", 15, true}, {"STATUS", 0, true}}.format(rows))
	return nil
}
