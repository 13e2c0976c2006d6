package scenarios

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	op "github.com/ottla/ottla/compat/generate"
)

const transactionVersion = "transaction.version"

// The upgrade types of UpdateFeatures.
const (
	upgrade int8 = iota + 1
	safeDowngrade
	unsafeDowngrade
)

// featureScenarios each leave the features as they found them.
func featureScenarios() []Scenario {
	refused := func(v int16, updates ...featureUpdate) op.Op { return updateFeatures{v: v, updates: updates} }
	return []Scenario{
		scripted("api-versions/features", showTransactionVersion(3), showTransactionVersion(4), showTransactionVersion(5)),
		reachingOut("update-features/down-and-up-again",
			updateFeatures{v: 1, updates: []featureUpdate{{transactionVersion, 0, safeDowngrade}}, validate: true}, showTransactionVersion(4),
			updateFeatures{v: 1, updates: []featureUpdate{{transactionVersion, 1, safeDowngrade}}}, showTransactionVersion(4),
			updateFeatures{v: 2, updates: []featureUpdate{{transactionVersion, 0, unsafeDowngrade}}}, showTransactionVersion(4),
			refused(2, featureUpdate{transactionVersion, 1, safeDowngrade}),
			updateFeatures{v: 0, updates: []featureUpdate{{transactionVersion, 1, upgrade}}}, showTransactionVersion(4),
			updateFeatures{v: 2, updates: []featureUpdate{{transactionVersion, 2, upgrade}}}, showTransactionVersion(4)),
		reachingOut("update-features/bad-updates-change-nothing", stepsAt(0, 2, func(v int16) steps {
			return steps{
				refused(v, featureUpdate{transactionVersion, 3, upgrade}),
				refused(v, featureUpdate{transactionVersion, -1, safeDowngrade}),
				refused(v, featureUpdate{transactionVersion, 1, upgrade}),
				refused(v, featureUpdate{"nothing", 0, safeDowngrade}),
				refused(v, featureUpdate{transactionVersion, 1, safeDowngrade}, featureUpdate{"nothing", 1, upgrade}),
			}
		}),
			refused(0, featureUpdate{transactionVersion, 1, safeDowngrade}),
			refused(1, featureUpdate{transactionVersion, 2, 0}),
			refused(2, featureUpdate{transactionVersion, 2, 4}),
			showTransactionVersion(4)),
		reachingOut("update-features/no-change", stepsAt(0, 2, func(v int16) steps {
			return steps{
				updateFeatures{v: v},
				updateFeatures{v: v, updates: []featureUpdate{{transactionVersion, 2, safeDowngrade}, {"eligible.leader.replicas.version", 1, upgrade}}},
			}
		})),
		reachingOut("update-features/not-served",
			updateFeatures{v: 2, updates: []featureUpdate{{"eligible.leader.replicas.version", 0, safeDowngrade}}, validate: true},
			updateFeatures{v: 2, updates: []featureUpdate{{"streams.version", 0, safeDowngrade}}, validate: true},
			updateFeatures{v: 2, updates: []featureUpdate{{"share.version", 2, upgrade}}, validate: true}),
		reachingOut("update-features/group-protocols", showFeature{4, "group.version"},
			updateFeatures{v: 2, updates: []featureUpdate{{"group.version", 0, safeDowngrade}, {"share.version", 0, safeDowngrade}}, validate: true},
			updateFeatures{v: 2, updates: []featureUpdate{{"share.version", 1, safeDowngrade}}, validate: true},
			refused(2, featureUpdate{"group.version", 2, upgrade}), refused(2, featureUpdate{"share.version", 3, upgrade})),
	}
}

type featureUpdate struct {
	name  string
	level int16
	kind  int8
}

type updateFeatures struct {
	v        int16
	updates  []featureUpdate
	validate bool
}

func (u updateFeatures) Run(s *op.State) {
	req := kmsg.NewPtrUpdateFeaturesRequest()
	req.Version, req.ValidateOnly = u.v, u.validate
	for _, update := range u.updates {
		f := kmsg.NewUpdateFeaturesRequestFeatureUpdate()
		f.Feature, f.MaxVersionLevel, f.UpgradeType, f.AllowDowngrade = update.name, update.level, update.kind, update.kind != upgrade
		req.FeatureUpdates = append(req.FeatureUpdates, f)
	}
	s.Do(req)
	s.AwaitMetadata()
}

func showTransactionVersion(v int16) op.Op { return showFeature{v, transactionVersion} }

// showFeature records what that version of ApiVersions says of the feature.
type showFeature struct {
	v    int16
	name string
}

func (show showFeature) Run(s *op.State) {
	s.DoPart(apiVersionsAt(show.v), func(response kmsg.Response) {
		resp := response.(*kmsg.ApiVersionsResponse)
		resp.ApiKeys, resp.FinalizedFeaturesEpoch = nil, min(resp.FinalizedFeaturesEpoch, 1)
		resp.SupportedFeatures = slices.DeleteFunc(resp.SupportedFeatures, func(f kmsg.ApiVersionsResponseSupportedFeature) bool { return f.Name != show.name })
		resp.FinalizedFeatures = slices.DeleteFunc(resp.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool { return f.Name != show.name })
	})
}
