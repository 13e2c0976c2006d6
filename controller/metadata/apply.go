package metadata

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ottla/ottla/protocol"
)

const maxDeletedTopics = 1000

// ErrStale refuses an entry that was decided from an older image. Every node
// refuses it alike, so the log carries on.
var ErrStale = errors.New("the metadata changed while this change was being decided")

// Apply returns the image that follows m by one entry. Any error other than
// ErrStale means that the entry and m are not from the same log.
func (m *Image) Apply(entry Entry) (*Image, error) {
	if entry.Base < m.Version {
		return nil, ErrStale
	}
	if entry.Base > m.Version {
		return nil, fmt.Errorf("the entries between metadata versions %d and %d are missing", m.Version, entry.Base)
	}
	next := m.draft()
	for _, record := range entry.Records {
		if err := next.apply(record); err != nil {
			return nil, fmt.Errorf("metadata version %d: %w", next.Version, err)
		}
	}
	next.history = m.history.then(next.touched)
	return next.Image, nil
}

// A draft is an image that nobody else can see yet.
type draft struct {
	*Image
	touched []protocol.UUID
}

func (m *Image) draft() *draft {
	// A tree's Copy writes to its receiver, so it is called on a copy of the
	// tree's header and never on m, which others are reading.
	next := *m
	next.brokers = *next.brokers.Copy()
	next.byName = *next.byName.Copy()
	next.byID = *next.byID.Copy()
	next.byCollision = *next.byCollision.Copy()
	next.ACLs.byResource = *next.ACLs.byResource.Copy()
	next.credentials = *next.credentials.Copy()
	next.quotas = *next.quotas.Copy()
	next.groupConfigs = *next.groupConfigs.Copy()
	next.Version++
	return &draft{Image: &next}
}

func (d *draft) apply(record Record) error {
	switch {
	case record.FormCluster != nil:
		if d.ClusterID != "" {
			return fmt.Errorf("the cluster already has the id %s", d.ClusterID)
		}
		d.ClusterID = *record.FormCluster
	case record.RegisterBroker != nil:
		d.brokers.Set(record.RegisterBroker.ID, record.RegisterBroker)
		d.LastBrokerEpoch = max(d.LastBrokerEpoch, record.RegisterBroker.Epoch)
	case record.UnregisterBroker != nil:
		d.brokers.Delete(*record.UnregisterBroker)
	case record.NoteController != nil:
		d.Controllers = append(slices.Clip(d.Controllers), *record.NoteController)
	case record.ChangePartitions != nil:
		return d.changePartitions(record.ChangePartitions)
	case record.RenewLeaderships != nil:
		d.renewLeaderships(*record.RenewLeaderships)
	case record.CreateTopic != nil:
		return d.createTopic(record.CreateTopic)
	case record.AddPartitions != nil:
		return d.addPartitions(record.AddPartitions)
	case record.DeleteTopic != nil:
		return d.deleteTopic(*record.DeleteTopic)
	case record.SetTopicConfigs != nil:
		return d.setTopicConfigs(record.SetTopicConfigs)
	case record.SetBrokerConfigs != nil:
		d.setBrokerConfigs(record.SetBrokerConfigs)
	case record.SetGroupConfigs != nil:
		d.setGroupConfigs(record.SetGroupConfigs)
	case len(record.SetFeatureLevels) > 0:
		d.setFeatureLevels(record.SetFeatureLevels)
	case len(record.AddACLs) > 0:
		d.changeACLs(record.AddACLs, true)
	case len(record.RemoveACLs) > 0:
		d.changeACLs(record.RemoveACLs, false)
	case len(record.SetCredentials) > 0:
		d.setCredentials(record.SetCredentials)
	case len(record.SetQuotas) > 0:
		d.setQuotas(record.SetQuotas)
	case record.ReserveProducerIDs != nil:
		d.NextProducerID = max(d.NextProducerID, *record.ReserveProducerIDs)
	default:
		return errors.New("a record is empty")
	}
	return nil
}

func (d *draft) renewLeaderships(broker int32) {
	leads := func(p Partition) bool { return p.Leader == broker }
	for _, topic := range d.byName.Values() {
		if !slices.ContainsFunc(topic.Partitions, leads) {
			continue
		}
		renewed := *topic
		renewed.Partitions = slices.Clone(topic.Partitions)
		for i, partition := range renewed.Partitions {
			if leads(partition) {
				renewed.Partitions[i].LeaderEpoch++
				renewed.Partitions[i].PartitionEpoch++
			}
		}
		d.putTopic(&renewed)
	}
}

func (d *draft) createTopic(topic *Topic) error {
	if d.Topic(topic.Name) != nil || d.TopicByID(topic.ID) != nil {
		return fmt.Errorf("topic %s (%s) is created twice", topic.Name, topic.ID)
	}
	if len(topic.Partitions) == 0 {
		return fmt.Errorf("topic %s has no partitions", topic.Name)
	}
	d.putTopic(topic)
	return nil
}

func (d *draft) addPartitions(added *NewPartitions) error {
	topic := d.TopicByID(added.Topic)
	if topic == nil {
		return fmt.Errorf("partitions are added to the unknown topic %s", added.Topic)
	}
	grown := *topic
	grown.Partitions = slices.Concat(topic.Partitions, added.Partitions)
	d.putTopic(&grown)
	return nil
}

func (d *draft) changePartitions(changes *PartitionChanges) error {
	topic := d.TopicByID(changes.Topic)
	if topic == nil {
		return fmt.Errorf("partitions of the unknown topic %s are changed", changes.Topic)
	}
	changed := *topic
	changed.Partitions = slices.Clone(topic.Partitions)
	for index, partition := range changes.Partitions {
		if !topic.HasPartition(index) {
			return fmt.Errorf("topic %s has no partition %d to change", topic.Name, index)
		}
		changed.Partitions[index] = partition
	}
	d.putTopic(&changed)
	return nil
}

func (d *draft) putTopic(topic *Topic) {
	if replaced, ok := d.byName.Set(topic.Name, topic); ok {
		d.PartitionCount -= len(replaced.Partitions)
	}
	d.PartitionCount += len(topic.Partitions)
	d.byID.Set(string(topic.ID[:]), topic)
	if strings.ContainsAny(topic.Name, "._") {
		d.byCollision.Set(collisionPrefix(topic.Name)+topic.Name, topic)
	}
	d.touched = append(d.touched, topic.ID)
}

func (d *draft) deleteTopic(id protocol.UUID) error {
	topic, found := d.byID.Delete(string(id[:]))
	if !found {
		return fmt.Errorf("the unknown topic %s is deleted", id)
	}
	d.DeletedTopics = append(slices.Clip(d.DeletedTopics[max(0, len(d.DeletedTopics)+1-maxDeletedTopics):]), id)
	d.PartitionCount -= len(topic.Partitions)
	d.byName.Delete(topic.Name)
	d.byCollision.Delete(collisionPrefix(topic.Name) + topic.Name)
	d.touched = append(d.touched, id)
	return nil
}
