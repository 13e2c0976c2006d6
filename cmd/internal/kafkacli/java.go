package kafkacli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	kafkaVersion = "4.4.0"
	kafkaErrors  = "org.apache.kafka.common.errors."
)

// An exception is an error as Java prints it.
type exception struct {
	class, message string
	code           *kerr.Error
}

func (e exception) Error() string { return e.class + ": " + e.message }

func (e exception) Is(target error) bool { return e.code != nil && target == e.code }

// awaited is the trace of an exception that came out of a future.
func (e exception) awaited() string {
	return fmt.Sprintf("java.util.concurrent.ExecutionException: %v\nCaused by: %v\n", e, e)
}

func illegalArgument(format string, args ...any) error {
	return exception{class: "java.lang.IllegalArgumentException", message: fmt.Sprintf(format, args...)}
}

// refusal returns the error in a broker's answer, if there is one.
func refusal(code int16, message *string) error {
	if code == 0 {
		return nil
	}
	e := asException(kerr.ErrorForCode(code))
	if message != nil {
		e.message = *message
	}
	return e
}

func asException(err error) exception {
	if e, ok := errors.AsType[exception](err); ok {
		return e
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		e := exception{kafkaErrors + className(code), code.Description, code}
		if _, brokers, found := strings.Cut(err.Error(), code.Error()+": "); found { // as kgo adds a broker's message
			e.message = brokers
		}
		return e
	}
	if isTLSRefusal(err) {
		return exception{class: kafkaErrors + "SslAuthenticationException", message: "SSL handshake failed: " + err.Error()}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return exception{class: kafkaErrors + "TimeoutException", message: err.Error()}
	}
	return exception{class: "org.apache.kafka.common.KafkaException", message: err.Error()}
}

func className(code *kerr.Error) string {
	name := cmp.Or(map[*kerr.Error]string{
		kerr.TopicAlreadyExists: "TOPIC_EXISTS", kerr.InvalidConfig: "INVALID_CONFIGURATION", kerr.NonEmptyGroup: "GROUP_NOT_EMPTY",
		kerr.MessageTooLarge: "RECORD_TOO_LARGE", kerr.RequestTimedOut: "TIMEOUT", kerr.UnknownServerError: "UNKNOWN_SERVER",
	}[code], strings.TrimSuffix(strings.TrimSuffix(code.Message, "_FAILED"), "_EXCEPTION"))
	var class strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		class.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return class.String() + "Exception"
}

// inHashOrder sorts as a HashMap that was filled in the present order would list them.
func inHashOrder[T any](items []T, key func(T) string) {
	buckets := uint32(16)
	for len(items) > int(buckets/4*3) {
		buckets *= 2
	}
	bucket := func(item T) (hash uint32) {
		for _, unit := range utf16.Encode([]rune(key(item))) {
			hash = 31*hash + uint32(unit)
		}
		return (hash ^ hash>>16) % buckets
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(bucket(a), bucket(b)) })
}

// javaFloat is Double.toString, or Float.toString for 32 bits.
func javaFloat(v float64, bits int) string {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(v))
	}
	format := byte('f')
	if size := math.Abs(v); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(v, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, _ := strconv.Atoi(exponent); scientific {
		digits += "E" + strconv.Itoa(power)
	}
	return digits
}

func nullable(text *string) string {
	if text == nil {
		return "null"
	}
	return *text
}

// includeList reads Kafka's pattern for topics, in which a comma means "or".
func includeList(pattern string) (*regexp.Regexp, error) {
	pattern = strings.Trim(strings.NewReplacer(",", "|", " ", "").Replace(pattern), `"'`)
	matcher, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return nil, illegalArgument("%s is an invalid regex.", pattern)
	}
	return matcher, nil
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func javaList(partitions []partition) string {
	return strings.ReplaceAll(fmt.Sprint(partitions), " ", ", ") // no topic's name has a space
}

func commas(numbers []int32) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func parseNumbers(list, separator string) (numbers []int32, ok bool) {
	for text := range strings.SplitSeq(list, separator) {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, int32(n))
	}
	return numbers, true
}
