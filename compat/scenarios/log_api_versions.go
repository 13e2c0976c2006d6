package scenarios

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func apiVersionsScenarios() []Scenario {
	return []Scenario{
		// Produce is listed from v0, though served from v3, or old librdkafka does not compress.
		logScenario("api-versions/every-version", func(s logScript) {
			for version := range logVersions(0, 5) {
				s.DoPart(apiVersionsAt(version), keepLogAPIs)
			}
		}),
		// The answer has v0's layout, and the client tries again on the same connection.
		logScenario("api-versions/a-future-version-is-told-the-range", func(s logScript) {
			s.Do(apiVersionsAt(6))
			s.Do(apiVersionsAt(32767))
			s.DoPart(apiVersionsAt(5), keepLogAPIs)
		}),
		logScenario("api-versions/software-names", func(s logScript) {
			for _, text := range []string{"", "a b", "-a", "a.", "a_b", "A-1.b"} {
				name, version := apiVersionsAt(3), apiVersionsAt(4)
				name.ClientSoftwareName, version.ClientSoftwareVersion = text, text
				s.Note("%q", text)
				s.DoPart(name, keepLogAPIs)
				s.DoPart(version, keepLogAPIs)
			}
		}),
		logScenario("api-versions/cluster-and-node-must-both-match", func(s logScript) {
			for _, cluster := range []*string{nil, new("another"), new(s.ClusterID())} {
				for _, node := range []int32{-1, 9999, s.Home()} {
					req := apiVersionsAt(5)
					req.ClusterID, req.NodeID = cluster, node
					s.DoPart(req, keepLogAPIs)
				}
			}
		}),
		logScenario("api-versions/all-that-is-advertised", func(s logScript) {
			s.DoPart(apiVersionsAt(4), func(response kmsg.Response) {
				resp := response.(*kmsg.ApiVersionsResponse)
				resp.FinalizedFeaturesEpoch = min(resp.FinalizedFeaturesEpoch, 1) // it counts every change to the cluster
			})
		}),
	}
}

func apiVersionsAt(version int16) *kmsg.ApiVersionsRequest {
	req := kmsg.NewPtrApiVersionsRequest()
	req.Version, req.ClientSoftwareName, req.ClientSoftwareVersion = version, "compat", "1.0"
	return req
}

// keepLogAPIs leaves the rest, and the features, to all-that-is-advertised.
func keepLogAPIs(response kmsg.Response) {
	kept := []kmsg.Key{
		kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.Metadata, kmsg.ApiVersions,
		kmsg.DeleteRecords, kmsg.InitProducerID, kmsg.OffsetForLeaderEpoch, kmsg.DescribeCluster,
	}
	resp := response.(*kmsg.ApiVersionsResponse)
	resp.ApiKeys = slices.DeleteFunc(resp.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return !slices.Contains(kept, kmsg.Key(api.ApiKey)) })
	resp.SupportedFeatures, resp.FinalizedFeatures, resp.FinalizedFeaturesEpoch = nil, nil, -1
}
