// Package sharestate is the share coordinator of KIP-932: it keeps, in
// __share_group_state, which records each share group has dealt with.
//
// A share partition is stored as a snapshot and the updates since. Two epochs
// fence its writers: the state epoch, which the group coordinator raises when it
// makes the partition begin anew, and the leader epoch, which a partition's
// leader raises by reading. Within a state epoch nothing moves backwards, so a
// write that is repeated or overtaken does no harm.
//
// A [Coordinator] serves the keys that this broker holds, and a [Store] reaches
// any key. Both are safe for concurrent use.
package sharestate
