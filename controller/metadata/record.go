package metadata

import "github.com/ottla/ottla/protocol"

// An Entry is the unit of the metadata log: its records apply in order, and
// all or none.
type Entry struct {
	// Base is the version of the image that the records were decided from. They
	// apply to no other, so a deposed controller's late entry does no harm.
	Base    uint64   `json:"base"`
	Records []Record `json:"records"`
}

// A Record is one change to the image. Exactly one field is set. An image keeps
// what a record points to, so none of that may change afterwards.
type Record struct {
	// FormCluster gives the cluster its id, once.
	FormCluster *string `json:"formCluster,omitempty"`
	// RegisterBroker adds a broker or replaces its registration.
	RegisterBroker   *Broker `json:"registerBroker,omitempty"`
	UnregisterBroker *int32  `json:"unregisterBroker,omitempty"`
	// NoteController says that a voter is no broker.
	NoteController *int32 `json:"noteController,omitempty"`
	// RenewLeaderships starts a new leader epoch in each partition that this
	// broker leads. It names none of them, so its size is constant.
	RenewLeaderships *int32 `json:"renewLeaderships,omitempty"`

	CreateTopic   *Topic         `json:"createTopic,omitempty"`
	AddPartitions *NewPartitions `json:"addPartitions,omitempty"`
	DeleteTopic   *protocol.UUID `json:"deleteTopic,omitempty"`

	ChangePartitions *PartitionChanges `json:"changePartitions,omitempty"`

	SetTopicConfigs  *TopicConfigs  `json:"setTopicConfigs,omitempty"`
	SetBrokerConfigs *BrokerConfigs `json:"setBrokerConfigs,omitempty"`
	SetGroupConfigs  *GroupConfigs  `json:"setGroupConfigs,omitempty"`
	// SetFeatureLevels finalizes the features that it names.
	SetFeatureLevels map[string]int16 `json:"setFeatureLevels,omitempty"`

	AddACLs    []ACL `json:"addAcls,omitempty"`
	RemoveACLs []ACL `json:"removeAcls,omitempty"`
	// SetCredentials removes those that have no iterations.
	SetCredentials []Credential `json:"setCredentials,omitempty"`
	// SetQuotas replaces all that is set on each entity.
	SetQuotas []Quotas `json:"setQuotas,omitempty"`

	// ReserveProducerIDs marks every producer id below this one as given out.
	ReserveProducerIDs *int64 `json:"reserveProducerIds,omitempty"`
}

// PartitionChanges replace some of a topic's partitions, by index.
type PartitionChanges struct {
	Topic      protocol.UUID       `json:"topic"`
	Partitions map[int32]Partition `json:"partitions"`
}

// NewPartitions are numbered on from a topic's last partition.
type NewPartitions struct {
	Topic      protocol.UUID `json:"topic"`
	Partitions []Partition   `json:"partitions"`
}
