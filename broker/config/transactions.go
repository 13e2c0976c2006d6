package config

import "time"

// Transactions are the settings of the transaction coordinator and of its topic.
type Transactions struct {
	MaxTimeout              time.Duration
	TimeoutCheckInterval    time.Duration
	IDExpiration            time.Duration
	ExpirationCheckInterval time.Duration

	Partitions        int32
	SegmentBytes      int32
	ReplicationFactor int16 // 0 if unset
	MinISR            int   // 0 if unset
}

func newTransactions(v values) Transactions {
	t := Transactions{
		MaxTimeout:              v.duration("transaction.max.timeout.ms"),
		TimeoutCheckInterval:    v.duration("transaction.abort.timed.out.transaction.cleanup.interval.ms"),
		IDExpiration:            v.duration("transactional.id.expiration.ms"),
		ExpirationCheckInterval: v.duration("transaction.remove.expired.transaction.cleanup.interval.ms"),
		Partitions:              int32(v.number("transaction.state.log.num.partitions")),
		SegmentBytes:            int32(v.number("transaction.state.log.segment.bytes")),
	}
	if v.has("transaction.state.log.replication.factor") {
		t.ReplicationFactor = int16(v.number("transaction.state.log.replication.factor"))
	}
	if v.has("transaction.state.log.min.isr") {
		t.MinISR = int(v.number("transaction.state.log.min.isr"))
	}
	return t
}
