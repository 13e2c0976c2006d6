package chaos

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// noOffset is what a group has before its first commit.
const noOffset = -1

// A committer commits rising offsets for one group, and reads before each, so
// that no commit can cover up the loss of the one before.
type committer struct {
	*client
	name string
}

// commitOffsets ends with a commit that began after the faults had, and a final read.
func (w *workload) commitOffsets(group string) {
	c := committer{w.coordinatorClient(groupKey, group), group}
	defer c.close()
	for next, done := int64(0), false; c.connect(); next++ {
		read, ok := c.read(0)
		if !ok {
			c.retreat()
			continue
		}
		if done {
			c.record(offsetRead, read)
			return
		}
		last := w.finishing.Load()
		outcome := c.commit(0, next)
		if outcome != commitAcknowledged {
			c.record(outcome, next)
			c.retreat()
			continue
		}
		// A deposed coordinator may answer a read, but could not have committed.
		c.record(offsetRead, read)
		c.record(outcome, next)
		done = last
		c.rest(6 * w.pace)
	}
	w.history.complain("no progress: group %s cannot commit and read an offset", group)
}

func (c committer) record(kind groupEventKind, offset int64) {
	add(c.history, &c.history.groups, groupEvent{c.name, kind, offset, c.history.now()})
}

// read asks for a stable offset.
func (c committer) read(partition int32) (offset int64, ok bool) {
	req, t := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestTopic()
	t.Topic, t.Partitions = topic, []int32{partition}
	req.Version, req.Group, req.RequireStable, req.Topics = 7, c.name, true, append(req.Topics, t)
	resp, ok := only[*kmsg.OffsetFetchResponse](c.exchange(req))
	if !ok || resp.ErrorCode != 0 {
		return 0, false
	}
	result := resp.Topics[0].Partitions[0]
	return result.Offset, result.ErrorCode == 0
}

func (c committer) commit(partition int32, offset int64) groupEventKind {
	req, t, p := kmsg.NewPtrOffsetCommitRequest(), kmsg.NewOffsetCommitRequestTopic(), kmsg.NewOffsetCommitRequestTopicPartition()
	p.Partition, p.Offset = partition, offset
	t.Topic, t.Partitions = topic, append(t.Partitions, p)
	req.Version, req.Group, req.Topics = 8, c.name, append(req.Topics, t)
	switch resp, ok := only[*kmsg.OffsetCommitResponse](c.exchange(req)); {
	case !ok:
		return commitUnanswered
	case resp.Topics[0].Partitions[0].ErrorCode != 0:
		return commitRefused
	}
	return commitAcknowledged
}

// The types of a coordinator's key.
const (
	groupKey       = 0
	transactionKey = 1
)

func (w *workload) coordinatorClient(keyType int8, key string) *client {
	return &client{workload: w, locate: func() string { return w.findCoordinator(keyType, key) }}
}

func (w *workload) findCoordinator(keyType int8, key string) (address string) {
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.Version, req.CoordinatorType, req.CoordinatorKey = 3, keyType, key
	if resp, ok := only[*kmsg.FindCoordinatorResponse](w.ask(w.anyBroker(), req)); ok && resp.ErrorCode == 0 {
		return joinAddress(resp.Host, resp.Port)
	}
	return ""
}
