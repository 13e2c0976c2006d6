package console

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"

	"github.com/ottla/ottla/protocol/batch"
)

// A clip says how much of a record is sent.
type clip struct{ key, value, headers, header int }

func previewClip() clip { return clip{key: 256, value: 1 << 10, headers: 8, header: 128} }
func wholeClip() clip   { return clip{key: 64 << 10, value: 1 << 20, headers: 256, header: 4 << 10} }

// A content is a key or a value. It is nil for null.
type content struct {
	// Data is hexadecimal if the bytes are Binary.
	Data   string `json:"data"`
	Binary bool   `json:"binary"`
	Size   int    `json:"size"`
	Shown  int    `json:"shown"`
}

func contentOf(data []byte, limit int) *content {
	if data == nil {
		return nil
	}
	shown := data[:min(len(data), limit)]
	text := shown
	for len(text) < len(data) && len(text) > len(shown)-utf8.UTFMax && !utf8.RuneStart(data[len(text)]) {
		text = text[:len(text)-1]
	}
	if isText(text) {
		return &content{string(text), false, len(data), len(text)}
	}
	return &content{hex.EncodeToString(shown), true, len(data), len(shown)}
}

// isText allows a stray control character, but not the many of a small number or of Protobuf.
func isText(data []byte) bool {
	controls := 0
	for _, c := range data {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			controls++
		}
	}
	return controls*8 <= len(data) && bytes.IndexByte(data, 0) < 0 && utf8.Valid(data)
}

type headerRow struct {
	Key   *content `json:"key"`
	Value *content `json:"value"`
}

// A fate is what a transaction has made of a record.
type fate string

const (
	committed fate = "committed"
	aborted   fate = "aborted"
	// pending is at or past the last stable offset, where read_committed consumers wait.
	pending      fate = "pending"
	commitMarker fate = "commit marker"
	abortMarker  fate = "abort marker"
)

type recordRow struct {
	Partition   int32       `json:"partition"`
	Offset      exact       `json:"offset"`
	Timestamp   exact       `json:"timestamp"`
	Key         *content    `json:"key"`
	Value       *content    `json:"value"`
	Headers     []headerRow `json:"headers"`
	HeaderCount int         `json:"headerCount"`
	Fate        fate        `json:"fate"`
	Codec       string      `json:"codec"`
	ProducerID  exact       `json:"producerId"`
}

func (c clip) row(index int32, b batch.Batch, r batch.Record, f fate) recordRow {
	row := recordRow{
		Partition: index, Offset: exact(b.BaseOffset()) + exact(r.OffsetDelta), Timestamp: exact(r.Timestamp),
		Key: contentOf(r.Key, c.key), Value: contentOf(r.Value, c.value), Headers: []headerRow{},
		Fate: f, Codec: b.Codec().String(), ProducerID: exact(b.ProducerID()),
	}
	for h := range r.Headers() {
		if row.HeaderCount++; row.HeaderCount <= c.headers {
			row.Headers = append(row.Headers, headerRow{contentOf(h.Key, c.header), contentOf(h.Value, c.header)})
		}
	}
	return row
}

// holds looks for text that is in lower case.
func holds(r batch.Record, text []byte) bool {
	in := func(data []byte) bool { return bytes.Contains(bytes.ToLower(data), text) }
	for h := range r.Headers() {
		if in(h.Key) || in(h.Value) {
			return true
		}
	}
	return in(r.Key) || in(r.Value)
}
