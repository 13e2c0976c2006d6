package kafkacli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func versionsTool() tool {
	return tool{name: "broker-api-versions", summary: "Print the API versions that each broker serves", run: runVersions, flags: withConnection()}
}

func runVersions(c *call) error {
	if err := c.connect(); err != nil {
		return err
	}
	brokers, err := c.brokers(c.ctx)
	slices.SortFunc(brokers, func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	for _, b := range brokers {
		c.printf("%s:%d (id: %d rack: %s isFenced: false) -> ", b.Host, b.Port, b.NodeID, nullable(b.Rack))
		req := kmsg.NewPtrApiVersionsRequest()
		req.ClientSoftwareName, req.ClientSoftwareVersion = "ottla", kafkaVersion
		resp, err := req.RequestWith(c.ctx, c.client.Broker(int(b.NodeID)))
		if err == nil {
			err = refusal(resp.ErrorCode, nil)
		}
		if err != nil {
			c.printf("ERROR: %v\n", err)
		} else {
			c.printf("(\n\t%s\n)\n", strings.Join(describeVersions(resp.ApiKeys), ",\n\t"))
		}
	}
	return err
}

// brokerAPI says whether Kafka's brokers serve an API, and not only its controllers.
func brokerAPI(key int16) bool {
	return !slices.Contains([]int16{4, 5, 6, 7, 52, 53, 54, 56, 58, 59, 62, 63, 67, 70, 73, 82}, key)
}

func describeVersions(served []kmsg.ApiVersionsResponseApiKey) []string {
	known, lines, spelling := kversion.V4_4_0(), map[int16]string{}, strings.NewReplacer("SASL", "Sasl", "ACL", "Acl", "SCRAM", "Scram", "ID", "Id",
		"AlterPartitionAssignments", "AlterPartitionReassignments")
	name := func(key int16) string { return fmt.Sprintf("%s(%d)", spelling.Replace(kmsg.NameForKey(key)), key) }
	known.EachMaxKeyVersion(func(key, _ int16) {
		if brokerAPI(key) {
			lines[key] = name(key) + ": UNSUPPORTED"
		}
	})
	for _, api := range served {
		versions := strconv.Itoa(int(api.MinVersion))
		if api.MaxVersion != api.MinVersion {
			versions += fmt.Sprintf(" to %d", api.MaxVersion)
		}
		switch newest, found := known.LookupMaxKeyVersion(api.ApiKey); {
		case !found:
			lines[api.ApiKey] = fmt.Sprintf("UNKNOWN(%d): %s", api.ApiKey, versions)
		case newest < api.MinVersion:
			lines[api.ApiKey] = fmt.Sprintf("%s: %s [unusable: node too new]", name(api.ApiKey), versions)
		default:
			lines[api.ApiKey] = fmt.Sprintf("%s: %s [usable: %d]", name(api.ApiKey), versions, min(newest, api.MaxVersion))
		}
	}
	var ordered []string
	for _, key := range sortedKeys(lines) {
		ordered = append(ordered, lines[key])
	}
	return ordered
}
