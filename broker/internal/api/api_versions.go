package api

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// ApiVersions v0-5. v3 names the client's software (KIP-511), and v5 may name
// the cluster and node that the client believes it has reached.

var softwareName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

func (h *Handler) apiVersions(from conn.Client, req *kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
	resp := req.ResponseKind().(*kmsg.ApiVersionsResponse)
	self, _ := protocol.Lookup(kmsg.ApiVersions)
	switch {
	case !self.Serves(req.Version):
		// Every client can read v0, and retries with a version from this range.
		resp.Version, resp.ErrorCode = 0, kerr.UnsupportedVersion.Code
		resp.ApiKeys = append(resp.ApiKeys, advertised(self))
	case (req.ClusterID == nil) != (req.NodeID == -1),
		req.Version >= 3 && (!softwareName.MatchString(req.ClientSoftwareName) || !softwareName.MatchString(req.ClientSoftwareVersion)):
		resp.ErrorCode = kerr.InvalidRequest.Code
	case req.ClusterID != nil && from.Principal != "" && (*req.ClusterID != h.image().ClusterID || req.NodeID != h.config.NodeID):
		resp.ErrorCode = kerr.RebootstrapRequired.Code
	default:
		for api := range protocol.APIs() {
			resp.ApiKeys = append(resp.ApiKeys, advertised(api))
		}
		describeFeatures(resp, h.image())
	}
	return resp
}

func advertised(api protocol.API) kmsg.ApiVersionsResponseApiKey {
	key := kmsg.NewApiVersionsResponseApiKey()
	key.ApiKey, key.MinVersion, key.MaxVersion = api.Key.Int16(), api.AdvertisedMin(), api.Max
	return key
}

// describeFeatures adds what v3 and up say about features (KIP-584). Clients take
// a change of level only with a higher epoch.
func describeFeatures(resp *kmsg.ApiVersionsResponse, image *metadata.Image) {
	resp.FinalizedFeaturesEpoch = int64(image.Version)
	for _, feature := range metadata.Features() {
		if feature.Min > 0 || resp.Version >= 4 { // older Java clients cannot read a range from 0
			supported := kmsg.NewApiVersionsResponseSupportedFeature()
			supported.Name, supported.MinVersion, supported.MaxVersion = feature.Name, feature.Min, feature.Max
			resp.SupportedFeatures = append(resp.SupportedFeatures, supported)
		}
		if level := image.FeatureLevel(feature.Name); level > 0 {
			finalized := kmsg.NewApiVersionsResponseFinalizedFeature()
			finalized.Name, finalized.MinVersionLevel, finalized.MaxVersionLevel = feature.Name, level, level
			resp.FinalizedFeatures = append(resp.FinalizedFeatures, finalized)
		}
	}
}
