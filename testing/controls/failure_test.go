package controls

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

// received is the failure of a request as it comes off the wire.
func received(t *testing.T, key kmsg.Key, version int16, cause *kerr.Error) kmsg.Response {
	req := key.Request()
	req.SetVersion(version)
	must(0, req.ReadFrom(wire.Filled(key, version, 1).AppendTo(nil)))
	verdict, fits := failure(req, cause)
	if !fits {
		t.Fatalf("%s v%d has no place for an error", key.Name(), version)
	}
	resp := req.ResponseKind()
	must(0, resp.ReadFrom(verdict.Response.AppendTo(nil)))
	return resp
}

// places lists where a response has that code.
func places(part reflect.Value, path string, code int16) (found []string) {
	for field, value := range part.Fields() {
		if field.Name == "ErrorCode" && value.Int() == int64(code) {
			found = append(found, path+".")
		} else if isListOfParts(field.Type) {
			for _, entry := range value.Seq2() {
				found = append(found, places(entry, path+"."+field.Name, code)...)
			}
		}
	}
	return found
}

func TestEveryVersionOfEveryAPICarriesTheError(t *testing.T) {
	for api := range protocol.APIs() {
		if found, err := findAPI(apiName(api.Key)); err != nil || found.Key != api.Key {
			t.Errorf("%s is not found by its name", apiName(api.Key))
		}
		for version := api.Min; version <= api.Max && api.Key != kmsg.Metadata; version++ {
			for _, cause := range []*kerr.Error{kerr.NotLeaderForPartition, kerr.NotCoordinator, kerr.FetchSessionIDNotFound} {
				if resp := received(t, api.Key, version, cause); places(reflect.ValueOf(resp).Elem(), "", cause.Code) == nil {
					t.Errorf("%s v%d has lost %s: %+v", api.Key.Name(), version, cause.Message, resp)
				}
			}
		}
	}
}

func TestAnErrorIsWhereClientsLookForIt(t *testing.T) {
	for _, c := range []struct {
		key     kmsg.Key
		version int16
		cause   *kerr.Error
		want    string
		names   string // a topic or group that the response must echo
	}{
		{kmsg.Produce, 12, kerr.NotEnoughReplicas, "[.Topics.Partitions.]", "topic"},
		{kmsg.Fetch, 12, kerr.OffsetOutOfRange, "[.Topics.Partitions.]", "topic"},
		{kmsg.Fetch, 12, kerr.InvalidFetchSessionEpoch, "[.]", ""},
		{kmsg.OffsetFetch, 1, kerr.NotCoordinator, "[.Topics.Partitions.]", "topic"},
		{kmsg.OffsetFetch, 7, kerr.NotCoordinator, "[.]", ""},
		{kmsg.OffsetFetch, 9, kerr.NotCoordinator, "[.Groups.]", "group"},
		{kmsg.OffsetFetch, 9, kerr.UnstableOffsetCommit, "[.Groups.Topics.Partitions.]", "topic"},
		{kmsg.FindCoordinator, 3, kerr.CoordinatorNotAvailable, "[.]", ""},
		{kmsg.FindCoordinator, 4, kerr.CoordinatorNotAvailable, "[.Coordinators.]", ""},
		{kmsg.LeaveGroup, 5, kerr.NotCoordinator, "[.]", ""},
		{kmsg.DescribeGroups, 6, kerr.NotCoordinator, "[.Groups.]", "group"},
		{kmsg.ShareGroupDescribe, 1, kerr.NotCoordinator, "[.Groups.]", "group"},
		{kmsg.DeleteTopics, 5, kerr.NotController, "[.Topics.]", "topic"},
		{kmsg.AddPartitionsToTxn, 3, kerr.ConcurrentTransactions, "[.Topics.Partitions.]", "topic"},
		{kmsg.ShareFetch, 2, kerr.ShareSessionNotFound, "[.]", ""},
		{kmsg.ShareAcknowledge, 2, kerr.InvalidRecordState, "[.Topics.Partitions.]", ""},
		{kmsg.ElectLeaders, 2, kerr.NotController, "[. .Topics.Partitions.]", "topic"},
	} {
		resp := reflect.ValueOf(received(t, c.key, c.version, c.cause)).Elem()
		if got := fmt.Sprint(places(resp, "", c.cause.Code)); got != c.want {
			t.Errorf("%s v%d has %s at %s, and not %s", c.key.Name(), c.version, c.cause.Message, got, c.want)
		}
		if s, ok := map[string]subject{"topic": topics, "group": groups}[c.names]; ok && !s.isIn(resp, "t", new(metadata.Image)) {
			t.Errorf("%s v%d does not name the %s: %+v", c.key.Name(), c.version, c.names, resp)
		}
	}
}

func TestAMetadataErrorKeepsTheBrokersAndCreatesNothing(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		seed := r.client().SeedBrokers()[0]
		added := must(r.AddRule(Rule{API: "Metadata", Action: Fail, Error: "LEADER_NOT_AVAILABLE"}))
		req := kmsg.NewPtrMetadataRequest()
		req.Topics, req.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{}, true
		if must(req.RequestWith(t.Context(), seed)); added.Rule().Fired > 0 {
			t.Error("the rule was spent on a request with no place for its error")
		}
		req.Topics = []kmsg.MetadataRequestTopic{{Topic: new("t")}, {Topic: new("new")}}
		resp := must(req.RequestWith(t.Context(), seed))
		if got := places(reflect.ValueOf(resp).Elem(), "", kerr.LeaderNotAvailable.Code); !slices.Equal(got, []string{".Topics.", ".Topics."}) ||
			len(resp.Brokers) != 1 || r.Brokers()[0].Image().Topic("new") != nil {
			t.Errorf("the response is %+v", resp)
		}
	})
}
