package kafkacli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A lineReader makes records of lines with the form [HEADERS DELIMITER][KEY SEPARATOR]VALUE.
type lineReader struct {
	properties
	betweenHeaders *regexp.Regexp
	lines          int
}

func newLineReader(p properties) (r *lineReader, err error) {
	for key, unset := range map[string]string{"key.separator": "\t", "headers.delimiter": "\t", "headers.separator": ",", "headers.key.separator": ":"} {
		p[key] = p.text(key, unset)
	}
	for _, pair := range [][2]string{
		{"headers.delimiter", "headers.separator"}, {"headers.delimiter", "headers.key.separator"}, {"headers.separator", "headers.key.separator"},
		{"null.marker", "key.separator"}, {"null.marker", "headers.separator"}, {"null.marker", "headers.delimiter"}, {"null.marker", "headers.key.separator"},
	} {
		if first, given := p[pair[0]]; given && first == p[pair[1]] {
			return nil, fmt.Errorf("%s and %s may not be equal", pair[0], pair[1])
		}
	}
	r = &lineReader{properties: p}
	if r.betweenHeaders, err = regexp.Compile(p["headers.separator"]); err != nil {
		return nil, fmt.Errorf("headers.separator: %w", err)
	}
	return r, nil
}

func (r *lineReader) field(text string) []byte {
	if marker, given := r.properties["null.marker"]; given && text == marker {
		return nil
	}
	return []byte(text)
}

func (r *lineReader) malformed(format string, args ...any) error {
	return exception{class: "org.apache.kafka.common.KafkaException", message: fmt.Sprintf(format, args...)}
}

func (r *lineReader) read(line string) (*kgo.Record, error) {
	r.lines++
	rest, parts := line, [2][]byte{}
	for i, part := range [][2]string{{"parse.headers", "headers.delimiter"}, {"parse.key", "key.separator"}} {
		if !r.enabled(part[0], false) {
			continue
		}
		if before, after, found := strings.Cut(rest, r.properties[part[1]]); found {
			parts[i], rest = r.field(before), after
		} else if !r.enabled("ignore.error", false) {
			return nil, r.malformed("No %s found on line number %d: '%s'", strings.ReplaceAll(part[1], ".", " "), r.lines, line)
		}
	}
	record := &kgo.Record{Key: parts[1], Value: r.field(rest)}
	if parts[0] == nil {
		return record, nil
	}
	pairs := r.betweenHeaders.Split(string(parts[0]), -1)
	for len(pairs) > 1 && pairs[len(pairs)-1] == "" { // as Java splits
		pairs = pairs[:len(pairs)-1]
	}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, r.properties["headers.key.separator"])
		header := kgo.RecordHeader{Key: key}
		switch {
		case found && r.field(key) == nil:
			return nil, r.malformed("Header keys should not be equal to the null marker '%s' as they can't be null", key)
		case found:
			header.Value = r.field(value)
		case !r.enabled("ignore.error", false):
			return nil, r.malformed("No header key separator found in pair '%s' on line number %d", pair, r.lines)
		}
		record.Headers = append(record.Headers, header)
	}
	return record, nil
}
