package metadata

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// Entries and snapshots are stored alike:
//
//	CRC-32C of the rest (4 bytes) | format version (2 bytes) | JSON
//
// The checksum is needed because bbolt has none for its values. It comes first
// and covers the version, so damage is never taken for a newer format. Raise
// formatVersion with every new record or field.
const (
	formatVersion = 4
	checksumBytes = 4
	headerBytes   = checksumBytes + 2
)

// Encode returns the entry's stored form.
func (e Entry) Encode() []byte { return encode(e) }

// DecodeEntry reads what Entry.Encode wrote.
func DecodeEntry(data []byte) (Entry, error) {
	var entry Entry
	err := decode(data, &entry)
	return entry, err
}

type snapshot struct {
	Version         uint64    `json:"version"`
	ClusterID       string    `json:"clusterId"`
	LastBrokerEpoch int64     `json:"lastBrokerEpoch"`
	NextProducerID  int64     `json:"nextProducerId"`
	Brokers         []*Broker `json:"brokers"`
	Topics          []*Topic  `json:"topics"`

	DeletedTopics []protocol.UUID `json:"deletedTopics,omitempty"`
	Controllers   []int32         `json:"controllers,omitempty"`

	FeatureLevels map[string]int16            `json:"featureLevels,omitempty"`
	BrokerConfigs map[int32]map[string]string `json:"brokerConfigs,omitempty"`
	GroupConfigs  []*GroupConfigs             `json:"groupConfigs,omitempty"`

	ACLs        []ACL        `json:"acls,omitempty"`
	Credentials []Credential `json:"credentials,omitempty"`
	Quotas      []Quotas     `json:"quotas,omitempty"`
}

// Snapshot returns the image's stored form. Equal images give equal bytes.
func (m *Image) Snapshot() []byte {
	return encode(snapshot{
		Version:         m.Version,
		ClusterID:       m.ClusterID,
		LastBrokerEpoch: m.LastBrokerEpoch,
		NextProducerID:  m.NextProducerID,
		Brokers:         slices.Collect(m.Brokers()),
		Topics:          slices.Collect(m.Topics()),
		DeletedTopics:   m.DeletedTopics,
		Controllers:     m.Controllers,
		FeatureLevels:   m.featureLevels,
		BrokerConfigs:   m.brokerConfigs,
		GroupConfigs:    m.groupConfigs.Values(),
		ACLs:            slices.Collect(m.ACLs.All()),
		Credentials:     m.credentials.Values(),
		Quotas:          m.quotas.Values(),
	})
}

// Restore reads what Image.Snapshot wrote.
func Restore(data []byte) (*Image, error) {
	var stored snapshot
	if err := decode(data, &stored); err != nil {
		return nil, err
	}
	next := draft{Image: &Image{
		Version:         stored.Version,
		ClusterID:       stored.ClusterID,
		LastBrokerEpoch: stored.LastBrokerEpoch,
		NextProducerID:  stored.NextProducerID,
		DeletedTopics:   stored.DeletedTopics,
		Controllers:     stored.Controllers,
		featureLevels:   stored.FeatureLevels,
		brokerConfigs:   stored.BrokerConfigs,
		history:         &step{},
	}}
	next.changeACLs(stored.ACLs, true)
	next.setCredentials(stored.Credentials)
	next.setQuotas(stored.Quotas)
	for _, set := range stored.GroupConfigs {
		next.setGroupConfigs(set)
	}
	for _, broker := range stored.Brokers {
		if err := next.apply(Record{RegisterBroker: broker}); err != nil {
			return nil, err
		}
	}
	for _, topic := range stored.Topics {
		if err := next.apply(Record{CreateTopic: topic}); err != nil {
			return nil, err
		}
	}
	return next.Image, nil
}

func encode(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("metadata: %T is not encodable: %v", value, err))
	}
	return seal(formatVersion, body)
}

func seal(version uint16, body []byte) []byte {
	data := make([]byte, checksumBytes, headerBytes+len(body))
	data = append(binary.BigEndian.AppendUint16(data, version), body...)
	binary.BigEndian.PutUint32(data, checksum(data))
	return data
}

func decode(data []byte, value any) error {
	if len(data) < headerBytes || binary.BigEndian.Uint32(data) != checksum(data) {
		return errors.New("the metadata is damaged (its checksum is wrong); restore the data directory from a backup")
	}
	if version := binary.BigEndian.Uint16(data[checksumBytes:]); version > formatVersion {
		return fmt.Errorf("the metadata has format version %d, and this release of Ottla reads up to %d; "+
			"run the newer release that wrote it", version, formatVersion)
	}
	decoder := json.NewDecoder(bytes.NewReader(data[headerBytes:]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return fmt.Errorf("the metadata is unreadable: %w", err)
	}
	return nil
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data[checksumBytes:], crc32.MakeTable(crc32.Castagnoli))
}
