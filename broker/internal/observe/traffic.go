package observe

import (
	"sync/atomic"

	"github.com/ottla/ottla/protocol"
)

// A Flow is a way that records take through a broker.
type Flow int

// Produced and Consumed are clients' flows. ReplicatedOut goes to followers.
const (
	Produced Flow = iota
	Consumed
	ReplicatedOut
	flows
)

// A Volume is an amount of records, with the bytes of their batches.
type Volume struct{ Bytes, Records int64 }

// Traffic has the volume of each Flow since the broker started.
type Traffic [flows]Volume

func (t *Traffic) add(other Traffic) {
	for flow, v := range other {
		t[flow].Bytes += v.Bytes
		t[flow].Records += v.Records
	}
}

type topicTraffic struct {
	id      protocol.UUID
	volumes [flows]struct{ bytes, records atomic.Int64 }
}

func (t *topicTraffic) add(flow Flow, v Volume) {
	t.volumes[flow].bytes.Add(v.Bytes)
	t.volumes[flow].records.Add(v.Records)
}

func (t *topicTraffic) read() (read Traffic) {
	for flow := range t.volumes {
		read[flow] = Volume{t.volumes[flow].bytes.Load(), t.volumes[flow].records.Load()}
	}
	return read
}

func (o *Observer) trafficOf(topic protocol.UUID) *topicTraffic {
	t, ok := o.topics.Load(topic)
	if !ok {
		t, _ = o.topics.LoadOrStore(topic, &topicTraffic{id: topic})
	}
	return t.(*topicTraffic)
}

// Count adds to a topic's traffic.
func (o *Observer) Count(flow Flow, topic protocol.UUID, v Volume) {
	if o != nil {
		o.trafficOf(topic).add(flow, v)
	}
}

// Count is the observer's, but quicker for the topic of the last call. Calls must not overlap.
func (c *Connection) Count(flow Flow, topic protocol.UUID, v Volume) {
	if c == nil {
		return
	}
	if c.counted == nil || c.counted.id != topic {
		c.counted = c.observer.trafficOf(topic)
	}
	c.counted.add(flow, v)
}

// Traffic returns that of each topic that exists and has had any, by name. The
// total includes deleted topics, so it never falls.
func (o *Observer) Traffic() (topics map[string]Traffic, total Traffic) {
	if o == nil {
		return nil, total
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	topics = map[string]Traffic{}
	for id, counters := range o.topics.Range {
		traffic := counters.(*topicTraffic).read()
		if topic := o.image().TopicByID(id.(protocol.UUID)); topic != nil { // no older than the image in which it was counted
			topics[topic.Name] = traffic
			total.add(traffic)
		} else {
			o.retire(id.(protocol.UUID))
		}
	}
	total.add(o.retired)
	return topics, total
}

// TopicsDeleted frees their counters, in a broker whose traffic nobody reads.
func (o *Observer) TopicsDeleted(topics ...protocol.UUID) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range topics {
		o.retire(id)
	}
}

func (o *Observer) retire(topic protocol.UUID) {
	if counters, ok := o.topics.LoadAndDelete(topic); ok {
		o.retired.add(counters.(*topicTraffic).read())
	}
}
