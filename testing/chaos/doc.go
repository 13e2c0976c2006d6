// Package chaos breaks whole clusters under load, and checks what clients saw.
//
// [Simulate] runs real brokers on memnet and faultfs under testing/synctest, and
// [KillLeaders] runs real processes on loopback. Both use the same clients and
// the same checker. A seed fixes the cluster's shape and the dice for its faults,
// but not the order of goroutines, so a failure saves its whole story to a file.
//
// The clients are idempotent producers, consumers, offset committers, writers of
// a compacted topic, and two that copy records exactly once in transactions: one
// in the old protocol, and one in transaction.version=2. Members of a consumer group
// (KIP-848) come and go, one of them in the classic protocol at times, and share
// consumers (KIP-932) accept, release, reject and renew the records and their copies.
//
// The faults stay within what Ottla promises to survive:
//
//   - Any number of kills, pauses, restarts, full disks and network faults at once.
//   - With ottla.fsync on, any number of power cuts too.
//   - One lost copy at a time: a wiped disk, a damaged replica or, with ottla.fsync
//     off, a power cut. It strikes while every ISR is full, and heals before the
//     next. With min.insync.replicas at 1, nothing else fails until then.
//
// More than the short set runs with:
//
//	go test ./testing/chaos -v -run Schedules -schedules 1000
//	go test ./testing/chaos -v -run LeaderKills -kills 100
package chaos
