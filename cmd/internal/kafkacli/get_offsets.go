package kafkacli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func offsetsTool() tool {
	return tool{
		name: "get-offsets", summary: "Print partitions' offsets", run: runOffsets,
		example: "  ottla get-offsets --topic orders --time earliest",
		flags: withConnection(
			flag{"topic PATTERN", "the topics that match this %"}, flag{"partitions LIST", "only this % of partitions"},
			flag{"topic-partitions LIST", "a % of topics' partitions, as in a:0,b:1-3,c.*"},
			flag{"time TIME", "the %: latest (default), earliest, max-timestamp, or milliseconds since 1970"},
			flag{"exclude-internal-topics", "leave out internal topics"}, flag{"broker-list HOST:PORT", "=bootstrap-server"},
			flag{"offsets N", "how many offsets of each partition; % must be 1"},
			flag{"max-wait-ms N", "wait % milliseconds for a broker"}),
		report: func(c *call, e exception) int {
			c.logf("Error occurred: %s\n", e.message)
			return 1
		},
	}
}

func parseTime(text string) (int64, error) {
	names := []string{"latest", "earliest", "max-timestamp", "earliest-local", "latest-tiered", "earliest-pending-upload"}
	if i := slices.Index(names, text); i >= 0 {
		return int64(-1 - i), nil
	}
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, illegalArgument("Malformed time argument %s. Please use -1 or latest / -2 or earliest / -3 or max-timestamp / -4 or earliest-local / "+
			"-5 or latest-tiered / -6 or earliest-pending-upload, or a specified long format timestamp", text)
	}
	return millis, nil
}

// A partitionRange has the partitions of some topics from first to before end.
type partitionRange struct {
	topics     *regexp.Regexp
	first, end int64
}

func (c *call) partitionRanges() (ranges []partitionRange, err error) {
	if !c.has("topic-partitions") {
		topics, err := includeList(cmp.Or(c.text("topic"), ".*"))
		if c.text("partitions") == "" {
			return []partitionRange{{topics, 0, math.MaxInt32}}, err
		}
		indexes, ok := parseNumbers(c.text("partitions"), ",")
		if !ok {
			return nil, fmt.Errorf("--partitions expects a comma separated list of numeric partition ids, but received: %s", c.text("partitions"))
		}
		for _, i := range indexes {
			ranges = append(ranges, partitionRange{topics, int64(i), int64(i) + 1})
		}
		return ranges, err
	}
	if len(c.among("topic", "partitions")) > 0 {
		return nil, errors.New("--topic-partitions cannot be used with --topic or --partitions")
	}
	form := regexp.MustCompile(`^([^:]*)(?::(\d{0,9})(-?)(\d{0,9}))?$`)
	for rule := range strings.SplitSeq(c.text("topic-partitions"), ",") {
		found := form.FindStringSubmatch(rule)
		if found == nil {
			return nil, illegalArgument("Invalid rule specification: %s", rule)
		}
		r := partitionRange{end: math.MaxInt32}
		if r.topics, err = includeList(cmp.Or(found[1], ".*")); err != nil {
			return nil, err
		}
		if r.first, _ = strconv.ParseInt(found[2], 10, 64); found[2] != "" && found[3] == "" {
			r.end = r.first + 1
		} else if found[4] != "" {
			r.end, _ = strconv.ParseInt(found[4], 10, 64)
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func runOffsets(c *call) error {
	if c.number("offsets", 1) != 1 {
		return usagef("--offsets is not supported with more than 1: a broker gives one offset for a time")
	}
	millis, timeErr := parseTime(cmp.Or(c.text("time"), "latest"))
	ranges, rangesErr := c.partitionRanges()
	p, err := c.properties("command-config", "")
	if err = cmp.Or(timeErr, rangesErr, err); err != nil {
		return err
	}
	p.override(c.options, map[string]string{"max-wait-ms": "default.api.timeout.ms"})
	if err := c.connectWith(p); err != nil {
		return err
	}
	cluster, err := c.metadata()
	if err != nil {
		return err
	}
	var chosen []partition
	for _, t := range cluster.Topics {
		for _, p := range t.Partitions {
			if (!t.IsInternal || !c.has("exclude-internal-topics")) && slices.ContainsFunc(ranges, func(r partitionRange) bool {
				return r.topics.MatchString(*t.Topic) && r.first <= int64(p.Partition) && int64(p.Partition) < r.end
			}) {
				chosen = append(chosen, partition{*t.Topic, p.Partition})
			}
		}
	}
	if len(chosen) == 0 {
		return illegalArgument("Could not match any topic-partitions with the specified filters")
	}
	slices.SortFunc(chosen, func(a, b partition) int { return cmp.Compare(a.String(), b.String()) }) // 10 before 2, as Kafka's
	offsets, failures := c.listOffsets(c.ctx, chosen, millis, 0)
	for _, p := range chosen {
		if err := failures[p]; err != nil {
			c.logf("Skip getting offsets for topic-partition %s due to error: %v\n", p, asException(err))
		} else if offsets[p] >= 0 {
			c.printf("%s:%d:%d\n", p.topic, p.index, offsets[p])
		}
	}
	return nil
}
