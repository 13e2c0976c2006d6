package chaos

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const members = 4

// groupSettings make sessions and locks short enough to lapse within a run.
func groupSettings(replicas, minISR int) map[string]any {
	session, heartbeat, lock := memberSession.Milliseconds(), memberRest.Milliseconds(), recordLock.Milliseconds()
	return map[string]any{
		"group.min.session.timeout.ms":      session,
		"group.consumer.session.timeout.ms": session, "group.consumer.min.session.timeout.ms": session,
		"group.consumer.heartbeat.interval.ms": heartbeat, "group.consumer.min.heartbeat.interval.ms": heartbeat,
		"group.share.session.timeout.ms": session, "group.share.min.session.timeout.ms": session,
		"group.share.heartbeat.interval.ms": heartbeat, "group.share.min.heartbeat.interval.ms": heartbeat,
		"group.share.record.lock.duration.ms": lock, "group.share.min.record.lock.duration.ms": lock,
		"group.share.delivery.count.limit":             deliveryLimit,
		"share.coordinator.state.topic.num.partitions": partitions, "share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr": minISR,
	}
}

// startGroups reports whether the consumer group and the share group could be set going.
func (w *workload) startGroups() bool {
	if !await(func() bool { return w.learnTopicIDs() && w.configureShareGroup() }) {
		w.history.complain("no progress: the share group cannot be configured")
		return false
	}
	for index := range members {
		w.members.Go(func() { w.takePart(index) })
	}
	for _, home := range partitionsOf(sharedTopics()) {
		w.members.Go(func() { w.share(home) })
	}
	w.members.Go(w.probeShareStarts)
	return true
}

func (w *workload) learnTopicIDs() bool {
	described := w.describe(w.anyBroker())
	w.topicIDs = map[string][16]byte{}
	for _, name := range clientTopics() {
		if p, ok := described[partitionName(name, 0)]; ok {
			w.topicIDs[name] = p.topicID
		}
	}
	return len(w.topicIDs) == len(clientTopics())
}

func (w *workload) topicName(id [16]byte) string {
	for name, known := range w.topicIDs {
		if known == id {
			return name
		}
	}
	w.history.complain("a response names the topic %x, which nobody asked for", id)
	return ""
}

// configureShareGroup reports whether every broker has the configs, since any may lead a partition.
func (w *workload) configureShareGroup() bool {
	configs := map[string]string{"share.auto.offset.reset": "earliest", "share.isolation.level": "read_committed"}
	alter, changed := kmsg.NewPtrIncrementalAlterConfigsRequest(), kmsg.NewIncrementalAlterConfigsRequestResource()
	describe, asked := kmsg.NewPtrDescribeConfigsRequest(), kmsg.NewDescribeConfigsRequestResource()
	changed.ResourceType, changed.ResourceName = kmsg.ConfigResourceTypeGroupConfig, shareGroup
	asked.ResourceType, asked.ResourceName = changed.ResourceType, shareGroup
	for name, value := range configs {
		c := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		c.Name, c.Value = name, &value
		changed.Configs, asked.ConfigNames = append(changed.Configs, c), append(asked.ConfigNames, name)
	}
	alter.Version, alter.Resources = 1, append(alter.Resources, changed)
	describe.Version, describe.Resources = 4, append(describe.Resources, asked)
	w.ask(w.anyBroker(), alter)
	known := 0
	for _, address := range w.brokers {
		if resp, ok := only[*kmsg.DescribeConfigsResponse](w.ask(address, describe)); ok {
			for _, c := range resp.Resources[0].Configs {
				if c.Value != nil && *c.Value == configs[c.Name] {
					known++
				}
			}
		}
	}
	return known == len(configs)*len(w.brokers)
}

// finishGroups demands progress of both groups. The final reads must have been made.
func (w *workload) finishGroups() {
	h, then := w.history, w.history.now()
	if !await(func() bool { return h.allOwnedSince(then) }) {
		h.complain("no progress: a partition finds no owner in the consumer group")
	}
	if !awaitEvery(recordLock, w.shareGroupHasNoLag) {
		h.complain("no progress: the share group keeps a lag")
	}
	h.shared = true
	w.dismissed.Store(true)
	giveUp := time.AfterFunc(patience, w.stop)
	w.members.Wait()
	// Replicas can be compared only once the last session has lapsed.
	if giveUp.Stop(); !await(func() bool { return w.isEmpty(consumerGroup) && w.isEmpty(shareGroup) }) {
		h.complain("no progress: a group keeps members that are gone")
	}
}

// takesPart is connect, for the clients of the two groups.
func (c *client) takesPart() bool { return !c.dismissed.Load() && c.connect() }

func (w *workload) isEmpty(group string) bool {
	req := kmsg.NewPtrListGroupsRequest()
	req.Version, req.StatesFilter = 5, []string{"Empty"}
	resp, ok := only[*kmsg.ListGroupsResponse](w.ask(w.findCoordinator(groupKey, group), req))
	return ok && slices.ContainsFunc(resp.Groups, func(g kmsg.ListGroupsResponseGroup) bool { return g.Group == group })
}

// countGroups needs the clients to have ended.
func (h *history) countGroups(totals Totals) {
	for _, step := range h.steps {
		totals[step]++
	}
	for partition := partitionSet(1); partition < everyPartition; partition <<= 1 {
		tenures := h.tenures(partition)
		for i := 1; i < len(tenures); i++ {
			if tenures[i].member != tenures[i-1].member {
				totals["members: changes of a partition's owner"]++
			}
		}
	}
	for _, c := range h.memberCommits {
		if c.accepted == 0 {
			totals["members: commits refused"]++
		}
	}
	for _, d := range h.deliveries {
		if totals["sharers: deliveries"]++; d.count == deliveryLimit {
			totals["sharers: deliveries at the limit"]++
		}
	}
	for _, s := range h.settlements {
		if s.confirmed {
			totals["sharers: confirmed acceptances and rejections"]++
		}
	}
	_, excused := h.owed()
	totals["sharers: records that only lost fetches account for"] += excused
	totals["sharers: unanswered fetches of a partition"] += len(h.lostFetches)
}
