// Package group is the group coordinator: classic groups, consumer groups
// (KIP-848), the membership of share groups (KIP-932) and committed offsets, kept
// in __consumer_offsets in Kafka's own record layouts.
//
// A [Coordinator] routes each request to the shard of its group's partition, a
// state machine that package coordinator runs. Its checks come in Kafka's
// order, because clients act on which error they get.
//
// The log holds every committed offset, and each classic group as it was when last
// Stable or Empty. A rebalance in progress lives in memory only: after a
// failover, members find the previous generation and rejoin from there. Of the
// other two types, it holds every epoch and assignment that a member has been told.
//
// An offset committed in a transaction is pending until its producer's marker
// comes. Of two commits for one partition the later record wins, whichever takes
// effect first, so a compacted log gives the same state as the whole one.
//
// Byte slices in the state are replaced and never changed, so results may share
// them. A Coordinator is safe for concurrent use.
package group
