package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	boolean = kmsg.ConfigTypeBoolean
	str     = kmsg.ConfigTypeString
	short   = kmsg.ConfigTypeShort
	integer = kmsg.ConfigTypeInt
	long    = kmsg.ConfigTypeLong
	double  = kmsg.ConfigTypeDouble
	list    = kmsg.ConfigTypeList
	secret  = kmsg.ConfigTypePassword
)

// A trait is a yes-or-no fact about a setting.
type trait uint16

const (
	inert        trait = 1 << iota // validated and reported, but without effect
	dynamic                        // a broker setting that Kafka does not report as read-only
	noValue                        // null unless set, which is not the same as empty
	hidden                         // reported only when set
	bound                          // dynamic on Kafka, but here fixed once the listeners are bound
	gradual                        // a count of Kafka's threads, which one change may at most halve or double
	perListener                    // may also be given as listener.name.NAME.KEY
	perMechanism                   // and as listener.name.NAME.MECHANISM.KEY
)

// A definition declares one setting.
type definition struct {
	name   string
	kind   kmsg.ConfigType
	def    string // the default, in canonical form
	rule   rule
	traits trait
	unit   time.Duration // of a time that is not in milliseconds
	// The broker settings that give a topic setting its default, strongest
	// first. Those that brokerSettings lacks are copies of this definition.
	synonyms []string
	doc      string
}

func (d *definition) is(t trait) bool { return d.traits&t != 0 }

// parse validates a value and returns it in canonical form, which is how Kafka
// reports it. The error says what was expected.
func (d *definition) parse(value string) (string, error) {
	text, err := d.canonical(value)
	if err != nil {
		return "", err
	}
	if d.rule.allows != nil && !d.rule.allows(text) {
		return "", errors.New("must be " + d.rule.text)
	}
	return text, nil
}

func (d *definition) canonical(value string) (string, error) {
	text := strings.TrimSpace(value)
	switch d.kind {
	case boolean:
		if text = strings.ToLower(text); text != "true" && text != "false" {
			return "", errors.New("must be true or false")
		}
		return text, nil
	case short:
		return canonicalInteger(text, 16)
	case integer:
		return canonicalInteger(text, 32)
	case long:
		return canonicalInteger(text, 64)
	case double:
		return canonicalDouble(text)
	case list:
		items := splitList(text)
		if d.rule.isSet {
			items = distinct(items)
		}
		return strings.Join(items, ","), nil
	default:
		return text, nil
	}
}

func canonicalInteger(text string, bits int) (string, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	if errors.Is(err, strconv.ErrRange) {
		return "", fmt.Errorf("must fit in a signed %d-bit number", bits)
	}
	if err != nil {
		return "", errors.New("must be a whole number")
	}
	return strconv.FormatInt(n, 10), nil
}

// canonicalDouble reads and writes a number as Java does: 0.5f is one, and
// 0.0001 is spelled 1.0E-4.
func canonicalDouble(text string) (string, error) {
	if last := len(text) - 1; last > 0 && strings.ContainsAny(text[last:], "fFdD") {
		text = text[:last]
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(n, 0) || strings.Contains(text, "_") || math.IsNaN(n) && text != "NaN" {
		return "", errors.New("must be a number such as 0.5")
	}
	if math.IsNaN(n) {
		return text, nil
	}
	format := byte('f')
	if size := math.Abs(n); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(n, format, -1, 64), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "E" + strconv.FormatInt(toNumber(exponent), 10)
	}
	return digits, nil
}

// splitList returns the trimmed items of a comma-separated list.
func splitList(text string) []string {
	if text == "" {
		return nil
	}
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// distinct drops repeated items and keeps the order.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// toNumber converts text that is known to be a whole number.
func toNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
