package scenarios

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

func topicPartitionScenarios() []Scenario {
	return []Scenario{
		{Name: "describe-topic-partitions/named-topics", Run: func(s *session.Session) {
			a, b := s.CreateTopic("a", 2), s.CreateTopic("b", 1)
			s.Do(partitionPage(2000, nil, b, s.Topic("missing"), a, s.Topic("?"), b))
		}},
		{Name: "describe-topic-partitions/pages", Run: func(s *session.Session) {
			topics := []string{s.CreateTopic("a", 3), s.Topic("b"), s.CreateTopic("c", 1), s.Topic("d")}
			for _, limit := range []int32{-1, 0, 2, 3, 4} {
				s.Note("a limit of %d", limit)
				resp := s.Do(partitionPage(limit, nil, topics...)).(*kmsg.DescribeTopicPartitionsResponse)
				s.Do(partitionPage(limit, pageCursor(resp.NextCursor.Topic, resp.NextCursor.Partition), topics...))
			}
		}},
		{Name: "describe-topic-partitions/odd-cursors", Run: func(s *session.Session) {
			a, b := s.CreateTopic("a", 2), s.CreateTopic("b", 1)
			s.Do(partitionPage(10, pageCursor(a, 5), a, b))
			s.Do(partitionPage(10, pageCursor(a, -1), b, a))
			s.Do(partitionPage(10, pageCursor(a, 0), b))
			s.Do(partitionPage(10, pageCursor(a, -1)))
		}},
		{Name: "describe-topic-partitions/every-topic", Run: func(s *session.Session) {
			a, b := s.CreateTopic("a", 2), s.CreateTopic("b", 2)
			s.CreateTopic("c", 2) // so that no page reaches other people's topics
			s.Do(partitionPage(2, pageCursor(a, 1)))
			s.Do(partitionPage(2, pageCursor(a+"-missing", 1)))
			s.Do(partitionPage(1, pageCursor(b, 2)))
		}},
	}
}

func partitionPage(limit int32, cursor *kmsg.DescribeTopicPartitionsRequestCursor, topics ...string) *kmsg.DescribeTopicPartitionsRequest {
	req := kmsg.NewPtrDescribeTopicPartitionsRequest()
	req.ResponsePartitionLimit, req.Cursor = limit, cursor
	for _, topic := range topics {
		t := kmsg.NewDescribeTopicPartitionsRequestTopic()
		t.Topic = topic
		req.Topics = append(req.Topics, t)
	}
	return req
}

func pageCursor(topic string, partition int32) *kmsg.DescribeTopicPartitionsRequestCursor {
	cursor := kmsg.NewDescribeTopicPartitionsRequestCursor()
	cursor.Topic, cursor.Partition = topic, partition
	return &cursor
}
