package console

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol/batch"
)

var errEnough = errors.New("enough has been read")

// A scan reads one partition within a budget, which its first fetch may exceed.
type scan struct {
	*view
	partition
	search   []byte // in lower case; empty for every record
	clip     clip
	limit    int
	budget   int // of bytes, both as fetched and as unpacked
	deadline time.Time

	// examined counts records.
	examined int
}

func (s *scan) spent() bool { return s.budget <= 0 || time.Now().After(s.deadline) }

// forward returns the first matches in [from, to), and the offset to go on from.
func (s *scan) forward(from, to int64) (rows []recordRow, next int64, err error) {
	next, err = s.read(from, to, func(row recordRow) bool {
		rows = append(rows, row)
		return len(rows) < s.limit
	})
	return rows, next, err
}

// backward returns the last matches in [from, to), newest first, and the offset to go on below.
// A log can only be read forward, so it reads ever longer stretches, of which only whole ones count.
func (s *scan) backward(from, to int64) (rows []recordRow, next int64, err error) {
	const growth, longest = 4, 1 << 40
	span := int64(s.limit)
	for next = to; next > from && len(rows) < s.limit && (next == to || !s.spent()); {
		start := max(from, next-span)
		var found []recordRow
		reached, err := s.read(start, next, func(row recordRow) bool {
			if found = append(found, row); len(found) > s.limit-len(rows) {
				found = found[1:]
			}
			return true
		})
		switch {
		case err != nil || reached < next && (next < to || span == 1):
			return rows, next, err
		case reached < next: // the records are so large that one will have to do
			span = 1
			continue
		}
		slices.Reverse(found)
		if rows, next, span = append(rows, found...), start, min(span*growth, longest); len(rows) == s.limit {
			next = int64(rows[len(rows)-1].Offset)
		}
	}
	return rows, next, nil
}

// read hands over the matches in [from, to) until take has enough, and returns how far it came.
func (s *scan) read(from, to int64, take func(recordRow) bool) (next int64, err error) {
	for next = from; next < to && (next == from || !s.spent()); {
		p, err := s.fetch(next, to)
		if err != nil {
			return next, err
		} else if len(p.RecordBatches) == 0 { // compaction has left nothing from here on
			return to, nil
		}
		s.budget -= len(p.RecordBatches)
		before := next
		if next, err = s.walk(p, next, to, take); errors.Is(err, errEnough) {
			return next, nil
		} else if err != nil {
			return next, err
		} else if next == before {
			return next, kerr.CorruptMessage
		}
	}
	return min(next, to), nil
}

// fetch reads as a read_committed consumer for as far as that can, since only those are told what was aborted.
func (s *scan) fetch(offset, to int64) (*kmsg.FetchResponseTopicPartition, error) {
	const fetchBytes, guessedRecordBytes = 512 << 10, 1 << 10
	req, t, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset = s.index, offset
	p.PartitionMaxBytes = int32(min(to-offset, fetchBytes/guessedRecordBytes) * guessedRecordBytes)
	if len(s.search) == 0 {
		p.PartitionMaxBytes = min(p.PartitionMaxBytes, int32(s.limit)*guessedRecordBytes)
	}
	t.Topic, t.Partitions = s.partition.topic, append(t.Partitions, p)
	req.Version, req.ReplicaID, req.MaxBytes, req.Topics = 12, -1, fetchBytes, append(req.Topics, t)
	req.IsolationLevel = 1
	stable, err := s.fetchOnce(req)
	if err != nil || len(stable.RecordBatches) > 0 {
		return stable, err
	}
	req.IsolationLevel = 0
	rest, err := s.fetchOnce(req)
	if err == nil { // whatever has been decided since, this answer does not say how
		rest.LastStableOffset = min(offset, stable.LastStableOffset)
	}
	return rest, err
}

func (s *scan) fetchOnce(req *kmsg.FetchRequest) (*kmsg.FetchResponseTopicPartition, error) {
	resp, err := ask[*kmsg.FetchResponse](s.view, s.leaderOf(s.partition), req)
	if err != nil {
		return nil, err
	} else if len(resp.Topics) == 0 {
		return nil, errors.New("the user's quota is used up")
	}
	answer := &resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

func (s *scan) walk(p *kmsg.FetchResponseTopicPartition, from, to int64, take func(recordRow) bool) (next int64, err error) {
	next = from
	for data := p.RecordBatches; next < to; {
		var b batch.Batch
		if b, data, err = batch.Cut(data); b == nil || err != nil {
			return next, err
		}
		f := fateOf(b, p)
		err = s.server.codecs.Walk(b, func(r batch.Record) error {
			offset := int64(b.BaseOffset()) + int64(r.OffsetDelta)
			if b.Codec() != batch.None {
				s.budget -= len(r.Key) + len(r.Value)
			}
			if offset < next || offset >= to {
				return nil
			}
			s.examined, next = s.examined+1, offset+1
			if (len(s.search) == 0 || !b.IsControl() && holds(r, s.search)) && !take(s.clip.row(s.index, b, r, f)) {
				return errEnough
			}
			return nil
		})
		if err != nil {
			return next, err
		}
		if next = max(next, int64(b.NextOffset())); b.Codec() != batch.None && s.spent() {
			break
		}
	}
	return next, nil
}

// fateOf is given a response's batches in order, and strikes off each aborted transaction at its marker.
func fateOf(b batch.Batch, p *kmsg.FetchResponseTopicPartition) fate {
	covers := func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return t.ProducerID == b.ProducerID() && t.FirstOffset <= int64(b.BaseOffset())
	}
	switch marker, _ := b.Marker(); {
	case b.IsControl() && marker.Commit:
		return commitMarker
	case b.IsControl():
		p.AbortedTransactions = slices.DeleteFunc(p.AbortedTransactions, covers)
		return abortMarker
	case !b.IsTransactional():
		return ""
	case slices.ContainsFunc(p.AbortedTransactions, covers):
		return aborted
	case int64(b.BaseOffset()) >= p.LastStableOffset:
		return pending
	}
	return committed
}
