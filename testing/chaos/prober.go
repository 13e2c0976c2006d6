package chaos

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// probe watches a partition's high watermark for as long as the run lasts.
func (w *workload) probe(partition int32) {
	c := w.leaderClient(topic, partition)
	defer c.close()
	for c.connect() {
		if mark, ok := c.latest(target{topic, partition}); ok {
			add(w.history, &w.history.watermarks, mark)
			c.rest(4 * w.pace)
		} else {
			c.retreat()
		}
	}
}

func (c *client) latest(of target) (watermark, bool) {
	req, t, p := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopic(), kmsg.NewListOffsetsRequestTopicPartition()
	p.Partition, p.Timestamp = of.partition, -1
	t.Topic, t.Partitions = of.topic, append(t.Partitions, p)
	req.Version, req.Topics = 7, append(req.Topics, t)
	resp, ok := only[*kmsg.ListOffsetsResponse](c.exchange(req))
	if !ok {
		return watermark{}, false
	}
	result := resp.Topics[0].Partitions[0]
	return watermark{place{of.partition, result.Offset}, result.LeaderEpoch, c.history.now()}, result.ErrorCode == 0
}
