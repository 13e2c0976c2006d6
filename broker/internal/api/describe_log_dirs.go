package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// DescribeLogDirs v1-5. v3 adds an error for the whole request, v4 the size of
// the disk, and v5 whether the directory is cordoned, which it never is.

func (h *Handler) describeLogDirs(req *kmsg.DescribeLogDirsRequest) *kmsg.DescribeLogDirsResponse {
	resp, dir := kmsg.NewPtrDescribeLogDirsResponse(), kmsg.NewDescribeLogDirsResponseDir()
	usage, err := h.replicas.DiskUsage()
	if dir.Dir = usage.Path; err != nil {
		dir.ErrorCode = kerr.KafkaStorageError.Code
	} else {
		dir.TotalBytes, dir.UsableBytes, dir.Topics = usage.TotalBytes, usage.UsableBytes, h.describeLogs(req)
	}
	resp.Dirs = append(resp.Dirs, dir)
	return resp
}

func (h *Handler) describeLogs(req *kmsg.DescribeLogDirsRequest) (topics []kmsg.DescribeLogDirsResponseDirTopic) {
	asked := map[string][]int32{}
	for _, t := range req.Topics {
		asked[t.Topic] = append(asked[t.Topic], t.Partitions...)
	}
	for topic := range h.image().Topics() {
		indexes := asked[topic.Name]
		if slices.Sort(indexes); req.Topics == nil {
			indexes = topic.Indexes()
		}
		if t := h.describeLogsOf(topic, slices.Compact(indexes)); len(t.Partitions) > 0 {
			topics = append(topics, t)
		}
	}
	return topics
}

// describeLogsOf leaves the lag at 0: a replica's high watermark never passes its own end.
func (h *Handler) describeLogsOf(topic *metadata.Topic, indexes []int32) kmsg.DescribeLogDirsResponseDirTopic {
	t := kmsg.NewDescribeLogDirsResponseDirTopic()
	t.Topic = topic.Name
	for _, index := range indexes {
		if view, err := h.replicas.View(topic, index, protocol.NoLeaderEpoch); err == nil {
			p := kmsg.NewDescribeLogDirsResponseDirTopicPartition()
			p.Partition, p.Size = index, view.Size()
			t.Partitions = append(t.Partitions, p)
		}
	}
	return t
}
