package generate

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// In these operations V is the request's version, and a list is words with spaces
// between them. A topic that starts with "!" is sent without the session's prefix.

// TooManyReplicas stands for one replica more than there are brokers.
const TooManyReplicas = -100

// CreateTopics asks for each topic alike, and waits until those it made are usable.
type CreateTopics struct {
	V          int16
	Topics     string
	Partitions int32
	Replicas   int16
	// Assign lists "partition:broker,broker", where h is the home broker. With it,
	// counts that are both 0 are sent as -1.
	Assign   string
	Configs  []string // "name=value", or a bare name for a null value
	Validate bool
}

// Run implements Op.
func (op CreateTopics) Run(s *State) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version, req.ValidateOnly = op.V, op.Validate
	for name := range strings.FieldsSeq(op.Topics) {
		req.Topics = append(req.Topics, op.topic(s, name))
	}
	resp, _ := s.Do(req).(*kmsg.CreateTopicsResponse)
	if resp == nil || op.Validate {
		return
	}
	for _, t := range resp.Topics {
		if t.ErrorCode == 0 {
			s.AwaitTopic(t.Topic, max(1, int(t.NumPartitions), int(op.Partitions), len(strings.Fields(op.Assign))))
		}
	}
}

func (op CreateTopics) topic(s *State, name string) kmsg.CreateTopicsRequestTopic {
	t := kmsg.NewCreateTopicsRequestTopic()
	t.Topic, t.NumPartitions, t.ReplicationFactor = s.adminTopic(name), op.Partitions, op.Replicas
	if op.Replicas == TooManyReplicas {
		t.ReplicationFactor = int16(s.Brokers() + 1)
	}
	if op.Assign != "" && op.Partitions == 0 && op.Replicas == 0 {
		t.NumPartitions, t.ReplicationFactor = -1, -1
	}
	for word := range strings.FieldsSeq(op.Assign) {
		partition, brokers, _ := strings.Cut(word, ":")
		a := kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		a.Partition, a.Replicas = s.adminNumber(partition), s.adminNumbers(brokers)
		t.ReplicaAssignment = append(t.ReplicaAssignment, a)
	}
	for _, config := range op.Configs {
		c := kmsg.NewCreateTopicsRequestTopicConfig()
		key, value, given := strings.Cut(config, "=")
		if c.Name = key; given {
			c.Value = &value
		}
		t.Configs = append(t.Configs, c)
	}
	return t
}

// CreatePartitions grows each topic to Count, and waits until the new partitions are usable.
type CreatePartitions struct {
	V        int16
	Topics   string
	Count    int32
	Assign   string // "broker,broker" for each new partition
	Validate bool
}

// Run implements Op.
func (op CreatePartitions) Run(s *State) {
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Version, req.ValidateOnly = op.V, op.Validate
	for name := range strings.FieldsSeq(op.Topics) {
		t := kmsg.NewCreatePartitionsRequestTopic()
		t.Topic, t.Count = s.adminTopic(name), op.Count
		for brokers := range strings.FieldsSeq(op.Assign) {
			a := kmsg.NewCreatePartitionsRequestTopicAssignment()
			a.Replicas = s.adminNumbers(brokers)
			t.Assignment = append(t.Assignment, a)
		}
		req.Topics = append(req.Topics, t)
	}
	for _, t := range s.Do(req).(*kmsg.CreatePartitionsResponse).Topics {
		if t.ErrorCode == 0 && !op.Validate {
			s.AwaitTopic(t.Topic, int(op.Count))
		}
	}
}

// DeleteTopics waits until the topics that it deleted are gone, with their
// committed offsets. From v6, "#a" is a's id, and "a#a" its name and id together.
type DeleteTopics struct {
	V      int16
	Topics string
}

// Run implements Op.
func (op DeleteTopics) Run(s *State) {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.Version = op.V
	for word := range strings.FieldsSeq(op.Topics) {
		name, idOf, _ := strings.Cut(word, "#")
		t := kmsg.NewDeleteTopicsRequestTopic()
		if name != "" {
			t.Topic = new(s.adminTopic(name))
		}
		if idOf != "" {
			t.TopicID = s.adminTopicID(idOf)
		}
		req.Topics, req.TopicNames = append(req.Topics, t), append(req.TopicNames, s.adminTopic(cmp.Or(name, idOf)))
	}
	resp, _ := s.Do(req).(*kmsg.DeleteTopicsResponse)
	if resp == nil {
		return
	}
	for _, t := range resp.Topics {
		if t.ErrorCode == 0 {
			s.AwaitTopic(*t.Topic, 0)
			s.awaitOffsetsGone(*t.Topic)
		}
	}
}

func (s *State) adminTopic(name string) string {
	if bare, ok := strings.CutPrefix(name, "!"); ok {
		return bare
	}
	return s.Topic(name)
}

// adminTopicID makes an id up for a topic that never had one, except for "zero".
func (s *State) adminTopicID(name string) [16]byte {
	if name == "zero" {
		return [16]byte{}
	}
	return cmp.Or(s.TopicID(s.adminTopic(name)), [16]byte{0xff, name[0]})
}

// adminNumber reads a number, or h for the home broker's id.
func (s *State) adminNumber(word string) int32 {
	if word == "h" {
		return s.Home()
	}
	n, err := strconv.ParseInt(word, 10, 32)
	s.Check(err)
	return int32(n)
}

func (s *State) adminNumbers(list string) (numbers []int32) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		numbers = append(numbers, s.adminNumber(word))
	}
	return numbers
}
