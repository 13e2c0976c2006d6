package controls

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
)

// A failed request's response mirrors it: it has an entry for each topic, partition,
// group or resource that was named, and the error is in the innermost entries. Some APIs
// also have a place for an error of the whole request or group. Clients look there for all
// errors but those of a partition.

const injected = "A test control has failed this request."

var (
	// sources are the request's lists that a response's list answers, where their names differ.
	sources = map[string][]string{
		"Topics": {"TopicNames"}, "Groups": {"GroupIDs"}, "Coordinators": {"CoordinatorKeys"},
		"TransactionStates": {"TransactionalIDs"}, "Results": {"Creations", "Filters", "Users", "Deletions", "Upsertions"},
	}
	// keys are the fields that say what an entry is about.
	keys = []string{
		"Partition", "Topic", "Group", "GroupID", "Key", "User", "TransactionalID",
		"TopicID", "ProducerID", "ResourceType", "ResourceName",
	}
	// unknowns are -1 beside an error, whatever kmsg's default.
	unknowns = []string{
		"BaseOffset", "HighWatermark", "LowWatermark", "Offset", "EndOffset", "StartOffset",
		"NodeID", "Port", "ProducerID", "ProducerEpoch",
	}
	partitionErrors = []*kerr.Error{
		kerr.OffsetOutOfRange, kerr.CorruptMessage, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID,
		kerr.LeaderNotAvailable, kerr.NotLeaderForPartition, kerr.ReplicaNotAvailable, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch,
		kerr.KafkaStorageError, kerr.TopicAuthorizationFailed, kerr.UnstableOffsetCommit, kerr.GroupSubscribedToTopic, kerr.InvalidRecordState,
	}
	fetchSessionErrors = []*kerr.Error{kerr.FetchSessionIDNotFound, kerr.InvalidFetchSessionEpoch, kerr.FetchSessionTopicIDError}
)

// failure reports false for a request whose response has no place for the error.
func failure(req kmsg.Request, cause *kerr.Error) (broker.Verdict, bool) {
	m := mirror{cause: cause}
	verdict := broker.Verdict{Refuse: true, Response: req.ResponseKind()}
	switch req := req.(type) {
	case *kmsg.MetadataRequest:
		return metadataFailure(req, cause)
	case *kmsg.ProduceRequest:
		if req.Acks == 0 { // closing is all that Kafka can do, too
			return broker.Verdict{Refuse: true, HangUp: true}, true
		}
	case *kmsg.SASLHandshakeRequest, *kmsg.SASLAuthenticateRequest:
		verdict.HangUp = true
	case *kmsg.FetchRequest:
		m.shallow = req.Version >= 7 && slices.Contains(fetchSessionErrors, cause)
	case *kmsg.OffsetFetchRequest:
		m.shallow = req.Version >= 2 && !slices.Contains(partitionErrors, cause)
	case *kmsg.ShareFetchRequest, *kmsg.ShareAcknowledgeRequest, *kmsg.OffsetDeleteRequest,
		*kmsg.DescribeShareGroupOffsetsRequest, *kmsg.AlterShareGroupOffsetsRequest, *kmsg.DeleteShareGroupOffsetsRequest:
		m.shallow = !slices.Contains(partitionErrors, cause)
	case *kmsg.LeaveGroupRequest, *kmsg.ListPartitionReassignmentsRequest:
		m.shallow = true
	case *kmsg.AlterPartitionAssignmentsRequest, *kmsg.ElectLeadersRequest, *kmsg.DescribeQuorumRequest, *kmsg.DescribeUserSCRAMCredentialsRequest:
		m.everywhere = true
	case *kmsg.DescribeLogDirsRequest:
		if resp := verdict.Response.(*kmsg.DescribeLogDirsResponse); req.Version < 3 {
			resp.Dirs = append(resp.Dirs, kmsg.NewDescribeLogDirsResponseDir())
			resp.Dirs[0].ErrorCode = cause.Code
		}
	}
	placed := m.fill(reflect.ValueOf(verdict.Response).Elem(), reflect.ValueOf(req).Elem(), true)
	if req, ok := req.(*kmsg.AlterClientQuotasRequest); ok {
		copyEntities(verdict.Response.(*kmsg.AlterClientQuotasResponse), req)
	}
	return verdict, placed
}

type mirror struct {
	cause *kerr.Error
	// shallow leaves out the topics and members, and everywhere has the error around them too.
	shallow, everywhere bool
}

// fill makes a response, or one of its entries, answer what was asked.
func (m mirror) fill(entry, asked reflect.Value, isTop bool) (placed bool) {
	for field, value := range entry.Fields() {
		switch {
		case slices.Contains(unknowns, field.Name):
			value.SetInt(-1)
		case field.Type == reflect.TypeFor[[]byte]():
			value.SetBytes([]byte{})
		case asked.Kind() == reflect.Struct && isListOfParts(field.Type) && (!m.shallow || field.Name == "Groups"):
			for _, source := range append([]string{field.Name}, sources[field.Name]...) {
				placed = m.fillList(value, asked.FieldByName(source)) || placed
			}
		}
	}
	if !isTop {
		copyKeys(entry, asked)
	}
	code := entry.FieldByName("ErrorCode")
	if !code.IsValid() || placed && !m.everywhere {
		return placed
	}
	code.SetInt(int64(m.cause.Code))
	if message := entry.FieldByName("ErrorMessage"); message.IsValid() {
		setText(message, injected)
	}
	if acknowledged := entry.FieldByName("AcknowledgeErrorCode"); acknowledged.IsValid() && asked.FieldByName("AcknowledgementBatches").Len() > 0 {
		acknowledged.SetInt(int64(m.cause.Code))
	}
	return true
}

func (m mirror) fillList(list, asked reflect.Value) (placed bool) {
	if !asked.IsValid() {
		return false
	}
	for _, item := range asked.Seq2() {
		entry := reflect.New(list.Type().Elem())
		entry.Interface().(interface{ Default() }).Default()
		placed = m.fill(entry.Elem(), item, false) || placed
		list.Set(reflect.Append(list, entry.Elem()))
	}
	return placed
}

// copyKeys gives a bare name or index to the entry's first key.
func copyKeys(entry, asked reflect.Value) {
	for _, key := range keys {
		to, from := entry.FieldByName(key), asked
		if asked.Kind() == reflect.Struct {
			if from = asked.FieldByName(key); key == "User" {
				from = asked.FieldByName("Name")
			}
		}
		switch {
		case !to.IsValid() || !from.IsValid():
			continue
		case from.Kind() == reflect.String:
			setText(to, from.String())
		case from.Type() == to.Type():
			to.Set(from)
		}
		if asked.Kind() != reflect.Struct {
			return
		}
	}
}

func setText(field reflect.Value, text string) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.ValueOf(&text))
	} else {
		field.SetString(text)
	}
}

func copyEntities(resp *kmsg.AlterClientQuotasResponse, req *kmsg.AlterClientQuotasRequest) {
	for i, entry := range req.Entries {
		for j, entity := range entry.Entity {
			resp.Entries[i].Entity[j].Type, resp.Entries[i].Entity[j].Name = entity.Type, entity.Name
		}
	}
}

// metadataFailure keeps the brokers of the true answer, without which clients would ignore it.
func metadataFailure(req *kmsg.MetadataRequest, cause *kerr.Error) (broker.Verdict, bool) {
	whole := req.Version >= 13 && cause == kerr.RebootstrapRequired
	if !whole && req.Version > 0 && req.Topics != nil && len(req.Topics) == 0 {
		return broker.Verdict{}, false
	}
	req.AllowAutoTopicCreation = false
	return broker.Verdict{Amend: func(response kmsg.Response) {
		resp := response.(*kmsg.MetadataResponse)
		if whole {
			resp.ErrorCode = cause.Code
		}
		for i := range resp.Topics {
			resp.Topics[i].ErrorCode, resp.Topics[i].Partitions = cause.Code, nil
		}
	}}, true
}
