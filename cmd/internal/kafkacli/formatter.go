package kafkacli

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

type deserializer func([]byte) (string, error)

// A formatter prints records as Kafka's DefaultMessageFormatter does.
type formatter struct {
	properties
	deserializers map[string]deserializer // by key, value or headers
}

func (c *call) formatter() (*formatter, error) {
	if class := c.text("formatter"); class != "" && !strings.HasSuffix(class, ".DefaultMessageFormatter") {
		return nil, usagef("--formatter %s is not supported: Ottla loads no Java classes", class)
	}
	p, err := c.properties("formatter-config", "formatter-property")
	if err != nil {
		return nil, err
	}
	p.override(c.options, map[string]string{"key-deserializer": "key.deserializer", "value-deserializer": "value.deserializer"})
	f := &formatter{p, map[string]deserializer{}}
	for _, part := range []string{"key", "value", "headers"} {
		if f.deserializers[part] = deserializerOf(p[part+".deserializer"]); f.deserializers[part] == nil {
			return nil, usagef("%s.deserializer %s is not supported: Ottla has those of Kafka for strings and numbers", part, p[part+".deserializer"])
		}
	}
	return f, nil
}

func deserializerOf(class string) deserializer {
	name := strings.TrimPrefix(class, "org.apache.kafka.common.serialization.")
	signature := strings.NewReplacer("Float", "", "Double", "").Replace(name) // as those two sign their errors
	fixed := func(size int, show func([]byte) string) deserializer {
		return func(data []byte) (string, error) {
			if len(data) != size {
				return "", exception{class: kafkaErrors + "SerializationException", message: fmt.Sprintf("Size of data received by %s is not %d", signature, size)}
			}
			return show(data), nil
		}
	}
	switch order := binary.BigEndian; name {
	case "", "StringDeserializer":
		return func(data []byte) (string, error) { return string(data), nil }
	case "ShortDeserializer":
		return fixed(2, func(b []byte) string { return fmt.Sprint(int16(order.Uint16(b))) })
	case "IntegerDeserializer":
		return fixed(4, func(b []byte) string { return fmt.Sprint(int32(order.Uint32(b))) })
	case "LongDeserializer":
		return fixed(8, func(b []byte) string { return fmt.Sprint(int64(order.Uint64(b))) })
	case "FloatDeserializer":
		return fixed(4, func(b []byte) string { return javaFloat(float64(math.Float32frombits(order.Uint32(b))), 32) })
	case "DoubleDeserializer":
		return fixed(8, func(b []byte) string { return javaFloat(math.Float64frombits(order.Uint64(b)), 64) })
	}
	return nil
}

func (f *formatter) format(r *kgo.Record) (line string, err error) {
	var fields []string
	show := func(part string, data []byte) string {
		if data == nil {
			return f.text("null.literal", "null")
		}
		text, failure := f.deserializers[part](data)
		if failure != nil {
			err = failure
		}
		return text
	}
	add := func(name string, field func() string) {
		if f.enabled(name, name == "print.value") {
			fields = append(fields, field())
		}
	}
	add("print.timestamp", func() string {
		if r.Attrs.TimestampType() == 1 {
			return fmt.Sprint("LogAppendTime:", r.Timestamp.UnixMilli())
		}
		return fmt.Sprint("CreateTime:", r.Timestamp.UnixMilli())
	})
	add("print.partition", func() string { return fmt.Sprint("Partition:", r.Partition) })
	add("print.offset", func() string { return "Offset:" + strconv.FormatInt(r.Offset, 10) })
	add("print.delivery", func() string { return "Delivery:NOT_PRESENT" })
	add("print.epoch", func() string { return "Epoch:NOT_PRESENT" }) // Kafka's consumer drops it before it formats
	add("print.headers", func() string {
		if len(r.Headers) == 0 {
			return "NO_HEADERS"
		}
		var headers []string
		for _, h := range r.Headers {
			headers = append(headers, h.Key+":"+show("headers", h.Value))
		}
		return strings.Join(headers, f.text("headers.separator", ","))
	})
	add("print.key", func() string { return show("key", r.Key) })
	add("print.value", func() string { return show("value", r.Value) })
	if fields == nil {
		return "", nil
	}
	return strings.Join(fields, f.text("key.separator", "\t")) + f.text("line.separator", "\n"), err
}
