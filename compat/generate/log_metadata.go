package generate

import "github.com/twmb/franz-go/pkg/kmsg"

// Metadata describes topics, and never creates one.
type Metadata struct {
	Version int16
	// Names and IDs both hold short names. With neither, it asks for no topic.
	Names, IDs []string
	// All sends null for the topics.
	All        bool
	Operations bool
}

// Run implements Op.
func (op Metadata) Run(s *State) {
	req := kmsg.NewPtrMetadataRequest()
	req.Version, req.Topics = op.Version, []kmsg.MetadataRequestTopic{}
	req.IncludeClusterAuthorizedOperations, req.IncludeTopicAuthorizedOperations = op.Operations, op.Operations
	for _, name := range op.Names {
		t := kmsg.NewMetadataRequestTopic()
		if t.Topic = new(s.Topic(name)); op.Version >= 4 || s.isDescribed(t) { // older versions create what is absent
			req.Topics = append(req.Topics, t)
		}
	}
	for _, name := range op.IDs {
		t := kmsg.NewMetadataRequestTopic()
		if t.TopicID = s.idOrMadeUp(name); op.Version >= 10 {
			req.Topics = append(req.Topics, t)
		}
	}
	if op.All {
		req.Topics = nil
	}
	s.Do(req)
}

func (s *State) isDescribed(t kmsg.MetadataRequestTopic) bool {
	req := kmsg.NewPtrMetadataRequest()
	req.Version, req.Topics = 4, append(req.Topics, t)
	return s.Ask(req).(*kmsg.MetadataResponse).Topics[0].ErrorCode == 0
}

// DescribeCluster lists the brokers.
type DescribeCluster struct {
	Version int16
	// EndpointType is usually 1, for brokers.
	EndpointType       int8
	Operations, Fenced bool
}

// Run implements Op.
func (op DescribeCluster) Run(s *State) {
	req := kmsg.NewPtrDescribeClusterRequest()
	req.Version, req.EndpointType = op.Version, usually(op.EndpointType, 1)
	req.IncludeClusterAuthorizedOperations, req.IncludeFencedBrokers = op.Operations, op.Fenced
	s.Do(req)
}
