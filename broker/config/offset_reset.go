package config

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An OffsetReset says where a share group starts in a partition.
type OffsetReset struct {
	Strategy ResetStrategy
	Duration time.Duration // before now, for ResetByDuration
}

// A ResetStrategy is a kind of share.auto.offset.reset.
type ResetStrategy int8

// The strategies of KIP-932 and KIP-1106.
const (
	ResetLatest ResetStrategy = iota
	ResetEarliest
	ResetByDuration
)

func offsetResets() rule {
	return rule{
		text:   "earliest, latest or by_duration:PnDTnHnMn.nS",
		allows: func(s string) bool { _, ok := parseOffsetReset(s); return ok },
		refusal: func(name, s string) string {
			return invalidValue(name, s, "Invalid value `"+s+"` for configuration "+name+
				". The value must be either 'earliest', 'latest' or of the format 'by_duration:<PnDTnHnMn.nS>'.")
		},
	}
}

func parseOffsetReset(text string) (reset OffsetReset, ok bool) {
	if period, found := strings.CutPrefix(text, "by_duration:"); found {
		d, ok := ParseJavaDuration(period)
		return OffsetReset{ResetByDuration, d}, ok && d >= 0
	}
	if text == "earliest" {
		return OffsetReset{Strategy: ResetEarliest}, true
	}
	return OffsetReset{}, text == "latest"
}

var javaDuration = regexp.MustCompile(`(?i)^([-+]?)P(?:([-+]?\d+)D)?(?:T(?:([-+]?\d+)H)?(?:([-+]?\d+)M)?(?:([-+]?\d+(?:[.,]\d{0,9})?)S)?)?$`)

// ParseJavaDuration reads the ISO 8601 form that Java does, such as P1DT12H. A
// duration beyond a century counts as one.
func ParseJavaDuration(text string) (d time.Duration, ok bool) {
	parts := javaDuration.FindStringSubmatch(text)
	if parts == nil || strings.ContainsAny(text[len(text)-1:], "PpTt") {
		return 0, false
	}
	var nanoseconds float64
	for i, unit := range [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.ParseFloat(strings.Replace(parts[i+2], ",", ".", 1), 64) // 0 for a part that is left out
		nanoseconds += n * float64(unit)
	}
	if parts[1] == "-" {
		nanoseconds = -nanoseconds
	}
	if limit := float64(1<<63) * float64(time.Second); !(-limit < nanoseconds && nanoseconds < limit) {
		return 0, false
	}
	return time.Duration(max(min(nanoseconds, float64(forever)), -float64(forever))), true
}
