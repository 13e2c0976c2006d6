package kafkacli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func consumerTool() tool {
	return tool{
		name: "console-consumer", summary: "Print a topic's records", run: runConsumer,
		example: "  ottla console-consumer --topic orders --from-beginning --formatter-property print.key=true",
		flags: withConnection(
			flag{"topic NAME", "the topic's %"}, flag{"include REGEX", "the topics that match this %"},
			flag{"partition N", "only partition %, without a group"}, flag{"offset OFFSET", "its first %: a number, earliest or latest"},
			flag{"group ID", "read as the group %, and commit"}, flag{"from-beginning", "without a committed offset, start at the first record"},
			flag{"max-messages N", "end after % records"}, flag{"timeout-ms N", "end after % milliseconds without one"},
			flag{"isolation-level LEVEL", "the %: read_uncommitted (default) or read_committed"},
			flag{"command-property KEY=VALUE...", "a consumer's setting, as %"},
			flag{"formatter-property KEY=VALUE...", "what is printed, as %: print.key, print.offset, print.headers, key.separator and so on"},
			flag{"formatter-config FILE", "a % of those"}, flag{"formatter CLASS", "the % must be Kafka's DefaultMessageFormatter"},
			flag{"key-deserializer CLASS", "Kafka's % for strings or numbers"}, flag{"value-deserializer CLASS", "the same % for values"},
			flag{"skip-message-on-error", "go on after a record that cannot be printed"}, flag{"new-consumer", "read from the broker, as always"},
			flag{"whitelist REGEX", "=include"}, flag{"consumer.config FILE", "=command-config"},
			flag{"consumer-property KEY=VALUE", "=command-property"}, flag{"property KEY=VALUE", "=formatter-property"},
			flag{"blacklist REGEX", "!name the topics with --include"}, flag{"enable-systest-events", "!it serves Kafka's own tests"}),
		report: func(c *call, e exception) int {
			c.logf("ERROR Unknown error when running consumer: \n%v\n", e)
			return 1
		},
	}
}

// A consumer commits only what it has printed.
type consumer struct {
	*call
	commits   bool
	isolation int8
	printed   int64

	mu sync.Mutex
	// starts are where it began in partitions that had no offset and have given no
	// record. They are committed too, or the next run would miss what comes between.
	starts map[string]map[int32]kgo.EpochOffset
}

func (c *call) consumerProperties() (properties, error) {
	p, err := c.properties("command-config", "command-property")
	switch {
	case err != nil:
		return nil, err
	case len(c.among("topic", "include")) != 1:
		return nil, usagef("Exactly one of the following arguments is required: [topic], [include]")
	case c.has("partition") && !c.has("topic"):
		return nil, usagef("The topic is required when partition is specified.")
	case c.has("offset") && !c.has("partition"):
		return nil, usagef("The partition is required when offset is specified.")
	case c.has("offset") && c.has("from-beginning"):
		return nil, usagef("Options from-beginning and offset cannot be specified together.")
	case c.has("group") && p.text("group.id", c.text("group")) != c.text("group"):
		return nil, usagef("The group ids provided in different places do not match: '%s', '%s'", c.text("group"), p["group.id"])
	case c.has("partition") && (c.has("group") || p["group.id"] != ""):
		return nil, usagef("Options group and partition cannot be specified together.")
	case c.has("from-beginning") && p.text("auto.offset.reset", "earliest") != "earliest":
		return nil, rejectf("Can't simultaneously specify --from-beginning and 'auto.offset.reset=%s', please remove one option", p["auto.offset.reset"])
	case c.has("from-beginning"):
		p["auto.offset.reset"] = "earliest"
	}
	p.override(c.options, map[string]string{"group": "group.id", "isolation-level": "isolation.level"})
	p["client.id"] = p.text("client.id", "console-consumer")
	return p, p.refuse("interceptor.classes")
}

func (c *consumer) clientOptions(p properties) ([]kgo.Opt, error) {
	ends := map[string]kgo.Offset{"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd()}
	reset, known := ends[p.text("auto.offset.reset", "latest")]
	if !known {
		return nil, rejectf("auto.offset.reset: must be earliest or latest")
	}
	options := []kgo.Opt{kgo.ConsumeResetOffset(reset), kgo.FetchMaxWait(500 * time.Millisecond)}
	if level := p.text("isolation.level", "read_uncommitted"); level == "read_committed" {
		c.isolation, options = 1, append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	} else if level != "read_uncommitted" {
		return nil, rejectf("isolation.level: must be read_committed or read_uncommitted")
	}
	if p.enabled("allow.auto.create.topics", true) {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	switch {
	case c.has("partition"):
		start, named := ends[strings.ToLower(c.text("offset"))]
		if at, err := strconv.ParseUint(c.text("offset"), 10, 63); err == nil {
			start = kgo.NewOffset().At(int64(at))
		} else if c.has("offset") && !named {
			return nil, usagef("The provided offset value '%s' is incorrect. Valid values are 'earliest', 'latest', or a non-negative long.", c.text("offset"))
		} else if !named {
			start = reset
		}
		index := c.number("partition", 0)
		if index < 0 || index > math.MaxInt32 {
			return nil, usagef("Cannot parse argument '%d' of option partition", index)
		}
		return append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.text("topic"): {int32(index): start}})), nil
	case c.has("include"):
		options = append(options, kgo.ConsumeRegex(), kgo.ConsumeTopics("^(?:"+c.text("include")+")$"), kgo.MetadataMaxAge(5*time.Second))
	default:
		options = append(options, kgo.ConsumeTopics(c.text("topic")))
	}
	assignment, err := assignmentOptions(p)
	return slices.Concat(options, assignment, c.groupOptions(p)), err
}

func assignmentOptions(p properties) ([]kgo.Opt, error) {
	switch protocol, assignor := strings.ToLower(p.text("group.protocol", "classic")), p["group.remote.assignor"]; {
	case protocol == "classic" && assignor == "":
		return []kgo.Opt{kgo.Balancers(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer())}, nil
	case protocol == "classic":
		return nil, rejectf("group.remote.assignor: needs group.protocol=consumer")
	case protocol != "consumer":
		return nil, rejectf("group.protocol: must be classic or consumer")
	case assignor == "" || assignor == "uniform": // which is what the client asks for in place of sticky
		return []kgo.Opt{kgo.ServerSideBalancer(), kgo.Balancers(kgo.CooperativeStickyBalancer())}, nil
	case assignor == "range":
		return []kgo.Opt{kgo.ServerSideBalancer(), kgo.Balancers(kgo.RangeBalancer())}, nil
	}
	return nil, rejectf("group.remote.assignor: must be uniform or range")
}

func (c *consumer) groupOptions(p properties) []kgo.Opt {
	options := []kgo.Opt{kgo.ConsumerGroup(cmp.Or(p["group.id"], fmt.Sprint("console-consumer-", rand.IntN(100_000))))}
	if id := p["group.instance.id"]; id != "" {
		options = append(options, kgo.InstanceID(id))
	}
	if c.commits = p.enabled("enable.auto.commit", p["group.id"] != ""); !c.commits {
		return append(options, kgo.DisableAutoCommit())
	}
	return append(options, kgo.AutoCommitMarks(), kgo.BlockRebalanceOnPoll(), kgo.AdjustFetchOffsetsFn(c.fixStarts),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { c.commit() }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { c.takeStarts() }))
}

// fixStarts turns "the start" and "the end" into offsets that can be committed.
func (c *consumer) fixStarts(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	unfixed, starts := map[int64][]partition{}, map[string]map[int32]kgo.EpochOffset{}
	for topic, offsets := range assigned {
		starts[topic] = map[int32]kgo.EpochOffset{}
		for index, offset := range offsets {
			if at := offset.EpochOffset().Offset; at == earliest || at == latest {
				unfixed[at] = append(unfixed[at], partition{topic, index})
			}
		}
	}
	c.mu.Lock()
	asker := &call{client: c.client}
	c.mu.Unlock()
	for end, partitions := range unfixed {
		found, _ := asker.listOffsets(ctx, partitions, end, c.isolation) // the client keeps asking for the others
		for p, at := range found {
			assigned[p.topic][p.index], starts[p.topic][p.index] = kgo.NewOffset().At(at), kgo.EpochOffset{Epoch: -1, Offset: at}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, earlier := range c.starts { // an assignment may only add to the last
		if starts[topic] != nil {
			maps.Copy(earlier, starts[topic])
		}
		starts[topic] = earlier
	}
	c.starts = starts
	return assigned, nil
}

func runConsumer(call *call) error {
	p, propertiesErr := call.consumerProperties()
	f, formatterErr := call.formatter()
	if err := cmp.Or(propertiesErr, formatterErr); err != nil {
		return err
	}
	c := &consumer{call: call}
	options, err := c.clientOptions(p)
	if err != nil {
		return err
	}
	c.mu.Lock() // the group may form before open returns
	err = c.open(p, options...)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(c.ctx)
	if _, isFile := c.out.(*os.File); isFile {
		signal.Ignore(syscall.SIGPIPE) // to leave the group when "| head" has had enough
	}
	err = c.consume(ctx, f, c.bootstrap(p))
	err = cmp.Or(err, stop())
	c.disconnect() // which revokes the partitions, and so commits
	c.logf("Processed a total of %d messages\n", c.printed)
	return err
}

func endsInRejoining(err error) bool {
	return slices.ContainsFunc([]error{kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.FencedMemberEpoch, kerr.StaleMemberEpoch},
		func(code error) bool { return errors.Is(err, code) })
}

// poll returns the errors that last, and waits out all others.
func (c *consumer) poll(ctx context.Context, bootstrap string, limit int) ([]*kgo.Record, error) {
	if millis := c.number("timeout-ms", -1); millis >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(millis, math.MaxInt32))*time.Millisecond)
		defer cancel()
	}
	if c.printed == 0 {
		if err := c.client.Ping(ctx); isFinal(err) {
			return nil, err
		} else if err != nil && ctx.Err() == nil {
			c.logf("WARN No broker answers at %s: %v. Still trying.\n", bootstrap, err)
		}
	}
	for ctx.Err() == nil {
		c.client.AllowRebalance() // what the last poll gave is printed and marked
		fetches := c.client.PollRecords(ctx, limit)
		if records := fetches.Records(); len(records) > 0 {
			return records, nil
		}
		for _, failure := range fetches.Errors() {
			if isFinal(failure.Err) && !endsInRejoining(failure.Err) {
				return nil, failure.Err
			} else if ctx.Err() == nil {
				c.logf("WARN %v\n", failure.Err)
			}
		}
	}
	return nil, ctx.Err()
}

func (c *consumer) consume(ctx context.Context, f *formatter, bootstrap string) error {
	const batch = 500
	defer c.client.AllowRebalance()
	out, wanted := bufio.NewWriter(c.out), c.number("max-messages", -1)
	if wanted == -1 {
		wanted = math.MaxInt64
	}
	for c.printed < wanted {
		records, err := c.poll(ctx, bootstrap, int(min(batch, wanted-c.printed)))
		switch {
		case ctx.Err() != nil:
			return nil // an interrupt is the usual way to end
		case errors.Is(err, context.DeadlineExceeded):
			c.logf("ERROR Error processing message, terminating consumer process: \n%sTimeoutException\n", kafkaErrors)
			return nil
		case err != nil: // with which Kafka's ends in 0 too
			c.logf("ERROR Error processing message, terminating consumer process: \n%v\n", asException(err))
			return nil
		}
		records, err = c.write(out, f, records)
		if out.Flush() != nil {
			c.logf("Unable to write to standard out, closing consumer.\n")
			return nil // the reader has had enough, as head does
		}
		if c.mark(records); err != nil {
			return err
		}
	}
	return nil
}

// write returns the records that it is done with.
func (c *consumer) write(out *bufio.Writer, f *formatter, records []*kgo.Record) ([]*kgo.Record, error) {
	for i, r := range records {
		c.printed++
		if line, err := f.format(r); err == nil {
			_, _ = out.WriteString(line) // Flush reports it
		} else if c.has("skip-message-on-error") {
			c.logf("ERROR Error processing message, skipping this message: \n%v\n", err)
		} else {
			return records[:i], err
		}
	}
	return records, nil
}

func (c *consumer) mark(records []*kgo.Record) {
	if !c.commits {
		return
	}
	c.client.MarkCommitRecords(records...)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range records {
		delete(c.starts[r.Topic], r.Partition)
	}
}

// takeStarts forgets them, as a partition's next owner may move on from there.
func (c *consumer) takeStarts() map[string]map[int32]kgo.EpochOffset {
	c.mu.Lock()
	defer c.mu.Unlock()
	starts := c.starts
	c.starts = nil
	maps.DeleteFunc(starts, func(_ string, offsets map[int32]kgo.EpochOffset) bool { return len(offsets) == 0 })
	return starts
}

func (c *consumer) commit() {
	ctx, cancel := context.WithTimeout(c.ctx, 30*time.Second)
	defer cancel()
	starts := c.takeStarts()
	err := c.client.CommitMarkedOffsets(ctx)
	c.client.CommitOffsetsSync(ctx, starts, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, _ *kmsg.OffsetCommitResponse, failure error) {
		err = cmp.Or(err, failure)
	})
	if err != nil {
		c.logf("WARN The offsets were not committed: %v\n", asException(err))
	}
}
