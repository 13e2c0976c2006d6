package controls

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

// alike ignores case and underscores, in which libraries differ.
func alike(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

// apiName is Kafka's, where kmsg has one of its own.
func apiName(key kmsg.Key) string {
	return strings.NewReplacer("ID", "Id", "ACL", "Acl", "SASL", "Sasl", "SCRAM", "Scram", "PartitionAssignments", "PartitionReassignments").Replace(key.Name())
}

func findAPI(name string) (protocol.API, error) {
	for api := range protocol.APIs() {
		if alike(name, apiName(api.Key)) || alike(name, api.Key.Name()) {
			return api, nil
		}
	}
	return protocol.API{}, refuse(http.StatusBadRequest, "api %.100q is none that the broker serves; give Kafka's name, such as Produce, Fetch or OffsetCommit", name)
}

func errorName(e *kerr.Error) ErrorName {
	if e.Code == kerr.NotLeaderForPartition.Code {
		return "NOT_LEADER_OR_FOLLOWER"
	}
	return ErrorName(e.Message)
}

func findError(name ErrorName) (*kerr.Error, error) {
	const beyondLastCode = 512
	for code := int16(-1); code < beyondLastCode; code++ {
		e := kerr.TypedErrorForCode(code)
		if e != nil && e.Code == code && (string(name) == strconv.Itoa(int(code)) || alike(string(name), e.Message) || alike(string(name), string(errorName(e)))) {
			return e, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "error %.100q is none of Kafka's; give a name, such as NOT_LEADER_OR_FOLLOWER, or its code", name)
}
