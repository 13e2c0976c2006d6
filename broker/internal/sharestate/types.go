package sharestate

import "github.com/ottla/ottla/protocol"

// A Key names a share partition: one group's view of one partition.
type Key struct {
	Group     string
	TopicID   protocol.UUID
	Partition int32
}

// A DeliveryState is how far a record has come, by the id that Kafka stores.
type DeliveryState int8

// The states of KIP-932.
const (
	Available DeliveryState = iota
	Acquired
	Acknowledged
	Archiving
	Archived
)

// Unset is an epoch, offset or count that is not known, or that a write leaves as it is.
const Unset = -1

// A Batch is a run of offsets, both ends included, with one state and delivery count.
type Batch struct {
	First, Last protocol.Offset
	State       DeliveryState
	Count       int16
}

// State is what is stored of a share partition. Its batches are in order and do not overlap.
type State struct {
	StateEpoch  int32
	StartOffset protocol.Offset // Unset until the partition's leader has chosen it
	Batches     []Batch
}

// An Update is a leader's change to a share partition.
type Update struct {
	StateEpoch       int32
	LeaderEpoch      protocol.LeaderEpoch
	StartOffset      protocol.Offset
	DeliveryComplete int32 // how many records from the start offset on are acknowledged or archived
	Batches          []Batch
}

// A Summary is a share partition without its batches.
type Summary struct {
	StateEpoch       int32
	LeaderEpoch      protocol.LeaderEpoch
	StartOffset      protocol.Offset
	DeliveryComplete int32
	Err              error
}

// A Start is where a share partition begins. The offset may be Unset.
type Start struct {
	Key
	Offset protocol.Offset
}

// A Request is one key's part of any of the five APIs, with the fields that its API has.
type Request struct {
	Key
	Update
}

// A Result answers a [Request], with the fields that its API has.
type Result struct {
	Summary
	Batches []Batch // not to be changed
}

// Failed returns the same error for each of count requests.
func Failed(count int, err error) []Result {
	results := make([]Result, count)
	for i := range results {
		results[i] = failure(err)
	}
	return results
}

func failure(err error) Result { return Result{Summary: Summary{DeliveryComplete: Unset, Err: err}} }
