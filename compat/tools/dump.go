package tools

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
)

const week = 7 * 24 * 60 * 60 // in seconds: a record this much later starts a new segment

func dumpScripts() []Script {
	return []Script{
		{Name: "dump-log/plain", clusterWide: true, run: func(s *shell) {
			s.CreateTopic("a", 1)
			s.produce("a", 0, batch.Build(record(0, "a", "one"), record(2, "b", "two"), batch.Record{Timestamp: epoch}))
			s.produce("a", 0, batch.Build(record(3, "c", "three")))
			s.produce("a", 0, batch.Build(record(2*week, "d", "four")))
			s.dumpTopic("a")
		}},
		{Name: "dump-log/compressed", clusterWide: true, run: dumpCompressed},
		{Name: "dump-log/transactions", clusterWide: true, run: func(s *shell) {
			s.CreateTopic("a", 1)
			p := s.producer("p")
			defer p.Close()
			p.begin("a", "one", "two")
			p.end(kgo.TryCommit)
			p.begin("a", "three")
			p.end(kgo.TryAbort)
			s.dumpTopic("a", fields("producerId", "coordinatorEpoch", "crc"))
		}},
		{Name: "dump-log/compacted", clusterWide: true, run: dumpCompacted},
		{Name: "dump-log/consumer-offsets", clusterWide: true, run: func(s *shell) {
			s.fill("a", 2, 2)
			s.commit("g", "a", 1, 2)
			s.execute("kafka-consumer-groups --delete-offsets --group ~g --topic ~a:1")
			s.join("g", "a", 0, 1)
			s.dumpInternal("__consumer_offsets", s.Coordinator(s.Group("g")), "--offsets-decoder")
		}},
		{Name: "dump-log/consumer-group", clusterWide: true, run: dumpConsumerGroup},
		{Name: "dump-log/share-group", clusterWide: true, run: func(s *shell) {
			s.fill("a", 1, 1)
			s.share("g", "a")
			s.dumpGroupState("g")
		}},
		{Name: "dump-log/transaction-state", clusterWide: true, run: dumpTransactionState},
	}
}

// dumpCompressed has the producer compress with each codec, and then the broker.
func dumpCompressed(s *shell) {
	plain := batch.Build(record(0, "a", strings.Repeat("one", 10)), record(1, "b", strings.Repeat("two", 10)))
	anyCompressor := fields("position", "size", "crc")
	s.CreateTopic("producer", 1)
	var codecs batch.Codecs
	for _, name := range []string{"gzip", "snappy", "lz4", "zstd"} {
		codec, _ := batch.ParseCodec(name)
		compressed, err := codecs.Rewrite(plain, codec)
		s.Check(err)
		s.produce("producer", 0, compressed)
		s.CreateTopic(name, 1, "compression.type="+name)
		s.produce(name, 0, plain)
		s.dumpTopic(name, anyCompressor)
	}
	s.dumpTopic("producer", anyCompressor)
}

// dumpCompacted closes just one segment, so the cleaner's timing cannot change the result.
func dumpCompacted(s *shell) {
	s.CreateTopic("a", 1, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0")
	s.produce("a", 0, batch.Build(record(0, "a", "stale")))
	s.produce("a", 0, batch.Build(record(1, "b", "stale"), record(2, "c", "kept"), record(3, "d", "stale")))
	s.produce("a", 0, batch.Build(record(4, "a", "kept"), record(5, "b", "kept")))
	s.produce("a", 0, batch.Build(batch.Record{Timestamp: epoch + 6000, Key: []byte("d")}))
	s.produce("a", 0, batch.Build(record(2*week, "a", "active")))
	s.Until("the cleaner", func() bool {
		files := s.segments(s.Home(), s.Topic("a"))
		return len(s.holding(files, "kept")) == 1 && len(s.holding(files, "stale")) == 0
	})
	s.dumpTopic("a", fields("crc"), replace(`OptionalLong\[\d+\]`, "OptionalLong[<n>]"))
}

// dumpConsumerGroup has a classic member, one that waits for its partitions, and one with an expression.
func dumpConsumerGroup(s *shell) {
	s.fill("a", 1, 1)
	s.AwaitCoordinators()
	s.join("g", "a", 0, 1)
	s.heartbeat("g", "m", 0, "a")
	beat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	beat.Version, beat.Group, beat.MemberID, beat.InstanceID, beat.RackID = 1, s.Group("g"), "n", new("i"), new("r")
	beat.RebalanceTimeoutMillis, beat.SubscribedTopicRegex, beat.Topics = 600_000, new(s.Prefix()+"[a]"), []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	s.Until("the expression's topics", func() bool {
		resp := s.Ask(beat).(*kmsg.ConsumerGroupHeartbeatResponse)
		s.Check(kerr.ErrorForCode(resp.ErrorCode))
		hasMoved := beat.MemberEpoch != 0 && beat.MemberEpoch != resp.MemberEpoch
		beat.MemberEpoch = resp.MemberEpoch
		return hasMoved
	})
	// The classic member's metadata holds the topic's name, in base64.
	s.dumpGroupState("g", replace(`"metadata":"[\w+/=]+"`, `"metadata":"<bytes>"`), replace(`\],"version":\d+`, `],"version":<n>`))
}

// dumpGroupState shows what compaction would leave, since the order of a group's records is each broker's own.
func (s *shell) dumpGroupState(group string, filters ...filter) {
	anyHash := replace(`"metadataHash":-?\d+`, `"metadataHash":<n>`)
	s.dumpInternal("__consumer_offsets", s.Coordinator(s.Group(group)), "--offsets-decoder", append(filters, anyHash, lastOfEachKey)...)
}

func lastOfEachKey(lines []string) []string {
	last := make(map[string]string)
	for _, line := range lines {
		key, _, _ := strings.Cut(line, " payload: ")
		last[key] = line
	}
	return slices.Sorted(maps.Values(last))
}

func dumpTransactionState(s *shell) {
	s.CreateTopic("a", 1)
	p := s.producer("p")
	defer p.Close()
	p.begin("a", "one")
	p.end(kgo.TryCommit)
	p.begin("a", "two")
	p.end(kgo.TryAbort)
	s.dumpInternal("__transaction_state", p.coordinator, "--transaction-log-decoder", fields("producerId", "previousProducerId"))
}

// dumpTopic dumps every segment of one of the script's topics.
func (s *shell) dumpTopic(topic string, filters ...filter) {
	s.dump("~"+topic, s.segments(s.Home(), s.Topic(topic)), "--print-data-log", filters)
}

// dumpInternal dumps the script's own records in a topic that it shares.
func (s *shell) dumpInternal(topic string, broker int32, decoder string, filters ...filter) {
	// It goes by the key, since another's record may hold a ~ of its own.
	const ownOrFaulty = `"(group|groupId|transactionalId)":"~|(?i:error|exception|invalid|isvalid: false)`
	files := s.holding(s.segments(broker, topic), s.Prefix())
	s.dump(topic, files, decoder+" --skip-record-metadata", append(filters, only(ownOrFaulty)))
}

func (s *shell) dump(topic string, files []string, options string, filters []filter) {
	var all outcome
	for _, file := range files { // of several, it reports gaps in the order of a hash table
		o, err := s.runner.run("kafka-dump-log", append(strings.Fields(options), "--files", file), "")
		s.Check(err)
		all = outcome{all.Stdout + o.Stdout, all.Stderr + o.Stderr, max(all.Status, o.Status)}
	}
	anyFolder := replace(`^(Dumping|Non-consecutive offsets in) .*[/\\]`, "$1 <folder>/")
	s.record(fmt.Sprintf("kafka-dump-log %s --files <each segment of %s>", options, topic), all, append([]filter{anyFolder}, filters...))
}

// segments finds a broker's files as a user would, from its log directory.
func (s *shell) segments(broker int32, topic string) []string {
	req := kmsg.NewPtrDescribeLogDirsRequest()
	req.Version, req.Topics = 1, []kmsg.DescribeLogDirsRequestTopic{}
	dir := s.AskNode(broker, req).(*kmsg.DescribeLogDirsResponse).Dirs[0].Dir
	files, err := filepath.Glob(filepath.Join(dir, topic+"-*", "*.log"))
	s.Check(err)
	return files
}

// holding returns the files that have the text in them.
func (s *shell) holding(files []string, text string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		content, err := os.ReadFile(file)
		if !errors.Is(err, fs.ErrNotExist) { // the cleaner replaces files
			s.Check(err)
		}
		return !bytes.Contains(content, []byte(text))
	})
}
