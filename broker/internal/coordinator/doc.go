// Package coordinator runs state machines whose state lives in the partitions
// of an internal topic, one [Shard] for each partition that this broker leads.
//
// A shard does no I/O and reads no clock. It runs one [Step] at a time: it
// changes its state at once, hands the step the records that describe the
// change, and the runtime appends them before the next step begins. So:
//
//   - A shard's state is never behind its log, and is ahead of it only within a
//     step. If an append fails, the shard is dropped and loaded again from the
//     log; nothing is ever rolled back. A batch that the log may well refuse is
//     appended first and applied after: see [Attempt].
//   - No reply leaves before the log has committed all that was written when
//     the reply was made. That includes reads and refusals, since they may show
//     the effect of a record that a failover can still take back.
//   - Each caller waits for its commit on its own goroutine, after giving up the
//     shard, so concurrent writes share syncs.
//
// A loaded shard has a goroutine only for each [Task] under way, and a timer
// only while it has a deadline.
// A [Runtime] is safe for concurrent use; shards need no locks.
package coordinator
