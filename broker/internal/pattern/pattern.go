// Package pattern compiles clients' regular expressions, in RE2's syntax as Kafka
// has it, at a bounded cost.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// maxWide bounds the parser's work: one such class or range can take it milliseconds.
const maxWide = 100

// Compile refuses an expression of more than maxParts, since 20 KiB of repetitions
// would compile to millions. The result prefers the longest match, so it finds a
// whole name if that matches.
func Compile(expression string, maxParts int) (*regexp.Regexp, error) {
	if wide(expression) > maxWide {
		return nil, fmt.Errorf("it has more than %d Unicode classes and characters outside ASCII", maxWide)
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if parts(parsed) > maxParts {
		return nil, fmt.Errorf("it has more than %d parts with its repetitions written out", maxParts)
	}
	compiled, err := regexp.Compile(expression)
	if err == nil {
		compiled.Longest()
	}
	return compiled, err
}

func wide(expression string) int {
	n := strings.Count(expression, `\p`) + strings.Count(expression, `\P`) + strings.Count(expression, `\x{`)
	for _, r := range expression {
		if r >= utf8.RuneSelf {
			n++
		}
	}
	return n
}

// parts cannot overflow, because the parser keeps nested repetitions to 1,000 in all.
func parts(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += parts(sub)
	}
	return n * max(re.Min, re.Max, 1)
}
