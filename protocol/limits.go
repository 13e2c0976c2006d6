package protocol

import (
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
)

// An element of an array, or a tag, may take one byte on the wire and hundreds
// once it is decoded and answered. So a request is measured before kmsg sees it.
const (
	maxElements = 100_000
	// maxEchoBytes bounds the names that are repeated for each element below them,
	// as a group's and a topic's are in every partition's record or error.
	maxEchoBytes = 32 << 20
	// ElementBytes is about the most that one element takes, with its answer.
	ElementBytes = 512
	// bytesPerInnerTag is how much of a tag's value can decode to ElementBytes.
	bytesPerInnerTag = 16
	// unmeasuredBytes is the size up to which no frame can do harm.
	unmeasuredBytes = 4096
)

// A compact string can outgrow the 16-bit length that older versions, and
// stored records, must write it with. Kafka refuses it on arrival too.
var errLongString = fmt.Errorf("a string is longer than %d bytes", math.MaxInt16)

var errCutShort = errors.New("it is cut short")

// skipTags passes over a tag section and returns the elements that it counts as.
// A tag's value may be a struct with tags of its own, so its bytes count too.
func skipTags(r *kbin.Reader) int {
	tags := 0
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		r.Uvarint()
		tags += 1 + len(r.Span(int(r.Uvarint())))/bytesPerInnerTag
	}
	return tags
}

// A measurer walks a request without allocating.
type measurer struct {
	kbin.Reader
	flexible            bool
	elements, echoBytes int
	longString          bool
}

func (m *measurer) fits() bool {
	return m.Ok() && m.elements <= maxElements && m.echoBytes <= maxEchoBytes
}

func (m *measurer) length(kind fieldKind) int {
	switch {
	case m.flexible:
		return max(0, int(m.Uvarint())-1)
	case kind == stringField:
		return max(0, int(m.Int16()))
	}
	return max(0, int(m.Int32()))
}

// walk passes over one field that lies below names of nameBytes in all, and
// returns the length of a string.
func (m *measurer) walk(f *field, nameBytes int) (stringBytes int) {
	switch f.kind {
	case fixedField:
		m.Span(f.size)
	case bytesField:
		m.Span(m.length(f.kind))
	case stringField:
		stringBytes = len(m.Span(m.length(f.kind)))
		m.longString = m.longString || stringBytes > math.MaxInt16
	case arrayField:
		n := min(m.length(f.kind), maxElements+1)
		for m.elements += n; n > 0 && m.fits(); n-- {
			m.echoBytes += nameBytes
			m.walk(&f.parts[0], nameBytes)
		}
	case nullableField:
		if m.Int8() != -1 {
			m.walk(&f.parts[0], nameBytes)
		}
	case structField:
		for i := range f.parts {
			nameBytes += m.walk(&f.parts[i], nameBytes)
		}
		if m.flexible {
			m.elements += skipTags(&m.Reader)
		}
	}
	return stringBytes
}

// measure returns the memory that a request's body takes beyond its bytes.
func measure(layout *field, flexible bool, body []byte) (int, error) {
	m := measurer{Reader: kbin.Reader{Src: body}, flexible: flexible}
	switch m.walk(layout, 0); {
	case m.elements > maxElements:
		return 0, fmt.Errorf("it has more than %d topics, partitions, other elements and tags", maxElements)
	case m.echoBytes > maxEchoBytes:
		return 0, fmt.Errorf("its names, counted once for each element below them, have more than %d bytes", maxEchoBytes)
	case !m.Ok():
		return 0, errCutShort
	case m.longString:
		return 0, errLongString
	}
	return m.elements*ElementBytes + m.echoBytes, nil
}
