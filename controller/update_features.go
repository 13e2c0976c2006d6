package controller

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// The upgrade types of KIP-778. No downgrade loses anything, so the two are alike.
const (
	upgrade         = 1
	safeDowngrade   = 2
	unsafeDowngrade = 3
)

// UpdateFeatures finalizes all the levels that are asked for, or none.
func (c *Controller) UpdateFeatures(ctx context.Context, req *kmsg.UpdateFeaturesRequest) *kmsg.UpdateFeaturesResponse {
	return administer(ctx, c, req, req.TimeoutMillis, featuresResult)
}

func (c *Controller) updateFeatures(image *metadata.Image, req *kmsg.UpdateFeaturesRequest) ([]metadata.Record, *kmsg.UpdateFeaturesResponse) {
	last := map[string]int{} // of two updates to a feature, the later counts
	for i, update := range req.FeatureUpdates {
		last[update.Feature] = i
	}
	levels := map[string]int16{}
	for i, update := range req.FeatureUpdates {
		if last[update.Feature] != i {
			continue
		}
		if err := c.checkFeatureUpdate(image, update); err != nil {
			return nil, featuresResult(req, err)
		}
		if update.MaxVersionLevel != image.FeatureLevel(update.Feature) {
			levels[update.Feature] = update.MaxVersionLevel
		}
	}
	if req.ValidateOnly || len(levels) == 0 {
		return nil, featuresResult(req, nil)
	}
	return []metadata.Record{{SetFeatureLevels: levels}}, featuresResult(req, nil)
}

// checkFeatureUpdate ignores v0's flag that allows a downgrade, as Kafka does.
func (c *Controller) checkFeatureUpdate(image *metadata.Image, update kmsg.UpdateFeaturesRequestFeatureUpdate) error {
	name, level, kind := update.Feature, update.MaxVersionLevel, update.UpgradeType
	refuse := func(format string, args ...any) error {
		return protocol.Errorf(kerr.InvalidUpdateVersion, "The update failed for all features since the following feature had an error: "+
			"Invalid update version %d for feature %s. %s", level, name, fmt.Sprintf(format, args...))
	}
	feature, served := metadata.LookupFeature(name)
	switch current := image.FeatureLevel(name); {
	case kind != upgrade && kind != safeDowngrade && kind != unsafeDowngrade:
		return refuse("%d is no upgrade type; use 1 to upgrade, or 2 or 3 to downgrade", kind)
	case !served:
		return refuse("Local controller %d does not support this feature.", c.config.NodeID)
	case level < feature.Min || level > feature.Max:
		return refuse("Local controller %d only supports versions %d-%d", c.config.NodeID, feature.Min, feature.Max)
	case level < current && kind == upgrade:
		return refuse("Can't downgrade the version of this feature without setting the upgrade type to either safe or unsafe downgrade.")
	case level > current && kind != upgrade:
		return refuse("Can't downgrade to a newer version.")
	}
	return nil
}

func featuresResult(req *kmsg.UpdateFeaturesRequest, err error) *kmsg.UpdateFeaturesResponse {
	resp := kmsg.NewPtrUpdateFeaturesResponse()
	resp.ErrorCode, resp.ErrorMessage = protocol.Code(err), protocol.Message(err)
	if err != nil {
		return resp
	}
	for _, update := range req.FeatureUpdates {
		result := kmsg.NewUpdateFeaturesResponseResult()
		result.Feature = update.Feature
		resp.Results = append(resp.Results, result)
	}
	return resp
}
