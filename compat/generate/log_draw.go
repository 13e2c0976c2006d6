package generate

import (
	"math/rand/v2"
	"slices"
)

// Two things in Kafka are not fixed by the requests: the size of a batch that it
// compresses itself, and when it drops the segments below a log's start. So "a"
// is never recompressed and has one segment, and only it meets exact byte limits
// and DeleteRecords. Only other topics are asked for their latest timestamp.

// firstOps create the topics "a" and "b", which most operations then use.
func firstOps(r *rand.Rand) []Op {
	return []Op{drawLogTopic(r, "a"), drawLogTopic(r, "b")}
}

func drawLogTopic(r *rand.Rand, name string) LogTopic {
	const neverCompacted = "min.compaction.lag.ms=9000000000000"
	choices := [][]string{
		{pick(r, "cleanup.policy=compact", "cleanup.policy=compact,delete"), neverCompacted},
		{"message.timestamp.type=LogAppendTime"},
		{"max.decompressed.message.bytes=50"},
		{"min.insync.replicas=2"},
	}
	if name == "b" && r.IntN(2) == 0 {
		choices = append(choices, []string{"compression.type=" + pick(r, "gzip", "snappy", "lz4", "zstd")})
	} else {
		choices = append(choices, []string{"compression.type=uncompressed"}, []string{"max.message.bytes=300"})
		if name == "b" {
			choices = append(choices, []string{"internal.segment.bytes=400"})
		}
	}
	op := LogTopic{Name: name, Partitions: 2 + r.Int32N(2)}
	for i, configs := range choices {
		if r.IntN(4) == 0 || i == len(choices)-1 && r.IntN(2) == 0 {
			op.Configs = append(op.Configs, configs...)
		}
	}
	return op
}

func drawLogOp(r *rand.Rand) Op {
	switch n := r.IntN(100); {
	case n < 42:
		return drawProduce(r)
	case n < 70:
		return drawFetch(r)
	case n < 84:
		return drawListOffsets(r)
	case n < 88:
		return OffsetForLeaderEpoch{versionIn(r, 2, 4), drawPoints(r, func(p *Point) { p.At, p.Epoch = pick[int64](r, 0, 0, 0, -1, -2, 1), drawLeaderEpoch(r) })}
	case n < 92:
		return DeleteRecords{versionIn(r, 0, 2), drawPoints(r, func(p *Point) { p.Topic, p.At = seldom(r, "a", "absent"), drawLogOffset(r) })}
	case n < 97:
		topic := func() string { return seldom(r, pick(r, "a", "b", "c"), "absent", "in valid") }
		return Metadata{versionIn(r, 0, 13), upTo(r, 3, topic), seldom(r, nil, upTo(r, 2, topic)), seldom(r, false, true), r.IntN(2) == 0}
	case n < 99:
		return InitProducerID{versionIn(r, 0, 5), seldom[int64](r, 0, 5, -2), seldom[int16](r, 0, 3, -2), seldom(r, false, true)}
	default:
		return DescribeCluster{versionIn(r, 0, 2), seldom[int8](r, 0, Zero, 2, 3), r.IntN(2) == 0, r.IntN(2) == 0}
	}
}

// seldom gives one of the unusual values one time in twelve.
func seldom[T any](r *rand.Rand, usual T, unusual ...T) T {
	if r.IntN(12) == 0 {
		return pick(r, unusual...)
	}
	return usual
}

// upTo mostly gives one item, and seldom none.
func upTo[T any](r *rand.Rand, most int, draw func() T) (items []T) {
	for range seldom(r, pick(r, 1, 1+r.IntN(most)), 0, most) {
		items = append(items, draw())
	}
	return items
}

func versionIn(r *rand.Rand, low, high int) int16 { return int16(low + r.IntN(high-low+1)) }

func drawLogPartition(r *rand.Rand) (string, int32) {
	return seldom(r, pick(r, "a", "b"), "c", "c", "absent"), seldom(r, pick[int32](r, 0, 0, 1), 2, 2, 99, -1)
}

func drawLogOffset(r *rand.Rand) int64 { return seldom(r, r.Int64N(1+r.Int64N(16)), -1, -2, 1000) }

func drawLeaderEpoch(r *rand.Rand) int32 { return seldom(r, pick[int32](r, 0, Zero), 1, -2) }

func drawRecordTime(r *rand.Rand) int64 { return 1000 + r.Int64N(30) }

func drawProduce(r *rand.Rand) Produce {
	op := Produce{Version: versionIn(r, 3, 13), Acks: seldom(r, pick[int16](r, 0, 0, 1), Zero, Zero, 2, -2)}
	for _, w := range upTo(r, 3, func() Write { return drawWrite(r) }) {
		if !slices.ContainsFunc(op.Writes, func(earlier Write) bool { return earlier.Topic == w.Topic && earlier.Partition == w.Partition }) {
			op.Writes = append(op.Writes, w)
		}
	}
	return op
}

func drawWrite(r *rand.Rand) (w Write) {
	w.Topic, w.Partition = drawLogPartition(r)
	w.Batch = Batch{
		Times: upTo(r, 4, func() int64 { return seldom(r, drawRecordTime(r), drawRecordTime(r), -1, 1<<60) }),
		Codec: pick(r, "", pick(r, Codecs()...)), Padding: seldom(r, 0, 42, 100, 500),
		Nulls: seldom(r, false, true), Headers: seldom(r, false, true),
	}
	w.Batch.Flaw = seldom(r, "", Flaws(w.Batch.Codec)...)
	if w.Follows = r.IntN(3) == 0; w.Follows {
		w.Batch.Producer, w.Batch.Epoch = seldom[int64](r, 1, 2), seldom[int16](r, 0, 1, 1, 2, -2)
		w.Batch.Sequence = pick(r, 0, 0, 0, -int32(len(w.Batch.Times)), r.Int32N(10)-7)
	}
	return w
}

func drawFetch(r *rand.Rand) Fetch {
	read := func() (read Read) {
		read.Topic, read.Partition = drawLogPartition(r)
		read.Offset, read.Epoch, read.LastEpoch = drawLogOffset(r), drawLeaderEpoch(r), seldom[int32](r, 0, Zero, Zero, 1, -2)
		if read.MaxBytes = seldom[int32](r, 0, Zero, 1); read.Topic == "a" && r.IntN(3) == 0 {
			read.MaxBytes = r.Int32N(400)
		}
		return read
	}
	op := Fetch{
		Version: versionIn(r, 4, 18), Isolation: pick[int8](r, 0, 1), MaxBytes: seldom[int32](r, 0, Zero, 1), Replica: seldom[int32](r, 0, 0, -2, 77),
		MinBytes: seldom[int32](r, 0, 1, 1<<20, -1), MaxWaitMs: seldom[int32](r, 0, 1, -1), Reads: upTo(r, 4, read),
	}
	if r.IntN(2) == 0 {
		op.Version = seldom(r, versionIn(r, 13, 18), versionIn(r, 7, 12))
		op.Session, op.Forget = seldom(r, pick(r, "open", "next", "next", "next"), "close", "stale", "unknown"), seldom(r, nil, upTo(r, 3, read))
	} else if !slices.ContainsFunc(op.Reads, func(read Read) bool { return read.Topic != "a" }) {
		op.MaxBytes = pick(r, op.MaxBytes, r.Int32N(600))
	}
	return op
}

func drawListOffsets(r *rand.Rand) ListOffsets {
	return ListOffsets{versionIn(r, 1, 11), pick[int8](r, 0, 1), seldom[int32](r, 0, -2, 77), drawPoints(r, func(p *Point) {
		p.At, p.Epoch = pick(r, drawRecordTime(r), seldom(r, -1-r.Int64N(4), 0, -5, -6, -7, 1<<61)), drawLeaderEpoch(r)
		if p.At == -3 && p.Topic == "a" {
			p.Topic = "b"
		}
	})}
}

func drawPoints(r *rand.Rand, finish func(*Point)) []Point {
	return upTo(r, 3, func() (p Point) {
		p.Topic, p.Partition = drawLogPartition(r)
		finish(&p)
		return p
	})
}
