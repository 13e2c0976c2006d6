package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
)

// A Seed gathers the first entry of a cluster that starts out with another's
// metadata. Its brokers are fenced and its partitions have no leader, as after a
// clean stop, so the first start holds the usual elections.
type Seed struct {
	image   *metadata.Image
	records []metadata.Record
}

// NewSeed begins a cluster of those brokers, of which only the ids and directories count.
func NewSeed(clusterID string, brokers []metadata.Broker) (*Seed, error) {
	records := []metadata.Record{{FormCluster: &clusterID}}
	for _, b := range brokers {
		records = append(records, metadata.Record{RegisterBroker: &metadata.Broker{ID: b.ID, DirectoryID: b.DirectoryID, Fenced: true}})
	}
	s := &Seed{image: new(metadata.Image)}
	return s, s.add(records...)
}

func (s *Seed) add(records ...metadata.Record) error {
	next, err := s.image.Apply(metadata.Entry{Base: s.image.Version, Records: records})
	if err == nil {
		s.image, s.records = next, append(s.records, records...)
	}
	return err
}

// AddTopic adds a topic whose replicas all hold the same log. Of its partitions,
// only the replicas and the last leader epoch count.
func (s *Seed) AddTopic(topic metadata.Topic) error {
	topic.Partitions = slices.Clone(topic.Partitions)
	for i, p := range topic.Partitions {
		topic.Partitions[i] = metadata.Partition{Leader: metadata.NoLeader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, Eligible: p.Replicas}
	}
	return s.add(metadata.Record{CreateTopic: &topic})
}

// AddACL adds an ACL, unless CreateACLs would refuse it.
func (s *Seed) AddACL(acl kmsg.CreateACLsRequestCreation) error {
	req := kmsg.NewPtrCreateACLsRequest()
	req.Creations = append(req.Creations, acl)
	records, resp := createACLs(s.image, req)
	return s.addUnlessRefused(records, resp.Results[0].ErrorCode, resp.Results[0].ErrorMessage)
}

// AddQuotas sets an entity's quotas, unless AlterQuotas would refuse them.
func (s *Seed) AddQuotas(entry kmsg.AlterClientQuotasRequestEntry) error {
	req := kmsg.NewPtrAlterClientQuotasRequest()
	req.Entries = append(req.Entries, entry)
	records, resp := alterQuotas(s.image, req)
	return s.addUnlessRefused(records, resp.Entries[0].ErrorCode, resp.Entries[0].ErrorMessage)
}

func (s *Seed) addUnlessRefused(records []metadata.Record, code int16, message *string) error {
	if code != 0 {
		return verdict{code, *message}.err()
	}
	return s.add(records...)
}

// Entry returns what every voter's log starts with. No producer id below nextProducerID is given out.
func (s *Seed) Entry(nextProducerID int64) []byte {
	return metadata.Entry{Records: append(slices.Clip(s.records), metadata.Record{ReserveProducerIDs: &nextProducerID})}.Encode()
}
