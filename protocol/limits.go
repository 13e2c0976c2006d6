package protocol

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxProduceElements limits a Produce request's topics, partitions and tags
// together. Each costs kmsg an allocation far above its size on the wire.
const maxProduceElements = 100_000

// A compact string can outgrow the 16-bit length that older versions, and
// stored records, must write it with. Kafka refuses it on arrival too.
var errLongString = fmt.Errorf("a string is longer than %d bytes", math.MaxInt16)

// skipTags passes over a tag section and returns the number of its tags.
func skipTags(r *kbin.Reader) int {
	tags := 0
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		r.Uvarint()
		r.Span(int(r.Uvarint()))
		tags++
	}
	return tags
}

// A measurer walks a request without allocating.
type measurer struct {
	kbin.Reader
	flexible   bool
	elements   int
	longString bool
}

func (m *measurer) length(classic func() int) int {
	if m.flexible {
		return max(0, int(m.Uvarint())-1)
	}
	return max(0, classic())
}

func (m *measurer) string() {
	n := m.length(func() int { return int(m.Int16()) })
	m.longString = m.longString || n > math.MaxInt16
	m.Span(n)
}

func (m *measurer) count() int { return m.length(func() int { return int(m.Int32()) }) }

func (m *measurer) array() int {
	n := m.count()
	m.elements += min(n, maxProduceElements+1)
	return n
}

func (m *measurer) tags() {
	if m.flexible {
		m.elements += skipTags(&m.Reader)
	}
}

func (m *measurer) fits() bool { return m.Ok() && m.elements <= maxProduceElements }

func measureProduce(req *kmsg.ProduceRequest, src []byte) error {
	m := measurer{Reader: kbin.Reader{Src: src}, flexible: req.IsFlexible()}
	m.string()    // transactional id
	m.Span(2 + 4) // acks, timeout
	for topics := m.array(); topics > 0 && m.fits(); topics-- {
		if req.Version >= 13 {
			m.Span(len(UUID{}))
		} else {
			m.string()
		}
		for partitions := m.array(); partitions > 0 && m.fits(); partitions-- {
			m.Int32()
			m.Span(m.count())
			m.tags()
		}
		m.tags()
	}
	m.tags()
	switch {
	case m.elements > maxProduceElements:
		return fmt.Errorf("it has more than %d topics, partitions and tags", maxProduceElements)
	case !m.Ok():
		return errors.New("it is cut short")
	case m.longString:
		return errLongString
	}
	return nil
}

func hasLongString(body kmsg.Request) bool { return valueHasLongString(reflect.ValueOf(body)) }

func valueHasLongString(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return v.Len() > math.MaxInt16
	case reflect.Pointer:
		return valueHasLongString(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if valueHasLongString(v.Field(i)) {
				return true
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return false
		}
		for i := range v.Len() {
			if valueHasLongString(v.Index(i)) {
				return true
			}
		}
	default:
	}
	return false
}
