package chaos

import (
	"fmt"
	"time"
)

// A partitionSet has a bit for each of [clientPartitions].
type partitionSet uint8

const everyPartition partitionSet = 1<<(3*partitions) - 1

func (s partitionSet) targets() (targets []target) {
	for i, t := range clientPartitions() {
		if s&(1<<i) != 0 {
			targets = append(targets, t)
		}
	}
	return targets
}

func (s partitionSet) String() string { return fmt.Sprint(s.targets()) }

// A claim is a coordinator's word to a member that partitions are its own.
type claim struct {
	member     string
	epoch      int32
	partitions partitionSet
	granted    time.Duration
}

// A lease is a claim from a coordinator that is known not to have been deposed.
// The member cannot have been expelled before it expires.
type lease struct {
	claim
	expires time.Duration
}

// A revocation is the moment when a member stops using partitions. It tells the coordinator afterwards.
type revocation struct {
	member     string
	partitions partitionSet
	at         time.Duration
}

// A memberCommit is an offset commit on the strength of a claim, which may be an old one.
type memberCommit struct {
	claim
	sent     time.Duration
	accepted partitionSet
}

// A sharedRecord is an offset of a partition that the share group reads.
type sharedRecord struct {
	target
	offset int64
}

// A delivery is a record that a share consumer has acquired.
type delivery struct {
	sharedRecord
	value
	member      string
	count       int16
	leaderEpoch int32
	asked       time.Duration // when the fetch was sent
}

// A settlement accepts or rejects a record. One that was refused is none.
type settlement struct {
	sharedRecord
	member string
	// confirmed is false if the outcome is unknown.
	confirmed   bool
	leaderEpoch int32
	at          time.Duration
}

// A lostFetch was never answered, and may have used up one delivery of any record of a partition.
type lostFetch struct {
	target
	asked time.Duration
}

// A shareStart is the coordinator's word that the share group is done with all before a record.
type shareStart struct {
	record sharedRecord
	at     time.Duration
}

// A groupHistory is what the members of the consumer group and of the share group have seen.
type groupHistory struct {
	leases        []lease
	revocations   []revocation
	memberCommits []memberCommit

	deliveries  []delivery
	settlements []settlement
	lostFetches []lostFetch
	shareStarts []shareStart
	// shared says that the share group was given its time to finish.
	shared bool
	// steps names each thing that a member did, for the totals.
	steps []string
}

func (h *history) did(step string) { add(h, &h.steps, step) }

func (c claim) String() string {
	return fmt.Sprintf("%s has %v in epoch %d after %v", c.member, c.partitions, c.epoch, c.granted)
}

func (l lease) String() string { return fmt.Sprintf("%v, until %v", l.claim, l.expires) }

func (r revocation) String() string {
	return fmt.Sprintf("%s gives up %v after %v", r.member, r.partitions, r.at)
}

func (c memberCommit) String() string {
	return fmt.Sprintf("%v, commits after %v, and %v are accepted", c.claim, c.sent, c.accepted)
}

func (r sharedRecord) String() string {
	return fmt.Sprintf("offset %d of %s", r.offset, partitionName(r.topic, r.partition))
}

func (d delivery) String() string {
	return fmt.Sprintf("%v, delivery %d, fetched by %s after %v in leader epoch %d", d.sharedRecord, d.count, d.member, d.asked, d.leaderEpoch)
}

func (s settlement) String() string {
	return fmt.Sprintf("%v, settled by %s after %v in leader epoch %d, confirmed: %t", s.sharedRecord, s.member, s.at, s.leaderEpoch, s.confirmed)
}
