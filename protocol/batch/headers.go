package batch

import (
	"encoding/binary"
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
)

// A Header is one of a record's. A nil value is null.
type Header struct{ Key, Value []byte }

// Headers yields those of a record, whose bytes they share.
func (r Record) Headers() iter.Seq[Header] {
	return func(yield func(Header) bool) {
		w := walker{data: r.headers}
		for range w.varint(binary.MaxVarintLen32) {
			if !yield(Header{w.bytes(), w.bytes()}) {
				return
			}
		}
	}
}

// SetHeaders replaces those of a record that is to be built into a batch.
func (r *Record) SetHeaders(headers []Header) {
	r.headers = binary.AppendVarint(nil, int64(len(headers)))
	for _, h := range headers {
		r.headers = append(binary.AppendVarint(r.headers, int64(len(h.Key))), h.Key...)
		r.headers = kbin.AppendVarintBytes(r.headers, h.Value)
	}
}
