package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/replica"
)

// The bounds of one request for records.
const (
	maxScanBytes      = 64 << 20
	maxScanTime       = 2 * time.Second
	maxScanPartitions = 128
)

// A stretch is the offsets [from, to) of a partition.
type stretch struct{ from, to int64 }

// A cursor is an offset for each partition, written as 0:12,3:40.
type cursor map[int32]int64

func (c cursor) MarshalText() (text []byte, _ error) {
	for _, index := range slices.Sorted(maps.Keys(c)) {
		text = fmt.Appendf(text, ",%d:%d", index, c[index])
	}
	return bytes.TrimPrefix(text, []byte(",")), nil
}

func parseCursor(text string) (cursor, error) {
	c := cursor{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		var index int32
		var offset int64
		if _, err := fmt.Sscanf(item, "%d:%d", &index, &offset); err != nil || len(c) == maxScanPartitions {
			return nil, refuse(http.StatusBadRequest, "The cursor is malformed.")
		}
		c[index] = offset
	}
	return c, nil
}

// A browse is a request for records. It goes from the newest back, unless it says
// where to start. With a cursor it goes on, and with a tail it shows what is newer than that.
type browse struct {
	partitions       []partition
	backward         bool
	offset, time     int64 // -1 if not given
	cursor, tailFrom cursor
	// postponed is the part of the cursor whose leaders did not answer.
	postponed cursor
}

func (v *view) parseBrowse(r *http.Request) (*browse, error) {
	topic, err := v.findTopic(r.FormValue("topic"), auth.Read)
	if err != nil {
		return nil, err
	}
	b := &browse{partitions: partitionsOf(topic), postponed: cursor{}}
	var errs [5]error
	var index int64
	index, errs[0] = wholeNumber(r, "partition", -1)
	b.offset, errs[1] = wholeNumber(r, "offset", -1)
	b.time, errs[2] = wholeNumber(r, "time", -1)
	b.cursor, errs[3] = parseCursor(r.FormValue("cursor"))
	b.tailFrom, errs[4] = parseCursor(r.FormValue("tail"))
	b.backward = b.offset < 0 && b.time < 0
	if index >= int64(len(b.partitions)) {
		return nil, refuse(http.StatusNotFound, "The topic has partitions 0 to %d.", len(b.partitions)-1)
	} else if index >= 0 {
		b.partitions = b.partitions[index : index+1]
	}
	return b, cmp.Or(errs[:]...)
}

// stretches are what is left to read, and ends are where a tail would go on. A partition is rewound if it ends before the given tail.
func (v *view) stretches(b *browse) (left map[int32]stretch, ends cursor, rewound bool) {
	starts, latest := v.offsetsAt(b.partitions, replica.Earliest), v.offsetsAt(b.partitions, replica.Latest)
	left, ends = map[int32]stretch{}, maps.Clone(b.tailFrom)
	var chosen []partition
	filled, crowdedOut := 0, false
	for _, p := range b.partitions {
		start, hasStart := starts[p]
		end, hasEnd := latest[p]
		_, followed := ends[p.index]
		at, unfinished := b.cursor[p.index]
		rewound = rewound || hasEnd && end < b.tailFrom[p.index]
		if hasStart && start < end {
			filled++
		}
		switch {
		case !hasStart || !hasEnd:
			v.note("Partitions without a leader that answers are left out.")
			if unfinished {
				b.postponed[p.index] = at
			}
		case start == end || len(b.cursor) > 0 && !unfinished:
		case !followed && len(ends) == maxScanPartitions:
			crowdedOut = true
		default:
			chosen, left[p.index], ends[p.index] = append(chosen, p), stretch{start, end}, end
		}
	}
	if crowdedOut || filled > maxScanPartitions { // on later pages too, or the last would pass for the topic's end
		v.note("Only %d of the partitions that hold records are read. Choose a partition to see another.", maxScanPartitions)
	}
	var atTime map[partition]int64
	if b.time >= 0 && len(b.cursor) == 0 {
		atTime = v.offsetsAt(chosen, b.time)
	}
	for _, p := range chosen {
		s := left[p.index]
		switch at, resumes := b.cursor[p.index]; {
		case resumes && b.backward:
			s.to = min(s.to, at)
		case resumes:
			s.from = max(s.from, at)
		case b.time >= 0:
			if at, found := atTime[p]; found && at >= 0 {
				s.from = at
			} else {
				s.from = s.to
			}
		default:
			s.from = max(s.from, b.offset, b.tailFrom[p.index])
		}
		if left[p.index] = s; s.from >= s.to {
			delete(left, p.index)
		}
	}
	return left, ends, rewound
}

// logOf changes when a topic is made anew. After a reset one may have its old id, but no data directory has.
func (v *view) logOf(p partition) string {
	topic := v.image.Topic(p.topic)
	if b := v.image.Broker(topic.Partitions[p.index].Replicas[0]); b != nil {
		return topic.ID.String() + b.DirectoryID.String()
	}
	return topic.ID.String()
}

type recordPage struct {
	Records []recordRow `json:"records"`
	// Next is empty if there is no more.
	Next cursor `json:"next"`
	Tail cursor `json:"tail"`
	// Log goes with the tail, whose offsets mean nothing in another.
	Log string `json:"log"`
	// Stale means that records before the given tail are gone, and others may have taken their offsets.
	Stale bool `json:"stale"`
	// Cut means that a bound ended the reading before the page was full.
	Cut      bool     `json:"cut"`
	Examined int      `json:"examined"`
	Notes    []string `json:"notes"`
}

func (v *view) records(r *http.Request) (any, error) {
	b, err := v.parseBrowse(r)
	if err != nil {
		return nil, err
	}
	done, err := v.beginReading()
	if err != nil {
		return nil, err
	}
	defer done()
	left, ends, rewound := v.stretches(b)
	result := recordPage{Records: []recordRow{}, Next: cursor{}, Tail: ends, Log: v.logOf(b.partitions[0])}
	result.Stale = rewound || r.FormValue("log") != "" && r.FormValue("log") != result.Log
	for _, index := range slices.Sorted(maps.Keys(left)) {
		s := scan{
			view: v, partition: partition{b.partitions[0].topic, index}, search: bytes.ToLower([]byte(r.FormValue("q"))),
			clip: previewClip(), limit: pageSize, budget: maxScanBytes / len(left), deadline: time.Now().Add(maxScanTime / time.Duration(len(left))),
		}
		result.add(&s, left[index], b.backward)
	}
	maps.DeleteFunc(result.Next, func(index int32, next int64) bool {
		return b.backward && next <= left[index].from || !b.backward && next >= left[index].to
	})
	maps.Copy(result.Next, b.postponed)
	result.Notes = v.notes
	return result, nil
}

// add merges a partition's records in by time, and keeps each partition's in their
// order. What does not fit is left for the next page.
func (p *recordPage) add(s *scan, within stretch, backward bool) {
	read, end, sign := s.forward, within.to, 1
	if backward {
		read, end, sign = s.backward, within.from, -1
	}
	rows, next, err := read(within.from, within.to)
	if err != nil {
		s.note("Partition %d could not be read: %s.", s.index, errorName(err))
	}
	p.Next[s.index], p.Examined = next, p.Examined+s.examined
	p.Cut = p.Cut || err == nil && len(rows) < s.limit && next != end
	var merged []recordRow
	for others := p.Records; len(others)+len(rows) > 0; {
		if len(rows) == 0 || len(others) > 0 && sign*cmp.Compare(others[0].Timestamp, rows[0].Timestamp) <= 0 {
			merged, others = append(merged, others[0]), others[1:]
		} else {
			merged, rows = append(merged, rows[0]), rows[1:]
		}
	}
	p.Records = listOf(merged[:min(len(merged), s.limit)])
	for _, dropped := range slices.Backward(merged[len(p.Records):]) {
		if p.Next[dropped.Partition] = int64(dropped.Offset); backward {
			p.Next[dropped.Partition]++
		}
	}
}

// record returns one, with far more of its content than a list has.
func (v *view) record(r *http.Request) (any, error) {
	b, err := v.parseBrowse(r)
	if err != nil {
		return nil, err
	} else if len(b.partitions) > 1 || b.offset < 0 || b.offset == math.MaxInt64 {
		return nil, refuse(http.StatusBadRequest, "Name a partition and an offset.")
	}
	done, err := v.beginReading()
	if err != nil {
		return nil, err
	}
	defer done()
	s := scan{view: v, partition: b.partitions[0], clip: wholeClip(), limit: 1}
	rows, _, err := s.forward(b.offset, b.offset+1)
	if err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
		return nil, fmt.Errorf("the record could not be read: %s", errorName(err))
	} else if len(rows) == 0 {
		return nil, refuse(http.StatusNotFound, "There is no record at this offset.")
	}
	return rows[0], nil
}

func (v *view) beginReading() (done func(), err error) {
	select {
	case v.server.readers <- struct{}{}:
		return func() { <-v.server.readers }, nil
	case <-time.After(maxScanTime):
	case <-v.ctx.Done():
	}
	return nil, refuse(http.StatusTooManyRequests, "%d other searches are under way. Try again in a moment.", maxReaders)
}
