package metadata

import "maps"

// The features that brokers consult.
const (
	// GroupVersion 1 turns the consumer protocol on (KIP-848).
	GroupVersion = "group.version"
	// ShareVersion 1 turns share groups on (KIP-932).
	ShareVersion = "share.version"
	// TransactionVersion chooses the transaction protocol (KIP-890).
	TransactionVersion = "transaction.version"
)

// A Feature is a behaviour that the whole cluster has at one level (KIP-584).
type Feature struct {
	Name string
	// Min and Max are the levels that are served.
	Min, Max int16
	// Default is the level of a cluster that never set one. Stored metadata relies
	// on it, so a later release that wants another must write a record.
	Default int16
}

// Features returns the features that are served, by name.
func Features() []Feature {
	return []Feature{
		// Elections rest on eligible replicas (KIP-966), so they cannot be switched off.
		{Name: "eligible.leader.replicas.version", Min: 1, Max: 1, Default: 1},
		{Name: GroupVersion, Min: 0, Max: 1, Default: 1},
		// Level 2 would promise dead-letter queues (KIP-1191).
		{Name: ShareVersion, Min: 0, Max: 1, Default: 1},
		{Name: TransactionVersion, Min: 0, Max: 2, Default: 2},
	}
}

// LookupFeature returns the feature of that name. One that is not served has only level 0.
func LookupFeature(name string) (feature Feature, served bool) {
	for _, feature := range Features() {
		if feature.Name == name {
			return feature, true
		}
	}
	return Feature{Name: name}, false
}

// FeatureLevel returns a feature's finalized level, where 0 is off.
func (m *Image) FeatureLevel(name string) int16 {
	if level, set := m.featureLevels[name]; set {
		return level
	}
	feature, _ := LookupFeature(name)
	return feature.Default
}

func (d *draft) setFeatureLevels(levels map[string]int16) {
	merged := map[string]int16{}
	maps.Copy(merged, d.featureLevels)
	maps.Copy(merged, levels)
	d.featureLevels = merged
}
