package session

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A response is rendered by its fields, without those at their default. Only
// what must differ between brokers is replaced or left out: ids, addresses,
// clock times, wording, the order of lists that Kafka keeps in hash tables, and
// topics and groups that belong to someone else.

// wording names the fields that hold a broker's own prose.
var wording = []string{"ErrorMessage", "AcknowledgeErrorMessage", "Documentation"}

// unordered names the elements of the lists that Kafka takes from hash tables, or
// shuffles. Every other list keeps its order.
var unordered = []string{
	"ProduceResponseTopic", "ProduceResponseTopicPartition", "ListOffsetsResponseTopic", "ListOffsetsResponseTopicPartition",
	"DeleteRecordsResponseTopic", "DeleteRecordsResponseTopicPartition",
	"MetadataResponseBroker", "MetadataResponseTopic", "MetadataResponseTopicPartition", "DescribeClusterResponseBroker",
	"ApiVersionsResponseSupportedFeature", "ApiVersionsResponseFinalizedFeature",
	"CreatePartitionsResponseTopic", "DeleteTopicsResponseTopic", "CreateTopicsResponseTopicConfig", "DescribeConfigsResponseResourceConfig",
	"JoinGroupResponseMember", "DescribeGroupsResponseGroupMember", "ListGroupsResponseGroup",
	"AddPartitionsToTxnResponseTopic", "AddPartitionsToTxnResponseTopicPartition", "AddPartitionsToTxnResponseTransaction",
	"AddPartitionsToTxnResponseTransactionTopic", "AddPartitionsToTxnResponseTransactionTopicPartition",
	"WriteTxnMarkersResponseMarker", "WriteTxnMarkersResponseMarkerTopic", "WriteTxnMarkersResponseMarkerTopicPartition",
	"DescribeProducersResponseTopicPartitionActiveProducer", "DescribeTransactionsResponseTransactionStateTopic",
	"ListTransactionsResponseTransactionState",
	"DescribeACLsResponseResource", "DescribeACLsResponseResourceACL", "DeleteACLsResponseResultMatchingACL",
	"DescribeUserSCRAMCredentialsResponseResult", "DescribeUserSCRAMCredentialsResponseResultCredentialInfo", "AlterUserSCRAMCredentialsResponseResult",
	"DescribeClientQuotasResponseEntry", "DescribeClientQuotasResponseEntryEntity", "DescribeClientQuotasResponseEntryValue",
	"AlterClientQuotasResponseEntry", "AlterClientQuotasResponseEntryEntity",
	"ConsumerGroupHeartbeatResponseAssignmentTopic", "ConsumerGroupDescribeResponseGroupMember", "AssignmentTopicPartition",
	"ShareGroupHeartbeatResponseAssignmentTopicPartition", "ShareGroupDescribeResponseGroupMember", "ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition",
	"ShareFetchResponseTopic", "ShareFetchResponseTopicPartition", "ShareAcknowledgeResponseTopic", "ShareAcknowledgeResponseTopicPartition",
	"DescribeShareGroupOffsetsResponseGroupTopic", "DescribeShareGroupOffsetsResponseGroupTopicPartition",
	"AlterShareGroupOffsetsResponseTopic", "AlterShareGroupOffsetsResponseTopicPartition", "DeleteShareGroupOffsetsResponseTopic",
	"InitializeShareGroupStateResponseTopic", "InitializeShareGroupStateResponseTopicPartition",
	"ReadShareGroupStateResponseTopic", "ReadShareGroupStateResponseTopicPartition",
	"WriteShareGroupStateResponseTopic", "WriteShareGroupStateResponseTopicPartition",
	"DeleteShareGroupStateResponseTopic", "DeleteShareGroupStateResponseTopicPartition",
	"ReadShareGroupStateSummaryResponseTopic", "ReadShareGroupStateSummaryResponseTopicPartition",
}

// unorderedFields names the lists of plain values that are sets.
var unorderedFields = []string{"SupportedMechanisms", "SubscribedTopics", "SubscribedTopicNames"}

// nodeFields hold broker ids.
var nodeFields = []string{"NodeID", "ControllerID", "Leader", "LeaderID", "Replicas", "ISR", "OfflineReplicas"}

func (s *Session) render(req kmsg.Request, resp kmsg.Response) string {
	if fetch, ok := req.(*kmsg.OffsetFetchRequest); ok {
		s.sortAllOffsets(fetch, resp.(*kmsg.OffsetFetchResponse))
	}
	if described, ok := resp.(*kmsg.DescribeTransactionsResponse); ok {
		for _, state := range described.TransactionStates {
			for _, t := range state.Topics {
				slices.Sort(t.Partitions)
			}
		}
	}
	return s.renderStruct(reflect.ValueOf(resp).Elem())
}

// sortAllOffsets sorts the answer to a request for all of a group's offsets, which
// comes from hash tables. Offsets that are asked for by name keep their order.
func (s *Session) sortAllOffsets(req *kmsg.OffsetFetchRequest, resp *kmsg.OffsetFetchResponse) {
	if req.Topics == nil {
		slices.SortFunc(resp.Topics, func(a, b kmsg.OffsetFetchResponseTopic) int { return cmp.Compare(a.Topic, b.Topic) })
		for _, t := range resp.Topics {
			slices.SortFunc(t.Partitions, func(a, b kmsg.OffsetFetchResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
		}
	}
	for _, g := range resp.Groups {
		if !slices.ContainsFunc(req.Groups, func(asked kmsg.OffsetFetchRequestGroup) bool { return asked.Group == g.Group && asked.Topics == nil }) {
			continue
		}
		slices.SortFunc(g.Topics, func(a, b kmsg.OffsetFetchResponseGroupTopic) int {
			return cmp.Compare(a.Topic+s.renderID(a.TopicID), b.Topic+s.renderID(b.TopicID))
		})
		for _, t := range g.Topics {
			slices.SortFunc(t.Partitions, func(a, b kmsg.OffsetFetchResponseGroupTopicPartition) int {
				return cmp.Compare(a.Partition, b.Partition)
			})
		}
	}
}

func (s *Session) renderStruct(v reflect.Value) string {
	if strings.Contains(v.Type().Name(), "AssignmentTopic") { // whose partitions are a set
		slices.Sort(v.FieldByName("Partitions").Interface().([]int32))
	}
	defaults := reflect.New(v.Type())
	defaults.MethodByName("Default").Call(nil)
	var fields []string
	for i := range v.NumField() {
		name, field := v.Type().Field(i).Name, v.Field(i)
		switch {
		case name == "Version" || slices.Contains(wording, name) || name == "Port" && s.addressName(v) != "":
		case name == "Host" && s.addressName(v) != "":
			fields = append(fields, s.addressName(v))
		case name == "ResourceName" && s.isBrokerResource(v):
			fields = append(fields, name+":<broker>")
		case name == "UnknownTags":
			if tags := field.Interface().(kmsg.Tags); tags.Len() > 0 {
				fields = append(fields, fmt.Sprintf("UnknownTags:%d", tags.Len()))
			}
		case name == "RecordBatches" || name == "Records" && field.Type() == reflect.TypeFor[[]byte]():
			fields = append(fields, "Records:"+s.renderRecords(field.Bytes()))
		case alwaysShown(name) || !reflect.DeepEqual(field.Interface(), defaults.Elem().Field(i).Interface()):
			if text := s.renderField(name, field); text != "" {
				fields = append(fields, name+":"+text)
			}
		}
	}
	return "{" + strings.Join(fields, " ") + "}"
}

// alwaysShown is true of fields whose 0 is news to a reader, or is a broker's id.
func alwaysShown(name string) bool {
	return slices.Contains([]string{"Partition", "BaseOffset", "HighWatermark", "LowWatermark", "NodeID", "Leader", "CoordinatorEpoch"}, name)
}

// addressName is empty unless v holds a broker with an address of its own.
func (s *Session) addressName(v reflect.Value) string {
	id, host, port := v.FieldByName("NodeID"), v.FieldByName("Host"), v.FieldByName("Port")
	if !id.IsValid() || !host.IsValid() || !port.IsValid() {
		return ""
	}
	switch address := net.JoinHostPort(host.String(), strconv.Itoa(int(port.Int()))); {
	case address == s.brokers[int32(id.Int())]:
		return "<its address>"
	case s.listeners[address] != "":
		return "<its address for " + s.listeners[address] + ">"
	}
	return ""
}

func (s *Session) isBrokerResource(v reflect.Value) bool {
	kind := kmsg.ConfigResourceType(v.FieldByName("ResourceType").Int())
	return (kind == kmsg.ConfigResourceTypeBroker || kind == kmsg.ConfigResourceTypeBrokerLogger) &&
		slices.ContainsFunc(s.Nodes(), func(id int32) bool { return strconv.Itoa(int(id)) == v.FieldByName("ResourceName").String() })
}

func (s *Session) renderField(name string, v reflect.Value) string {
	switch value := v.Interface().(type) {
	case string:
		if name == "ClientHost" && net.ParseIP(strings.TrimPrefix(value, "/")) != nil {
			return strings.TrimRight(value, "0123456789abcdef.:") + "<address>"
		}
		return brief(s.normalise(value))
	case []byte:
		return brief(s.normalise(string(value)))
	case [16]byte:
		return s.renderID(value)
	}
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return "null"
	case v.Kind() == reflect.Pointer:
		return s.renderField(name, v.Elem())
	case v.Kind() == reflect.Struct:
		return s.renderStruct(v)
	case v.Kind() == reflect.Slice:
		return s.renderList(name, v)
	case v.CanInt():
		return s.renderNumber(name, v.Int())
	}
	return fmt.Sprint(v.Interface())
}

// renderID shows an id that a script made up, which ends in zeros, as it is.
func (s *Session) renderID(id [16]byte) string {
	if [8]byte(id[8:]) == [8]byte{} {
		return fmt.Sprintf("%x", id[:8])
	}
	return s.names.of("id", id)
}

func (s *Session) renderNumber(name string, n int64) string {
	_, isBroker := s.brokers[int32(n)]
	switch {
	case strings.HasSuffix(name, "ErrorCode") && n != 0:
		return kerr.TypedErrorForCode(int16(n)).Message
	case slices.Contains(nodeFields, name) && isBroker:
		return "<broker>"
	case name == "SessionID" && n != 0:
		return s.names.of("session", int32(n))
	case name == "ProducerID" && n >= 0:
		return s.names.of("producer", n)
	case name == "CoordinatorEpoch" && n >= 0 && n < MadeUpEpoch:
		return "<epoch>"
	case strings.Contains(name, "Time") && time.Since(time.UnixMilli(n)).Abs() < 10*time.Minute:
		return "<now>"
	}
	return strconv.FormatInt(n, 10)
}

// renderList gives nothing for a list that holds only what is someone else's.
func (s *Session) renderList(name string, v reflect.Value) string {
	var items []string
	for i := range v.Len() {
		if !s.isForeign(v.Index(i).Interface()) {
			items = append(items, s.renderField(name, v.Index(i)))
		}
	}
	if len(items) == 0 && v.Len() > 0 {
		return ""
	}
	if slices.Contains(unordered, v.Type().Elem().Name()) || slices.Contains(unorderedFields, name) {
		slices.Sort(items)
	}
	if name == "Brokers" && len(items) == len(s.brokers) { // the same entry for each broker of the cluster
		items = slices.Compact(items)
	}
	return "[" + strings.Join(items, " ") + "]"
}

// isForeign picks out what a listing of everything shows beside the session's own.
func (s *Session) isForeign(item any) bool {
	switch item := item.(type) {
	case kmsg.MetadataResponseTopic:
		return item.ErrorCode == 0 && item.Topic != nil && !strings.HasPrefix(*item.Topic, s.prefix)
	case kmsg.ListGroupsResponseGroup:
		return !strings.HasPrefix(item.Group, s.prefix)
	case kmsg.ListTransactionsResponseTransactionState:
		return !s.Owns(item.TransactionalID)
	case kmsg.DescribeUserSCRAMCredentialsResponseResult:
		return item.ErrorCode == 0 && !s.Owns(item.User)
	case kmsg.DescribeClientQuotasResponseEntry:
		return slices.ContainsFunc(item.Entity, func(e kmsg.DescribeClientQuotasResponseEntryEntity) bool {
			return e.Type != "ip" && e.Name != nil && !s.Owns(*e.Name)
		})
	}
	return false
}

// brief quotes text, and sums up the end of a long one.
func brief(text string) string {
	const most = 80
	if len(text) <= most {
		return strconv.Quote(text)
	}
	return fmt.Sprintf("%q...(%d bytes, CRC %08x)", text[:most/4], len(text), crc32.ChecksumIEEE([]byte(text)))
}
