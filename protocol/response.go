package protocol

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Hole is a record field of a response whose bytes the caller sends itself.
type Hole struct {
	Field *[]byte // points into the response
	Size  int
	// At is where the bytes belong in the encoded frame. AppendResponse sets it.
	At int
}

// AppendResponse appends resp's frame to dst. Its length counts the holes,
// which must be in the order of their fields, but their bytes are left out.
func AppendResponse(dst []byte, correlationID int32, resp kmsg.Response, holes []Hole) ([]byte, error) {
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, 0)
	dst = binary.BigEndian.AppendUint32(dst, uint32(correlationID))
	// A client reads ApiVersions' header before it knows what the broker speaks.
	if resp.IsFlexible() && resp.Key() != kmsg.ApiVersions.Int16() {
		dst = append(dst, 0)
	}
	if len(holes) == 0 {
		dst = resp.AppendTo(dst)
	} else {
		dst = appendAroundHoles(dst, resp, holes)
	}
	size := int64(len(dst) - start - LengthSize)
	for _, hole := range holes {
		size += int64(hole.Size)
	}
	if dst == nil || size > math.MaxInt32 {
		return nil, fmt.Errorf("the %s v%d response is too long to encode", kmsg.NameForKey(resp.Key()), resp.GetVersion())
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(size))
	return dst, nil
}

// appendAroundHoles encodes resp twice, with a different one-byte placeholder
// in each hole. The bytes that differ are the holes, at any version, as long as
// no record field sits inside a tagged field, which states its own size.
func appendAroundHoles(dst []byte, resp kmsg.Response, holes []Hole) []byte {
	const placeholders = "\x00\x01"
	start := len(dst)
	for _, placeholder := range []byte(placeholders) {
		field := []byte{placeholder}
		for _, hole := range holes {
			*hole.Field = field
		}
		if dst = resp.AppendTo(dst); dst == nil {
			return nil
		}
	}
	// The result is built after the two encodings, then moved over them.
	end := len(dst)
	first, second := dst[start:(start+end)/2], dst[(start+end)/2:]
	from := 0
	for i := range holes {
		at := from
		for first[at] == second[at] {
			at++
		}
		if resp.IsFlexible() {
			dst = binary.AppendUvarint(append(dst, first[from:at-1]...), uint64(holes[i].Size)+1)
		} else {
			dst = binary.BigEndian.AppendUint32(append(dst, first[from:at-4]...), uint32(holes[i].Size))
		}
		holes[i].At = start + len(dst) - end
		from = at + 1
	}
	dst = append(dst, first[from:]...)
	return append(dst[:start], dst[end:]...)
}
