package observe

import (
	"reflect"
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

var mayBeCode = regexp.MustCompile(`(?i)err|code`)

// growAndVisit gives every list two elements, and visits each field that may be an error code.
func growAndVisit(v reflect.Value, path string, visit func(path string, code reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		growAndVisit(v.Elem(), path, visit)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		growAndVisit(v.Index(1), path, visit)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.Type.Kind() == reflect.Int16 && mayBeCode.MatchString(field.Name) {
				visit(path+"."+field.Name, v.Field(i))
			} else if field.IsExported() {
				growAndVisit(v.Field(i), path+"."+field.Name, visit)
			}
		}
	}
}

func TestEveryErrorCodeOfEveryAPIIsFound(t *testing.T) {
	for api := range protocol.APIs() {
		resp, codes := api.Key.Response(), 0
		growAndVisit(reflect.ValueOf(resp).Elem(), api.Key.Name(), func(path string, code reflect.Value) {
			codes++
			if code.SetInt(42); FirstError(resp).Code != 42 {
				t.Errorf("%s is missed", path)
			}
			code.SetInt(0)
		})
		if found := FirstError(resp); codes == 0 || found != (Error{}) {
			t.Errorf("%s has %d codes, and with all at 0 gives %v", api.Key.Name(), codes, found)
		}
	}
}

func TestAnErrorIsAboutWhatSurroundsIt(t *testing.T) {
	resp := &kmsg.OffsetFetchResponse{Groups: []kmsg.OffsetFetchResponseGroup{
		{Group: "fine"},
		{Group: "g", Topics: []kmsg.OffsetFetchResponseGroupTopic{
			{Topic: "fine"},
			{Topic: "t", Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{}, {ErrorCode: 3}, {ErrorCode: 4}}},
		}},
	}}
	if got := FirstError(resp); got.Code != 3 || got.About.Subject != (Subject{Topic, "t"}) {
		t.Errorf("a partition's error gives %v", got)
	}
	resp.Groups[1].ErrorCode = 30
	if got := FirstError(resp); got.Code != 30 || got.About.Subject != (Subject{Group, "g"}) {
		t.Errorf("a group's error gives %v", got)
	}
}

func TestEveryAPIHasItsSubject(t *testing.T) {
	want := map[kmsg.Key]SubjectKind{}
	for kind, keys := range map[SubjectKind][]kmsg.Key{
		Topic: {
			kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.Metadata, kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.DeleteRecords,
			kmsg.OffsetForLeaderEpoch, kmsg.WriteTxnMarkers, kmsg.DescribeConfigs, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs,
			kmsg.DescribeLogDirs, kmsg.CreatePartitions, kmsg.ElectLeaders, kmsg.AlterPartitionAssignments,
			kmsg.ListPartitionReassignments, kmsg.DescribeQuorum, kmsg.DescribeProducers, kmsg.DescribeTopicPartitions,
		},
		Group: {
			kmsg.OffsetCommit, kmsg.OffsetFetch, kmsg.JoinGroup, kmsg.Heartbeat, kmsg.LeaveGroup, kmsg.SyncGroup, kmsg.DescribeGroups,
			kmsg.DeleteGroups, kmsg.OffsetDelete, kmsg.ConsumerGroupHeartbeat, kmsg.ConsumerGroupDescribe, kmsg.ShareGroupHeartbeat,
			kmsg.ShareGroupDescribe, kmsg.ShareFetch, kmsg.ShareAcknowledge, kmsg.InitializeShareGroupState, kmsg.ReadShareGroupState,
			kmsg.WriteShareGroupState, kmsg.DeleteShareGroupState, kmsg.ReadShareGroupStateSummary, kmsg.DescribeShareGroupOffsets,
			kmsg.AlterShareGroupOffsets, kmsg.DeleteShareGroupOffsets,
		},
		TransactionalID: {
			kmsg.FindCoordinator, kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.EndTxn,
			kmsg.TxnOffsetCommit, kmsg.DescribeTransactions,
		},
		NoSubject: {
			kmsg.ListGroups, kmsg.SASLHandshake, kmsg.SASLAuthenticate, kmsg.ApiVersions, kmsg.DescribeACLs, kmsg.CreateACLs,
			kmsg.DeleteACLs, kmsg.DescribeClientQuotas, kmsg.AlterClientQuotas, kmsg.DescribeUserSCRAMCredentials,
			kmsg.AlterUserSCRAMCredentials, kmsg.UpdateFeatures, kmsg.DescribeCluster, kmsg.UnregisterBroker,
			kmsg.ListTransactions, kmsg.ListConfigResources,
		},
	} {
		for _, key := range keys {
			want[key] = kind
		}
	}
	for api := range protocol.APIs() {
		req := wire.Filled(api.Key, api.Max, 1)
		if resources := reflect.ValueOf(req).Elem().FieldByName("Resources"); resources.IsValid() {
			resources.Index(0).FieldByName("ResourceType").SetInt(int64(kmsg.ConfigResourceTypeTopic))
		}
		kind, listed := want[api.Key]
		if got := mentionedBy(req); !listed || got.Kind != kind || (got.Name == "t") != (kind != NoSubject) {
			t.Errorf("%s is about %v; want the kind %q (listed: %v)", api.Key.Name(), got, kind, listed)
		}
		if got := mentionedBy(api.Key.Request()); got != (Mention{}) {
			t.Errorf("an empty %s is about %v", api.Key.Name(), got)
		}
	}
}
