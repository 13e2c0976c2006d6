package group

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/coordinator"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A script drives one shard with text commands, on a clock of its own, and
// prints what the shard stores and answers. A command is a verb, words, and
// options of the form key=value:
//
//	join WHO         WHO is a member id such as a-1, or a client id for first contact
//	sync WHO GENERATION MEMBER:ASSIGNMENT...
//	heartbeat WHO GENERATION
//	leave WHO...     "-" is no member id
//	commit WHO GENERATION TOPIC/PARTITION:OFFSET...
//	                 with producer=ID, it is in that producer's transaction
//	end PRODUCER commit|abort
//	fetch, delete-offsets [TOPIC/PARTITION...]
//	describe, list, delete, restart, wait DURATION, config
//	create-topic NAME, delete-topic NAME
type script struct {
	config        Config
	maxBatchBytes int
	image         *metadata.Image
	settings      config.Group
	shares        fakeShares
	tasks         []coordinator.Task // started, and not yet run
	serial        int                // numbers members and topics
	now           time.Time
	agenda        *coordinator.Agenda
	shard         *shard
	log           []batch.Batch
	waiting       int // requests without a reply

	stored, said []string // by the current step
	out          []string
}

func newScript() *script {
	s := &script{image: new(metadata.Image), now: time.UnixMilli(1e12), shares: fakeShares{states: make(map[sharestate.Key]fakeState)}}
	s.settings = config.Group{ConsumerSessionTimeout: 45 * time.Second, ShareSessionTimeout: 45 * time.Second}
	s.createTopic("t", protocol.UUID{0, 1}, 4)
	s.createTopic("u", protocol.UUID{0, 2}, 2)
	s.maxBatchBytes = 1 << 20
	s.config = Config{
		OffsetsRetention:              time.Hour,
		OffsetsRetentionCheckInterval: 10 * time.Minute,
		MaxSize:                       math.MaxInt32,
		OffsetMetadataMaxBytes:        8,
		ConsumerMaxSize:               math.MaxInt32,
		ShareMaxSize:                  math.MaxInt32,
		Assignors:                     []string{"uniform", "range"},
		AllowsUpgrade:                 true,
		AllowsDowngrade:               true,
		Shares:                        &s.shares,
		ShareCallTimeout:              time.Minute,
		Image:                         func() *metadata.Image { return s.image },
		Settings:                      func(string) config.Group { return s.settings },
		Logger:                        slog.New(slog.DiscardHandler),
	}
	s.restart()
	return s
}

func (s *script) change(record metadata.Record) {
	s.image = must(s.image.Apply(metadata.Entry{Base: s.image.Version, Records: []metadata.Record{record}}))
}

func (s *script) createTopic(name string, id protocol.UUID, partitions int) {
	s.deleteTopic(name)
	s.change(metadata.Record{CreateTopic: &metadata.Topic{
		Name: name, ID: id, Partitions: slices.Repeat([]metadata.Partition{{Leader: metadata.NoLeader, Replicas: []int32{1}}}, partitions),
	}})
}

func (s *script) deleteTopic(name string) {
	if topic := s.image.Topic(name); topic != nil {
		s.change(metadata.Record{DeleteTopic: &topic.ID})
	}
}

func (s *script) topicID(name string) (id protocol.UUID) {
	if topic := s.image.Topic(name); topic != nil {
		id = topic.ID
	}
	return id
}

type command struct {
	words   []string
	options map[string]string
}

func (c command) option(key, otherwise string) string { return cmp.Or(c.options[key], otherwise) }

func (c command) optional(key string) *string {
	if value, ok := c.options[key]; ok {
		return &value
	}
	return nil
}

func (c command) group() string { return c.option("group", "g") }

func (c command) who(word int) Identity {
	return Identity{strings.TrimPrefix(c.words[word], "-"), c.optional("instance")}
}

func (c command) generation() int32 { return int32(must(strconv.Atoi(c.words[1]))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run returns the output of one command.
func (s *script) run(line string) []string {
	s.out = nil
	fields := strings.Fields(line)
	c := command{options: make(map[string]string)}
	for _, field := range fields[1:] {
		if key, value, ok := strings.Cut(field, "="); ok {
			c.options[key] = value
		} else {
			c.words = append(c.words, field)
		}
	}
	switch fields[0] {
	case "config":
		s.config.MaxSize = must(strconv.Atoi(c.option("max-size", strconv.Itoa(s.config.MaxSize))))
		s.maxBatchBytes = must(strconv.Atoi(c.option("max-batch", strconv.Itoa(s.maxBatchBytes))))
		s.config.InitialRebalanceDelay = must(time.ParseDuration(c.option("initial-delay", "0")))
	case "wait":
		s.wait(must(time.ParseDuration(c.words[0])))
	case "restart":
		s.restart()
	case "create-topic":
		s.serial++
		s.createTopic(c.words[0], protocol.UUID{1, byte(s.serial), byte(s.serial >> 8)}, 2)
	default:
		s.step("", func(step *coordinator.Step) { s.request(step, fields[0], c) })
	}
	return s.out
}

func (s *script) request(step *coordinator.Step, verb string, c command) {
	switch verb {
	case "join":
		s.join(step, c)
	case "sync":
		s.sync(step, c)
	case "heartbeat":
		s.say("%s", name(s.shard.heartbeat(step, c.group(), c.who(0), c.generation())))
	case "leave":
		var leaving []Identity
		for i := range c.words {
			leaving = append(leaving, c.who(i))
		}
		s.sayEach(s.shard.leave(step, c.group(), leaving), nil)
	case "commit":
		s.commit(step, c)
	case "fetch":
		for _, f := range s.shard.fetchOffsets(FetchRequest{Group: c.group(), All: len(c.words) == 0, Partitions: partitions(c.words), RequireStable: c.optional("stable") != nil}) {
			text := fmt.Sprintf("%s/%d: %d %q", f.Topic, f.Partition, f.Offset, f.Metadata)
			if f.Err != nil {
				text += " " + name(f.Err)
			}
			s.say("%s", text)
		}
	case "end":
		marker := batch.Marker{ProducerID: int64(must(strconv.Atoi(c.words[0]))), Commit: c.words[1] == "commit"}
		s.log = append(s.log, marker.Batch(s.now.UnixMilli()))
		s.shard.endTransaction(marker.ProducerID, marker.Commit)
	case "delete-offsets":
		s.sayEach(s.shard.deleteOffsets(step, c.group(), partitions(c.words)))
	case "delete":
		s.say("%s", name(s.shard.deleteGroup(step, c.group())))
	case "describe":
		s.describe(c)
	case "list":
		s.say("%v", s.shard.list())
	case "delete-topic":
		s.shard.topicsDeleted(step, map[protocol.UUID]bool{s.topicID(c.words[0]): true})
		s.deleteTopic(c.words[0])
	default:
		panic("unknown command " + verb)
	}
}

func (s *script) join(step *coordinator.Step, c command) {
	version := must(strconv.Atoi(c.option("v", "3")))
	req := JoinRequest{
		Group:               c.group(),
		Identity:            c.who(0),
		SessionTimeout:      must(time.ParseDuration(c.option("session", "10s"))),
		RebalanceTimeout:    must(time.ParseDuration(c.option("rebalance", "30s"))),
		ProtocolType:        c.option("type", consumerProtocolType),
		RetriesWithMemberID: version >= 4,
		CanSkipAssignment:   version >= 9,
	}
	if req.ClientID, _, _ = strings.Cut(req.MemberID, "-"); req.ClientID == req.MemberID {
		req.MemberID = ""
	}
	subscription := kmsg.NewConsumerMemberMetadata()
	subscription.Topics = strings.Split(c.option("topics", "t"), ",")
	for protocol := range strings.SplitSeq(c.option("protocols", "range"), ",") {
		req.Protocols = append(req.Protocols, Protocol{protocol, subscription.AppendTo(nil)})
	}
	s.waiting++
	s.shard.join(step, req, func(_ *coordinator.Step, r JoinResult) {
		s.waiting--
		if r.Err != nil {
			s.say("join %s: %s id=%q", c.words[0], name(r.Err), r.MemberID)
			return
		}
		text := fmt.Sprintf("id=%s generation=%d protocol=%s leader=%s", r.MemberID, r.Generation, r.Protocol, r.LeaderID)
		for _, m := range r.Members {
			text += " +" + m.MemberID
		}
		if r.SkipAssignment {
			text += " skip-assignment"
		}
		s.say("join %s: %s", c.words[0], text)
	})
}

func (s *script) sync(step *coordinator.Step, c command) {
	req := SyncRequest{c.group(), c.who(0), c.generation(), c.optional("type"), c.optional("protocol"), make(map[string][]byte)}
	for _, word := range c.words[2:] {
		id, assignment, _ := strings.Cut(word, ":")
		req.Assignments[id] = bytes.Repeat([]byte(assignment), must(strconv.Atoi(c.option("repeat", "1"))))
	}
	s.waiting++
	s.shard.sync(step, req, func(_ *coordinator.Step, r SyncResult) {
		s.waiting--
		s.say("sync %s: %s %q", c.words[0], name(r.Err), r.Assignment)
	})
}

func (s *script) commit(step *coordinator.Step, c command) {
	req := CommitRequest{Group: c.group(), Identity: c.who(0), Generation: c.generation()}
	req.RetentionMs = must(time.ParseDuration(c.option("retention", "-1ms"))).Milliseconds()
	for _, word := range c.words[2:] {
		where, offset, _ := strings.Cut(word, ":")
		tp := partitions([]string{where})[0]
		position := Position{protocol.Offset(must(strconv.Atoi(offset))), 7, c.option("metadata", "")}
		req.Commits = append(req.Commits, Commit{tp, position, s.topicID(tp.Topic), protocol.NoTimestamp})
	}
	if c.optional("producer") == nil {
		s.sayEach(s.shard.commitOffsets(step, req))
		return
	}
	producerID := int64(must(strconv.Atoi(c.options["producer"])))
	s.sayEach(s.shard.commitTxnOffsets(step, req, producerID, func(b batch.Batch) error {
		b.SetTransactional(producerID, 0, batch.NoSequence)
		s.log = append(s.log, b)
		return nil
	}))
}

func (s *script) describe(c command) {
	d, err := s.shard.describe(c.group())
	if err != nil {
		s.say("%s", name(err))
		return
	}
	text := fmt.Sprintf("%s type=%q protocol=%q", d.State, d.ProtocolType, d.Protocol)
	for _, m := range d.Members {
		text += fmt.Sprintf(" %s:%s", m.MemberID, m.Assignment)
	}
	s.say("%s", text)
}

func partitions(words []string) (parsed []TopicPartition) {
	for _, word := range words {
		topic, index, _ := strings.Cut(word, "/")
		parsed = append(parsed, TopicPartition{topic, int32(must(strconv.Atoi(index)))})
	}
	return parsed
}

func name(err error) string {
	if err == nil {
		return "ok"
	}
	return kerr.TypedErrorForCode(protocol.Code(err)).Message
}

func (s *script) say(format string, args ...any) {
	s.said = append(s.said, fmt.Sprintf(format, args...))
}

func (s *script) sayEach(errs []error, err error) {
	if err != nil {
		s.say("refused: %s", name(err))
		return
	}
	var names []string
	for _, err := range errs {
		names = append(names, name(err))
	}
	s.say("%s", strings.Join(names, " "))
}

// step prints records before replies, which is the order the runtime keeps.
func (s *script) step(prefix string, op func(*coordinator.Step)) {
	s.stored, s.said = nil, nil
	step := coordinator.NewStep(s.now, s.agenda, s.maxBatchBytes)
	op(step)
	batches := step.Finish()
	s.log, s.tasks = append(s.log, batches...), append(s.tasks, step.Tasks()...)
	walk(batches, func(_ batch.Batch, record batch.Record) error {
		s.stored = append(s.stored, printRecord(record))
		return nil
	})
	for _, line := range append(s.stored, s.said...) {
		s.out = append(s.out, prefix+line)
	}
}

func (s *script) wait(d time.Duration) {
	start, end := s.now, s.now.Add(d)
	for due, ok := s.agenda.Next(); ok && !due.After(end); due, ok = s.agenda.Next() {
		s.now = due
		s.step(fmt.Sprintf("after %v: ", due.Sub(start)), func(*coordinator.Step) {})
	}
	s.now = end
}

func (s *script) restart() {
	s.shard, s.agenda, s.waiting, s.tasks = s.replayed(), new(coordinator.Agenda), 0, nil
	s.step("", s.shard.Loaded)
}

// replayed returns a new shard that has read the log.
func (s *script) replayed() *shard {
	loaded := newShard(&s.config, func() string { s.serial++; return strconv.Itoa(s.serial) })
	walk(s.log, loaded.Replay)
	return loaded
}

// walk overwrites each batch after its visit, as a log may.
func walk(batches []batch.Batch, visit func(batch.Batch, batch.Record) error) {
	var codecs batch.Codecs
	for _, b := range batches {
		b = bytes.Clone(b)
		must(0, codecs.Walk(b, func(record batch.Record) error { return visit(b, record) }))
		clear(b)
	}
}

func printRecord(record batch.Record) string {
	if record.Key[1] > groupKeyType {
		return fmt.Sprint("record of type ", record.Key[1])
	}
	if record.Key[1] == offsetKeyType {
		key, value := kmsg.NewOffsetCommitKey(), kmsg.NewOffsetCommitValue()
		must(0, key.ReadFrom(record.Key))
		if record.Value == nil {
			return fmt.Sprintf("erase offset %s %s/%d", key.Group, key.Topic, key.Partition)
		}
		must(0, value.ReadFrom(record.Value))
		return fmt.Sprintf("store offset %s %s/%d:%d", key.Group, key.Topic, key.Partition, value.Offset)
	}
	key, value := kmsg.NewGroupMetadataKey(), kmsg.NewGroupMetadataValue()
	must(0, key.ReadFrom(record.Key))
	if record.Value == nil {
		return "erase group " + key.Group
	}
	must(0, value.ReadFrom(record.Value))
	text := fmt.Sprintf("store group %s generation=%d", key.Group, value.Generation)
	for _, m := range value.Members {
		text += fmt.Sprintf(" %s:%s", m.MemberID, m.Assignment)
	}
	return text
}
