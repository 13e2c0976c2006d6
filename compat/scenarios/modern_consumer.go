package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

type consumerBeat = kmsg.ConsumerGroupHeartbeatRequest

// The member epochs of heartbeats that leave.
const (
	leaveForGood   = -1
	leaveForAWhile = -2
)

// A consumer is what a member of a consumer group believes. It asks for the
// range assignor, whose result does not hang on the order of a hash table.
type consumer struct {
	s                  modernScript
	id                 string
	instance, assignor *string
	version            int16
	epoch              int32
	assigned           []kmsg.ConsumerGroupHeartbeatRequestTopic
}

func (s modernScript) consumer(id string) *consumer {
	return &consumer{s: s, id: id, version: 1, assignor: new("range")}
}

func (s modernScript) staticConsumer(id, instance string) *consumer {
	c := s.consumer(id)
	c.instance = &instance
	return c
}

// at is a copy that believes in another epoch.
func (c *consumer) at(epoch int32) *consumer {
	other := *c
	other.epoch = epoch
	return &other
}

// request says nothing but who the member is.
func (c *consumer) request() *consumerBeat {
	req := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	req.Version, req.Group, req.MemberID, req.MemberEpoch, req.InstanceID = c.version, c.s.group, c.id, c.epoch, c.instance
	return req
}

func (c *consumer) joinRequest(topics ...string) *consumerBeat {
	req := c.at(0).request()
	req.RebalanceTimeoutMillis, req.SubscribedTopicNames, req.ServerAssignor = longMs, c.s.topics(topics...), c.assignor
	req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	return req
}

// send takes on what the answer says.
func (c *consumer) send(req *consumerBeat) *consumer {
	resp := c.s.do(req).(*kmsg.ConsumerGroupHeartbeatResponse)
	if resp.ErrorCode != 0 {
		return c
	}
	if c.id, c.epoch = *resp.MemberID, resp.MemberEpoch; resp.Assignment != nil {
		c.assigned = nil
		for _, t := range resp.Assignment.Topics {
			c.assigned = append(c.assigned, kmsg.ConsumerGroupHeartbeatRequestTopic(t))
		}
	}
	return c
}

// with sends a bare heartbeat after a change to it.
func (c *consumer) with(change func(*consumerBeat)) *consumer {
	req := c.request()
	change(req)
	return c.send(req)
}

func (c *consumer) join(topics ...string) *consumer { return c.send(c.joinRequest(topics...)) }

func (c *consumer) beat() { c.send(c.request()) }

// acknowledge says that the member holds just what it was last assigned.
func (c *consumer) acknowledge() {
	c.with(func(req *consumerBeat) {
		req.Topics = append([]kmsg.ConsumerGroupHeartbeatRequestTopic{}, c.assigned...)
	})
}

func (c *consumer) hold(list string) {
	c.s.Note("%s holds %q in epoch %d", c.id, list, c.epoch)
	c.with(func(req *consumerBeat) {
		req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		for _, t := range c.s.parse(list) {
			req.Topics = append(req.Topics, with(kmsg.NewConsumerGroupHeartbeatRequestTopic(), func(r *kmsg.ConsumerGroupHeartbeatRequestTopic) {
				r.TopicID, r.Partitions = c.s.TopicID(t.topic), t.partitions
			}))
		}
	})
}

func (c *consumer) subscribe(topics ...string) {
	c.with(func(req *consumerBeat) { req.SubscribedTopicNames = c.s.topics(topics...) })
}

func (c *consumer) leave(epoch int32) { c.at(epoch).beat() }

func (s modernScript) describeRequest() *kmsg.ConsumerGroupDescribeRequest {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Version, req.Groups = 1, []string{s.group}
	return req
}

func (s modernScript) describe() { s.do(s.describeRequest()) }

func (s modernScript) described() kmsg.ConsumerGroupDescribeResponseGroup {
	return s.Ask(s.describeRequest()).(*kmsg.ConsumerGroupDescribeResponse).Groups[0]
}

// settle leaves no line. It has the members reconcile until the group is stable.
func (s modernScript) settle(members ...*consumer) {
	s.Until("the group to be stable", func() bool {
		for _, c := range members {
			own := c.s
			c.s = own.silently()
			c.acknowledge()
			c.s = own
		}
		return s.described().State == "Stable"
	})
}

// pair leaves no line. It returns "a" and "b", who have shared out "t".
func (s modernScript) pair() (a, b *consumer) {
	a, b = s.silently().consumer("a").join("t"), s.silently().consumer("b").join("t")
	s.settle(a, b)
	a.s, b.s = s, s
	return a, b
}

func (s modernScript) awaitMembers(count int) {
	s.Until("a member to be removed", func() bool { return len(s.described().Members) == count })
}
