// Package txn is the transaction coordinator (KIP-98, KIP-360, KIP-890). Its
// state lives in __transaction_state, in Kafka's records: one for each change
// of a transactional id, holding all that is known of it.
//
// A transaction ends in three steps, each begun only when the last is committed:
//
//  1. A PrepareCommit or PrepareAbort record decides it, and the client is told.
//  2. A marker goes to each of its partitions, again and again until it is there.
//  3. A Complete record frees the id for its next transaction.
//
// Whoever loads a Prepare record carries on at step 2, so an outcome reaches
// every partition or none. A partition is committed to the record before it
// takes a batch, so none is left without a marker. If the next transaction is
// waiting, the record that opens it shares a sync with step 3.
//
// A shard is a state machine of package coordinator. [Coordinator], [Markers]
// and [Brokers] are the shell around it, and are safe for concurrent use.
package txn
