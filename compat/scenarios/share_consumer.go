package scenarios

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/wire"
)

func shareConsumptionScenarios() []Scenario {
	return slices.Concat(shareAcquireScenarios(), shareLogScenarios(), shareSessionScenarios(), shareAcknowledgeScenarios())
}

// A queueScript has a share group that is subscribed to a topic "t" and starts from
// its earliest record. Its shorthands use partition 0.
type queueScript struct {
	logScript
	group     string
	consumers *[]*shareConsumer
}

// queueScenario makes "t" with two partitions.
func queueScenario(name string, run func(queueScript), groupConfigs ...string) Scenario {
	return logScenario(name, func(s logScript) {
		s.CreateTopic("t", 2)
		s.withQueue(run, groupConfigs...)
	})
}

func (s logScript) withQueue(run func(queueScript), groupConfigs ...string) {
	q := queueScript{s, s.Group("queue"), new([]*shareConsumer)}
	if !strings.Contains(strings.Join(groupConfigs, " "), "share.auto.offset.reset=") {
		groupConfigs = append(groupConfigs, "share.auto.offset.reset=earliest")
	}
	s.ConfigureGroup(q.group, groupConfigs...)
	s.JoinShareGroup(q.group, "a", s.Topic("t"))
	run(q)
	for _, c := range *q.consumers { // Kafka closes only the last session of a connection
		c.epoch = -1
		s.Ask(c.acknowledgeRequest(""))
	}
}

// enqueue writes batches of those sizes, and leaves no line.
func (s queueScript) enqueue(partition int32, sizes ...int) {
	for _, size := range sizes {
		s.Ask(wire.Produce(s.Topic("t"), partition, -1, recordsAt(slices.Repeat([]int64{1}, size)...).Bytes()))
	}
}

// A shareConsumer counts its session's epochs. A broker does not ask whether it is in the group.
type shareConsumer struct {
	s       queueScript
	id      string
	version int16
	epoch   int32
	// The next fetches ask for these.
	maxRecords, batchSize int32
	mode                  int8
}

func (s queueScript) consumer(id string) *shareConsumer {
	c := &shareConsumer{s: s, id: id, version: 2, maxRecords: 500, batchSize: 500}
	*s.consumers = append(*s.consumers, c)
	return c
}

func (c *shareConsumer) nextEpoch() int32 {
	c.epoch++
	return c.epoch - 1
}

// parseAcknowledgements reads a list such as "0-4:accept 5-6:gap,release 7:9".
func parseAcknowledgements(list string) (batches []kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch) {
	for item := range strings.FieldsSeq(list) {
		offsets, types, _ := strings.Cut(item, ":")
		bounds, b := strings.Split(offsets, "-"), kmsg.NewShareFetchRequestTopicPartitionAcknowledgementBatch()
		b.FirstOffset, _ = strconv.ParseInt(bounds[0], 10, 64)
		b.LastOffset, _ = strconv.ParseInt(bounds[len(bounds)-1], 10, 64)
		for _, name := range strings.FieldsFunc(types, func(r rune) bool { return r == ',' }) {
			kind, err := strconv.Atoi(name)
			if err != nil {
				kind = slices.Index([]string{"gap", "accept", "release", "reject", "renew"}, name)
			}
			b.AcknowledgeTypes = append(b.AcknowledgeTypes, int8(kind))
		}
		batches = append(batches, b)
	}
	return batches
}

func sharedTopic(id [16]byte, acks string, partitions ...int32) kmsg.ShareFetchRequestTopic {
	t := kmsg.NewShareFetchRequestTopic()
	t.TopicID = id
	for _, index := range partitions {
		p := kmsg.NewShareFetchRequestTopicPartition()
		p.Partition, p.AcknowledgementBatches = index, parseAcknowledgements(acks)
		t.Partitions = append(t.Partitions, p)
	}
	return t
}

func (s queueScript) id() [16]byte { return s.TopicID(s.Topic("t")) }

// fetchRequest waits until it has records.
func (c *shareConsumer) fetchRequest(acks string) *kmsg.ShareFetchRequest {
	req := kmsg.NewPtrShareFetchRequest()
	req.Version, req.GroupID, req.MemberID, req.ShareSessionEpoch = c.version, &c.s.group, &c.id, c.nextEpoch()
	req.MaxWaitMillis, req.MinBytes, req.MaxRecords, req.BatchSize, req.ShareAcquireMode = longWaitMs, 1, c.maxRecords, c.batchSize, c.mode
	req.Topics = append(req.Topics, sharedTopic(c.s.id(), acks, 0))
	return req
}

// fetch leaves out the records, to show only what was acquired.
func (c *shareConsumer) fetch() { c.do(c.fetchRequest("")) }

func (c *shareConsumer) do(req *kmsg.ShareFetchRequest) {
	c.s.DoPart(req, func(resp kmsg.Response) {
		for _, t := range resp.(*kmsg.ShareFetchResponse).Topics {
			for i := range t.Partitions {
				t.Partitions[i].Records = []byte{}
			}
		}
	})
}

// fetchBriefly is for a partition that has been fetched before, and may have nothing.
func (c *shareConsumer) fetchBriefly(acks string) {
	req := c.fetchRequest(acks)
	req.MaxWaitMillis = 50
	c.do(req)
}

// releasedRequest is for records whose release may still be under way. Kafka does
// not wake a fetch for them, but looks again when its wait ends.
func (c *shareConsumer) releasedRequest() *kmsg.ShareFetchRequest {
	req := c.fetchRequest("")
	req.MaxWaitMillis = int32(patience.Milliseconds())
	return req
}

// open returns once the partition is loaded, with or without records.
func (c *shareConsumer) open() {
	req := c.fetchRequest("")
	req.MinBytes = 0
	c.do(req)
}

func (c *shareConsumer) acknowledgeRequest(acks string) *kmsg.ShareAcknowledgeRequest {
	return c.acknowledgeTopics(strings.Contains(acks, "renew"), sharedTopic(c.s.id(), acks, 0))
}

func (c *shareConsumer) acknowledgeTopics(isRenewal bool, topics ...kmsg.ShareFetchRequestTopic) *kmsg.ShareAcknowledgeRequest {
	req := kmsg.NewPtrShareAcknowledgeRequest()
	req.Version, req.GroupID, req.MemberID, req.ShareSessionEpoch, req.IsRenewAck = c.version, &c.s.group, &c.id, c.nextEpoch(), isRenewal
	for _, topic := range topics {
		t := kmsg.NewShareAcknowledgeRequestTopic()
		t.TopicID = topic.TopicID
		for _, partition := range topic.Partitions {
			p := kmsg.NewShareAcknowledgeRequestTopicPartition()
			p.Partition = partition.Partition
			for _, b := range partition.AcknowledgementBatches {
				p.AcknowledgementBatches = append(p.AcknowledgementBatches, kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch(b))
			}
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	return req
}

// acknowledge sends one request for each list.
func (c *shareConsumer) acknowledge(lists ...string) {
	for _, acks := range lists {
		c.s.Note("%s: %s", c.id, acks)
		c.s.Do(c.acknowledgeRequest(acks))
	}
}
