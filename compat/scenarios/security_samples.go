package scenarios

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// subjects are the full names that a sample request is about. Where it has room
// for only one of a kind, that is the first.
type subjects struct{ topics, groups, ids []string }

// sample returns a request of any API, filled in by the names of its fields. If
// it is allowed, it changes as little as it can.
func (s securedScript) sample(key kmsg.Key, version int16, about subjects) kmsg.Request {
	request := key.Request()
	request.SetVersion(version)
	s.fill(reflect.ValueOf(request).Elem(), about)
	switch req := request.(type) {
	case *kmsg.MetadataRequest:
		for i := range req.Topics {
			req.Topics[i].TopicID = [16]byte{}
		}
	case *kmsg.DeleteTopicsRequest:
		for i := range req.Topics {
			req.Topics[i].TopicID = [16]byte{}
		}
	case *kmsg.OffsetFetchRequest:
		for i := range req.Groups {
			req.Groups[i].MemberID = nil
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		req.MemberEpoch = 1
	case *kmsg.ShareGroupHeartbeatRequest:
		req.MemberEpoch = 1
	case *kmsg.DescribeQuorumRequest:
		req.Topics = req.Topics[:1]
		req.Topics[0].Topic = "__cluster_metadata"
	}
	return request
}

func latest(key kmsg.Key) int16 {
	api, _ := protocol.Lookup(key)
	return api.Max
}

// sampleValues has, by name, what a field gets if it can hold one of the values.
func (s securedScript) sampleValues(about subjects) map[string][]any {
	topic, group, id, nobody := about.topics[0], about.groups[0], about.ids[0], s.Prefix()+"nobody"
	return map[string][]any{
		"Topic": {topic, &topic}, "TopicNames": {about.topics}, "TopicID": {cmp.Or(s.TopicID(topic), [16]byte{byte(len(topic))})}, "Partitions": {[]int32{0}},
		"Group": {group}, "Groups": {about.groups}, "GroupID": {group, &group}, "GroupIDs": {about.groups}, "SubscribedTopicNames": {about.topics},
		"CoordinatorKey": {group}, "CoordinatorKeys": {about.groups},
		"TransactionalID": {id, &id}, "TransactionalIDs": {about.ids},
		"ResourceName": {topic, &topic}, "ResourceType": {kmsg.ConfigResourceTypeTopic, onTopic}, "ConfigNames": {[]string{"retention.ms"}},
		"ResourcePatternType": {kmsg.ACLResourcePatternTypeLiteral}, "Operation": {mayRead}, "PermissionType": {kmsg.ACLPermissionTypeAllow},
		"Principal": {"User:" + nobody, new("User:" + nobody)}, "Host": {protocol.Wildcard},
		"Name": {nobody, &nobody}, "Type": {"user"}, "Key": {"producer_byte_rate"}, "Value": {1.0}, "Mechanism": {int8(1), "PLAIN"},
		"Acks": {int16(-1)}, "Records": {recordsAt(1).Bytes()}, "PartitionMaxBytes": {int32(1000)}, "TimeoutMillis": {int32(30000)},
		"NumPartitions": {int32(1)}, "ReplicationFactor": {int16(1)}, "Count": {int32(2)}, "ValidateOnly": {true},
		"BrokerID": {int32(9999)}, "Feature": {"no.such.feature"}, "MaxVersionLevel": {int16(1)}, "UpgradeType": {int8(1)},
		"IncludeAuthorizedOperations": {true}, "IncludeClusterAuthorizedOperations": {true}, "IncludeTopicAuthorizedOperations": {true},
		"ClientSoftwareName": {"compat"}, "ClientSoftwareVersion": {"1.0"}, "MemberID": {"member", new("member")},
		"ProtocolType": {"consumer", new("consumer")}, "Protocol": {new("range")},
	}
}

func (s securedScript) fill(v reflect.Value, about subjects) {
	values, leftOut := s.sampleValues(about), []string{"ForgottenTopics", "ForgottenTopicsData", "AcknowledgementBatches", "ReplicaAssignment", "Assignment", "Configs", "Components", "Upsertions"}
	for field, value := range v.Fields() {
		for _, candidate := range values[field.Name] {
			if reflect.TypeOf(candidate) == field.Type {
				value.Set(reflect.ValueOf(candidate))
			}
		}
		if value.Kind() != reflect.Slice || field.Type.Elem().Kind() != reflect.Struct || slices.Contains(leftOut, field.Name) {
			continue
		}
		for _, one := range about.split(field.Name) {
			element := reflect.New(field.Type.Elem())
			element.MethodByName("Default").Call(nil)
			s.fill(element.Elem(), one)
			value.Set(reflect.Append(value, element.Elem()))
		}
	}
}

// split returns the subjects of each element of a list.
func (about subjects) split(list string) (each []subjects) {
	switch list {
	case "Topics", "Resources":
		for _, topic := range about.topics {
			each = append(each, subjects{[]string{topic}, about.groups, about.ids})
		}
	case "Groups":
		for _, group := range about.groups {
			each = append(each, subjects{about.topics, []string{group}, about.ids})
		}
	default:
		each = append(each, about)
	}
	return each
}

// about names the topics, with the group "g" and the transactional id "x".
func (s securedScript) about(topics ...string) subjects {
	all := subjects{groups: []string{s.Group("g")}, ids: []string{s.TransactionalID("x")}}
	for _, topic := range topics {
		all.topics = append(all.topics, s.Topic(topic))
	}
	return all
}

// try sends samples at their latest versions.
func (c client) try(about subjects, keys ...kmsg.Key) {
	for _, key := range keys {
		c.do(c.s.sample(key, latest(key), about))
	}
}

// furnish makes the topics, with an offset in each for every group, and starts
// the transactional ids.
func (s securedScript) furnish(about subjects) {
	for _, topic := range about.topics {
		s.CreateTopic(topic[len(s.Prefix()):], 1)
	}
	for _, group := range about.groups {
		commit := s.sample(kmsg.OffsetCommit, 8, subjects{about.topics, []string{group}, about.ids}).(*kmsg.OffsetCommitRequest)
		commit.MemberID = ""
		s.Until("a commit", func() bool { return errorsIn(s.Ask(commit)) == nil })
	}
	for _, id := range about.ids {
		s.TransactionCoordinator(id)
		s.Until("a producer id", func() bool { return errorsIn(s.Ask(initProducer(&id))) == nil })
	}
}

func initProducer(id *string) *kmsg.InitProducerIDRequest {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.Version, req.TransactionalID, req.TransactionTimeoutMillis = 4, id, 60000
	return req
}
