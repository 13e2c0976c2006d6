package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/logdir/vfs"
	"github.com/ottla/ottla/protocol"
)

// A Seed is a data directory that is being filled with another cluster's data, for
// StartCluster to open afterwards. No broker starts on it until Finish. The logs
// outlast an interruption, and all else is written anew by each Finish.
//
// Only Logs and Discard are safe for concurrent use.
type Seed struct {
	// Metadata is what the cluster starts with.
	Metadata *controller.Seed

	config  *config.Config
	options Options
	root    *vfs.OS
	members []*seedMember
	voters  []int32
}

type seedMember struct {
	id  int32
	fs  *vfs.OS
	dir *logdir.Dir
}

// OpenSeed takes an empty data directory for n brokers of that cluster, or one in
// which the same was begun before. Of the options, it uses Logger and OpenStores.
func OpenSeed(cfg *config.Config, n int, clusterID string, options Options) (_ *Seed, err error) {
	s := &Seed{config: cfg, options: options, voters: []int32{cfg.NodeID}}
	members := []*config.Config{cfg}
	switch c := cfg.Cluster; {
	case c != nil && (len(c.Voters) > 1 || !c.IsBroker || !c.IsController):
		return nil, errors.New("controller.quorum.voters describes a cluster of separate processes, and an import is for one broker or for --brokers N; leave it out")
	case cfg.ClusterID != "" && cfg.ClusterID != clusterID:
		return nil, fmt.Errorf("the source has the cluster id %q, and the settings give %q; leave that out", clusterID, cfg.ClusterID)
	case n > 1:
		if members, err = cfg.Split(n); err != nil {
			return nil, err
		}
		s.voters = slices.Sorted(maps.Keys(members[0].Cluster.Voters))
	}
	if s.root, err = vfs.OpenOS(cfg.DataDir); err != nil {
		return nil, fmt.Errorf("cannot open the data directory: %w: choose another with --data-dir", err)
	}
	if err = s.mark(seedMark{clusterID, cfg.NodeID, n}); err == nil {
		err = s.openMembers(members, clusterID)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Seed) openMembers(members []*config.Config, clusterID string) (err error) {
	var brokers []metadata.Broker
	for _, cfg := range members {
		m := &seedMember{id: cfg.NodeID}
		if m.fs, err = vfs.OpenOS(cfg.DataDir); err != nil {
			return err
		}
		s.members = append(s.members, m)
		// A failed sync also takes every log offline, which is how the caller hears of it.
		if m.dir, err = logdir.Open(m.fs, logdir.Options{Fsync: true, Logger: s.options.Logger, Failed: func(error) {}}); err != nil {
			return err
		}
		identity, used := m.dir.Identity()
		if !used {
			identity = logdir.Identity{ClusterID: clusterID, NodeID: m.id, DirectoryID: protocol.NewUUID()}
			if err := m.dir.SetIdentity(identity); err != nil {
				return err
			}
		}
		brokers = append(brokers, metadata.Broker{ID: m.id, DirectoryID: identity.DirectoryID})
	}
	s.Metadata, err = controller.NewSeed(clusterID, brokers)
	return err
}

// Place returns the brokers that hold a partition, at most count, and the same in every run.
func (s *Seed) Place(id protocol.PartitionID, count int) (replicas []int32) {
	first := int(binary.BigEndian.Uint16(id.Topic[:])) + int(id.Index)
	for i := range min(count, len(s.members)) {
		replicas = append(replicas, s.members[(first+i)%len(s.members)].id)
	}
	return replicas
}

func (s *Seed) member(id int32) *seedMember { return s.members[id-s.config.NodeID] }

// Logs opens a partition's replicas, once or after Discard. Finish removes the logs that nobody opened.
func (s *Seed) Logs(id protocol.PartitionID, topic string, replicas []int32) (logs []*logdir.Log) {
	for _, replica := range replicas {
		logs = append(logs, s.member(replica).dir.Log(id, topic, func() {}))
	}
	return logs
}

// Discard removes a partition's replicas.
func (s *Seed) Discard(id protocol.PartitionID, replicas []int32) (err error) {
	for _, replica := range replicas {
		err = errors.Join(err, s.member(replica).dir.Remove([]protocol.PartitionID{id}))
	}
	return err
}

// Finish stores the metadata, closes the logs and makes the directory fit to serve.
func (s *Seed) Finish(nextProducerID int64) error {
	entry := s.Metadata.Entry(nextProducerID)
	for _, m := range s.members {
		if err := errors.Join(m.dir.Remove(slices.Collect(maps.Keys(m.dir.Unopened()))), m.fs.Remove(metadataFolder)); err != nil {
			return err
		}
		if !slices.Contains(s.voters, m.id) { // the voters send it the log
			continue
		}
		stores, closer, err := s.options.OpenStores(m.fs.Path(metadataFolder), s.options.Logger)
		if err != nil {
			return err
		}
		if err := errors.Join(quorum.Bootstrap(stores, s.voters, entry), closer.Close()); err != nil {
			return err
		}
	}
	if err := s.closeMembers(); err != nil {
		return err
	}
	return s.unmark()
}

func (s *Seed) closeMembers() (err error) {
	for _, m := range s.members {
		if m.dir != nil {
			err = errors.Join(err, m.dir.Close())
		}
		err = errors.Join(err, m.fs.Close())
	}
	s.members = nil
	return err
}

// Close releases the directory, whether it is finished or not.
func (s *Seed) Close() error { return errors.Join(s.closeMembers(), s.root.Close()) }
