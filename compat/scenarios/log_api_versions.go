package scenarios

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

func apiVersionsScenarios() []Scenario {
	return []Scenario{
		// Produce is listed from v0, though served from v3, or old librdkafka does not compress.
		logScenario("api-versions/every-version", func(s logScript) {
			for version := range logVersions(0, 5) {
				s.DoPart(apiVersionsAt(version), keepServedAPIs)
			}
		}),
		// The answer has v0's layout, and the client tries again on the same connection.
		logScenario("api-versions/a-future-version-is-told-the-range", func(s logScript) {
			s.Do(apiVersionsAt(6))
			s.Do(apiVersionsAt(32767))
			s.DoPart(apiVersionsAt(5), keepServedAPIs)
		}),
		logScenario("api-versions/software-names", func(s logScript) {
			for _, text := range []string{"", "a b", "-a", "a.", "a_b", "A-1.b"} {
				name, version := apiVersionsAt(3), apiVersionsAt(4)
				name.ClientSoftwareName, version.ClientSoftwareVersion = text, text
				s.Note("%q", text)
				s.DoPart(name, keepServedAPIs)
				s.DoPart(version, keepServedAPIs)
			}
		}),
		logScenario("api-versions/cluster-and-node-must-both-match", func(s logScript) {
			for _, cluster := range []*string{nil, new("another"), new(s.ClusterID())} {
				for _, node := range []int32{-1, 9999, s.Home()} {
					req := apiVersionsAt(5)
					req.ClusterID, req.NodeID = cluster, node
					s.DoPart(req, keepServedAPIs)
				}
			}
		}),
		allThatIsAdvertised(),
	}
}

func apiVersionsAt(version int16) *kmsg.ApiVersionsRequest {
	req := kmsg.NewPtrApiVersionsRequest()
	req.Version, req.ClientSoftwareName, req.ClientSoftwareVersion = version, "compat", "1.0"
	return req
}

func allThatIsAdvertised() Scenario {
	return logScenario("api-versions/all-that-is-advertised", func(s logScript) {
		s.DoPart(apiVersionsAt(4), func(response kmsg.Response) {
			resp := response.(*kmsg.ApiVersionsResponse)
			resp.FinalizedFeaturesEpoch = min(resp.FinalizedFeaturesEpoch, 1) // it counts every change to the cluster
		})
	})
}

// CheckReference fails unless the broker advertises just what the recorded Kafka did.
func CheckReference(ctx context.Context, bootstrap string) error {
	return allThatIsAdvertised().Check(ctx, bootstrap, Kafka)
}

// keepServedAPIs leaves what differs on purpose to all-that-is-advertised: other
// APIs, the features, and the lowest version where Ottla serves ZooKeeper-era ones.
func keepServedAPIs(response kmsg.Response) {
	served := map[int16]bool{}
	for api := range protocol.APIs() {
		served[api.Key.Int16()] = true
	}
	resp := response.(*kmsg.ApiVersionsResponse)
	resp.ApiKeys = slices.DeleteFunc(resp.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return !served[api.ApiKey] })
	for i, api := range resp.ApiKeys {
		if own, _ := protocol.Lookup(kmsg.Key(api.ApiKey)); kafkasLowest(own) > own.Min {
			resp.ApiKeys[i].MinVersion = 0
		}
	}
	resp.SupportedFeatures, resp.FinalizedFeatures, resp.FinalizedFeaturesEpoch = nil, nil, -1
}
