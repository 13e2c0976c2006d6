package controller

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

func validateConfigs(_ *metadata.Image, configs map[string]string) error {
	if _, ok := configs["unknown"]; ok {
		return protocol.Errorf(kerr.InvalidConfig, "no such config")
	}
	return nil
}

func testRules() topicRules {
	return topicRules{
		defaultPartitions: 3, defaultReplicationFactor: 2, deleteEnabled: true, maxPartitions: 100_000,
		validateConfigs: validateConfigs, newID: protocol.NewUUID,
	}
}

func applied(t *testing.T, image *metadata.Image, records []metadata.Record) *metadata.Image {
	t.Helper()
	next, err := image.Apply(metadata.Entry{Base: image.Version, Records: records})
	must(t, err)
	return next
}

// testImage has brokers 1 and 2, the fenced broker 3, and the topics "old"
// (id 1) and "a.b" (id 2), each with two partitions of two replicas.
func testImage(t *testing.T) *metadata.Image {
	t.Helper()
	partition := metadata.Partition{Leader: 1, Replicas: []int32{1, 2}, ISR: []int32{1, 2}}
	partitions := []metadata.Partition{partition, partition}
	return applied(t, &metadata.Image{}, []metadata.Record{
		{RegisterBroker: &metadata.Broker{ID: 1}},
		{RegisterBroker: &metadata.Broker{ID: 2}},
		{RegisterBroker: &metadata.Broker{ID: 3, Fenced: true}},
		{CreateTopic: &metadata.Topic{Name: "old", ID: protocol.UUID{1}, Partitions: partitions}},
		{CreateTopic: &metadata.Topic{Name: "a.b", ID: protocol.UUID{2}, Partitions: partitions}},
	})
}

// outcome spells a result's code, and insists that only errors have a message.
func outcome(code int16, message *string) string {
	if (code == 0) != (message == nil) {
		return fmt.Sprintf("code %d with message %v", code, message)
	}
	if code == 0 {
		return "ok"
	}
	return kerr.TypedErrorForCode(code).Message
}

// effects spells what records do to the image, as "name=partitions".
func effects(t *testing.T, image *metadata.Image, records []metadata.Record) (effects []string) {
	t.Helper()
	next := applied(t, image, records)
	for topic := range image.Topics() {
		if next.Topic(topic.Name) == nil {
			effects = append(effects, topic.Name+"=0")
		}
	}
	for topic := range next.Topics() {
		if topic != image.Topic(topic.Name) {
			effects = append(effects, fmt.Sprintf("%s=%d", topic.Name, len(topic.Partitions)))
		}
	}
	return effects
}

type wanted = kmsg.CreateTopicsRequestTopic

func topic(name string, partitions int32, replicas int16) wanted {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, partitions, replicas
	return topic
}

func configured(topic wanted, name string, value *string) wanted {
	config := kmsg.NewCreateTopicsRequestTopicConfig()
	config.Name, config.Value = name, value
	topic.Configs = append(topic.Configs, config)
	return topic
}

// assigned takes a partition number and then its replicas, for each partition.
func assigned(topic wanted, rows ...[]int32) wanted {
	for _, row := range rows {
		assignment := kmsg.NewCreateTopicsRequestTopicReplicaAssignment()
		assignment.Partition, assignment.Replicas = row[0], row[1:]
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, assignment)
	}
	return topic
}

func createRequest(topics ...wanted) *kmsg.CreateTopicsRequest {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Version, req.Topics = req.MaxVersion(), topics
	return req
}

func TestCreateTopics(t *testing.T) {
	manual := func(rows ...[]int32) wanted { return assigned(topic("t", -1, -1), rows...) }
	const badAssignment = "INVALID_REPLICA_ASSIGNMENT"
	for _, test := range []struct {
		name string
		req  *kmsg.CreateTopicsRequest
		want string // the results in order, then the effects
	}{
		{"nothing", createRequest(), ""},
		{"counts", createRequest(topic("Az09._-", 5, 1)), "ok 5x1, Az09._-=5"},
		{"defaults", createRequest(topic("t", -1, -1)), "ok 3x2, t=3"},
		{"fenced brokers count", createRequest(topic("t", 1, 3)), "ok 1x3, t=1"},
		{"too few brokers", createRequest(topic("t", 1, 4)), "INVALID_REPLICATION_FACTOR"},
		{"no replicas", createRequest(topic("t", 1, 0), topic("u", 1, -2)), "INVALID_REPLICATION_FACTOR, INVALID_REPLICATION_FACTOR"},
		{"no partitions", createRequest(topic("t", 0, 1), topic("u", -2, 1)), "INVALID_PARTITIONS, INVALID_PARTITIONS"},
		{"replicas before partitions", createRequest(topic("t", 0, 0)), "INVALID_REPLICATION_FACTOR"},
		{"partitions before brokers", createRequest(topic("t", 0, 4)), "INVALID_PARTITIONS"},

		{"exists", createRequest(topic("old", 0, 0), topic("a.b", 1, 1)), "TOPIC_ALREADY_EXISTS, TOPIC_ALREADY_EXISTS"},
		{"collides", createRequest(topic("a_b", 1, 1)), "INVALID_TOPIC_EXCEPTION"},
		{"only older topics collide", createRequest(topic("c.d", 1, 1), topic("c_d", 1, 1)), "ok 1x1, ok 1x1, c.d=1, c_d=1"},
		{"name before config", createRequest(configured(topic("a b", 0, 0), "k", nil)), "INVALID_TOPIC_EXCEPTION"},
		{"metadata log", createRequest(topic("__cluster_metadata", 1, 1), topic("t", 1, 1)), "ok 1x1, INVALID_REQUEST, t=1"},
		{"repeated", createRequest(topic("t", 1, 1), topic("u", 1, 1), topic("t", 1, 1), topic("t", 1, 1)), "ok 1x1, INVALID_REQUEST, u=1"},

		{"null config", createRequest(configured(topic("t", 1, 1), "k", nil)), "INVALID_CONFIG"},
		{"config before counts", createRequest(configured(topic("t", 0, 0), "unknown", new("v"))), "INVALID_CONFIG"},
		{"long config", createRequest(configured(topic("t", 1, 1), "k", new(strings.Repeat("v", 1<<15)))), "INVALID_CONFIG"},

		{"most partitions", createRequest(topic("t", 9_999, 1)), "ok 9999x1, t=9999"},
		{"too many together", createRequest(topic("t", 9_998, 1), topic("old", -1, 1)), "POLICY_VIOLATION, POLICY_VIOLATION"},
		{"sum overflows", createRequest(topic("t", math.MaxInt32, 1), topic("u", math.MaxInt32, 1)), "POLICY_VIOLATION, POLICY_VIOLATION"},
		{"repeats do not count", createRequest(topic("t", 9_000, 1), topic("t", 9_000, 1)), "INVALID_REQUEST"},

		{"assignment", createRequest(manual([]int32{1, 2, 1}, []int32{0, 3, 1})), "ok 2x2, t=2"},
		{"assignment and count", createRequest(assigned(topic("t", 1, -1), []int32{0, 1})), "INVALID_REQUEST"},
		{"assignment and factor", createRequest(assigned(topic("t", -1, 1), []int32{0, 1})), "INVALID_REQUEST"},
		{"partition twice", createRequest(manual([]int32{0, 1}, []int32{0, 2})), badAssignment},
		{"partition skipped", createRequest(manual([]int32{0, 1}, []int32{2, 2})), badAssignment},
		{"partition negative", createRequest(manual([]int32{-1, 1})), badAssignment},
		{"no brokers", createRequest(manual([]int32{0})), badAssignment},
		{"broker twice", createRequest(manual([]int32{0, 1, 1})), badAssignment},
		{"broker unknown", createRequest(manual([]int32{0, 1, 9})), badAssignment},
		{"brokers all fenced", createRequest(manual([]int32{0, 3})), badAssignment},
		{"uneven", createRequest(manual([]int32{0, 1}, []int32{1, 1, 2})), badAssignment},
	} {
		for _, validateOnly := range []bool{false, true} {
			image := testImage(t)
			test.req.ValidateOnly = validateOnly
			records, resp := testRules().createTopics(image, test.req)
			var got []string
			for _, result := range resp.Topics {
				got = append(got, outcome(result.ErrorCode, result.ErrorMessage))
				if result.NumPartitions != -1 || result.ReplicationFactor != -1 {
					got[len(got)-1] += fmt.Sprintf(" %dx%d", result.NumPartitions, result.ReplicationFactor)
				}
			}
			checkDecision(t, test.name, validateOnly, got, effects(t, image, records), test.want)
		}
	}
}

// checkDecision expects the same results from a validate-only request, and no effects.
func checkDecision(t *testing.T, name string, validateOnly bool, results, effects []string, want string) {
	t.Helper()
	if validateOnly {
		for strings.Contains(want, "=") {
			want = want[:strings.LastIndex(want, ", ")]
		}
	}
	if got := strings.Join(append(results, effects...), ", "); got != want {
		t.Errorf("%s (validate only: %t):\n got %s\nwant %s", name, validateOnly, got, want)
	}
}

func TestCreatedTopic(t *testing.T) {
	request := assigned(topic("t", -1, -1), []int32{1, 2, 1}, []int32{0, 3, 1})
	request = configured(configured(request, "k", new("first")), "k", new("last"))
	records, resp := testRules().createTopics(testImage(t), createRequest(request))
	want := []metadata.Record{{CreateTopic: &metadata.Topic{
		Name: "t", ID: resp.Topics[0].TopicID, Configs: map[string]string{"k": "last"},
		Partitions: []metadata.Partition{
			{Leader: 1, Replicas: []int32{3, 1}, ISR: []int32{1}},
			{Leader: 2, Replicas: []int32{2, 1}, ISR: []int32{2, 1}},
		},
	}}}
	if diff := cmp.Diff(want, records); diff != "" {
		t.Error(diff)
	}
}

func TestTopicNames(t *testing.T) {
	for _, name := range []string{"", ".", "..", "a/b", "a b", "é", "a\x00", "\xff", strings.Repeat("a", 250)} {
		if err := ValidateTopicName(name); !errors.Is(err, kerr.InvalidTopicException) {
			t.Errorf("%q: got %v", name, err)
		}
	}
	for _, name := range []string{"...", "-", "__consumer_offsets", strings.Repeat("a", 249)} {
		if err := ValidateTopicName(name); err != nil {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func grow(name string, count int32, assignments ...[]int32) kmsg.CreatePartitionsRequestTopic {
	topic := kmsg.NewCreatePartitionsRequestTopic()
	topic.Topic, topic.Count = name, count
	for _, replicas := range assignments {
		assignment := kmsg.NewCreatePartitionsRequestTopicAssignment()
		assignment.Replicas = replicas
		topic.Assignment = append(topic.Assignment, assignment)
	}
	return topic
}

func growRequest(topics ...kmsg.CreatePartitionsRequestTopic) *kmsg.CreatePartitionsRequest {
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Topics = topics
	return req
}

func TestCreatePartitions(t *testing.T) {
	emptyAssignment := grow("old", 3)
	emptyAssignment.Assignment = []kmsg.CreatePartitionsRequestTopicAssignment{}
	const badAssignment = "old INVALID_REPLICA_ASSIGNMENT"
	for _, test := range []struct {
		name string
		req  *kmsg.CreatePartitionsRequest
		want string
	}{
		{"placed", growRequest(grow("old", 5)), "old ok, old=5"},
		{"assigned", growRequest(grow("old", 4, []int32{2, 1}, []int32{3, 2})), "old ok, old=4"},
		{"unknown", growRequest(grow("new", 5), grow("", 5)), "new UNKNOWN_TOPIC_OR_PARTITION,  UNKNOWN_TOPIC_OR_PARTITION"},
		{"no growth", growRequest(grow("old", 2), grow("a.b", math.MinInt32)), "old INVALID_PARTITIONS, a.b INVALID_PARTITIONS"},
		{"repeated", growRequest(grow("a.b", 3), grow("old", 3), grow("old", 4)), "old INVALID_REQUEST, a.b ok, a.b=3"},
		{"huge", growRequest(grow("old", math.MaxInt32)), "old POLICY_VIOLATION"},
		{"too many together", growRequest(grow("old", 10_002), grow("a.b", 3)), "old POLICY_VIOLATION, a.b POLICY_VIOLATION"},
		{"empty is not null", growRequest(emptyAssignment), badAssignment},
		{"too few assignments", growRequest(grow("old", 4, []int32{1, 2})), badAssignment},
		{"another factor", growRequest(grow("old", 3, []int32{1})), badAssignment},
		{"second one bad", growRequest(grow("old", 4, []int32{1, 2}, []int32{1, 9})), badAssignment},
	} {
		for _, validateOnly := range []bool{false, true} {
			image := testImage(t)
			test.req.ValidateOnly = validateOnly
			records, resp := testRules().createPartitions(image, test.req)
			var got []string
			for _, result := range resp.Topics {
				got = append(got, result.Topic+" "+outcome(result.ErrorCode, result.ErrorMessage))
			}
			checkDecision(t, test.name, validateOnly, got, effects(t, image, records), test.want)
		}
	}
}

// deleteRequest takes "name", "#id", "name#id" or "", with ids of one digit.
func deleteRequest(version int16, topics ...string) *kmsg.DeleteTopicsRequest {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.Version = version
	if version < 6 {
		req.TopicNames = topics
		return req
	}
	for _, text := range topics {
		topic := kmsg.NewDeleteTopicsRequestTopic()
		name, id, hasID := strings.Cut(text, "#")
		if name != "" {
			topic.Topic = &name
		}
		if hasID {
			topic.TopicID[0] = id[0] - '0'
		}
		req.Topics = append(req.Topics, topic)
	}
	return req
}

func TestDeleteTopics(t *testing.T) {
	for _, test := range []struct {
		name     string
		disabled bool
		req      *kmsg.DeleteTopicsRequest
		want     string
	}{
		{"old version", false, deleteRequest(0, "old", "new"), "new#0 UNKNOWN_TOPIC_OR_PARTITION, old#1 ok, old=0"},
		{"by name and by id", false, deleteRequest(6, "old", "#2"), "old#1 ok, a.b#2 ok, a.b=0, old=0"},
		{"unknown id", false, deleteRequest(6, "#9"), "#9 UNKNOWN_TOPIC_ID"},
		{"neither", false, deleteRequest(6, "", ""), "#0 INVALID_REQUEST, #0 INVALID_REQUEST"},
		{"both", false, deleteRequest(6, "old#1"), "old#1 INVALID_REQUEST"},
		{"repeated name", false, deleteRequest(5, "old", "old", "old"), "old#0 INVALID_REQUEST"},
		{"repeated id", false, deleteRequest(6, "#1", "#1"), "#1 INVALID_REQUEST"},
		{"name and its id", false, deleteRequest(6, "#1", "old"), "old#1 INVALID_REQUEST"},
		{"name and its repeated id", false, deleteRequest(6, "#1", "#1", "old"), "#1 INVALID_REQUEST, old#1 INVALID_REQUEST"},
		{"id and its repeated name", false, deleteRequest(6, "old", "old", "#1"), "old#0 INVALID_REQUEST, old#1 ok, old=0"},
		{"disabled", true, deleteRequest(6, "old", "#9"), "old#0 TOPIC_DELETION_DISABLED, #9 TOPIC_DELETION_DISABLED"},
		{"disabled at v3", true, deleteRequest(3, "old"), "old#0 TOPIC_DELETION_DISABLED"},
		{"disabled at v2", true, deleteRequest(2, "old"), "old#0 INVALID_REQUEST"},
	} {
		image, rules := testImage(t), testRules()
		rules.deleteEnabled = !test.disabled
		records, resp := rules.deleteTopics(image, test.req)
		var got []string
		for _, result := range resp.Topics {
			name := ""
			if result.Topic != nil {
				name = *result.Topic
			}
			got = append(got, fmt.Sprintf("%s#%d %s", name, result.TopicID[0], outcome(result.ErrorCode, result.ErrorMessage)))
		}
		checkDecision(t, test.name, false, got, effects(t, image, records), test.want)
	}
}
