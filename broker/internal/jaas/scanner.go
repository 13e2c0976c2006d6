package jaas

import (
	"strings"
	"unicode"
)

// A kind of token is one of these, or a sign that stands for itself.
type kind rune

const (
	end kind = -iota - 1
	word
	quoted
	unclosed
)

type token struct {
	kind kind
	text string
	line int
}

// A scanner splits text as Java's StreamTokenizer does, except that a word may
// start with a digit. A comment starts with //, with a lone /, or with /*.
type scanner struct {
	rest string
	line int
}

func (s *scanner) consume(n int) string {
	taken := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+strings.Count(taken, "\n")
	return taken
}

func (s *scanner) consumeWhile(wanted func(rune) bool) string {
	return s.consume(len(s.rest) - len(strings.TrimLeftFunc(s.rest, wanted)))
}

func inWord(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_$.*", r)
}

func (s *scanner) scan() token {
	for {
		s.consumeWhile(func(r rune) bool { return r <= ' ' })
		t := token{line: s.line}
		switch {
		case s.rest == "":
			t.kind = end
		case strings.HasPrefix(s.rest, "/*"):
			if n := strings.Index(s.rest[2:], "*/"); n >= 0 {
				s.consume(n + len("/**/"))
				continue
			}
			t.kind = unclosed
		case s.rest[0] == '/':
			s.consumeWhile(func(r rune) bool { return r != '\n' && r != '\r' })
			continue
		case s.rest[0] == '"' || s.rest[0] == '\'':
			t.kind, t.text = s.scanQuoted()
		default:
			if t.kind, t.text = word, s.consumeWhile(inWord); t.text == "" {
				t.kind = kind(s.consume(1)[0])
			}
		}
		return t
	}
}

func (s *scanner) scanQuoted() (kind, string) {
	quote := s.consume(1)
	var text strings.Builder
	for {
		n := strings.IndexAny(s.rest, quote+"\\\r\n")
		if n < 0 {
			return unclosed, ""
		}
		text.WriteString(s.consume(n))
		switch sign := s.consume(1); {
		case sign == quote:
			return quoted, text.String()
		case sign != `\` || s.rest == "":
			return unclosed, ""
		}
		text.WriteString(s.scanEscape())
	}
}

// scanEscape reads what follows a backslash.
func (s *scanner) scanEscape() string {
	if i := strings.IndexByte("abfnrtv", s.rest[0]); i >= 0 {
		s.consume(1)
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	var octal rune
	digits := 0
	for ; digits < min(3, len(s.rest)) && '0' <= s.rest[digits] && s.rest[digits] <= '7' && octal < 0o40; digits++ {
		octal = octal*8 + rune(s.rest[digits]-'0')
	}
	if taken := s.consume(max(digits, 1)); digits == 0 {
		return taken
	}
	return string(octal)
}
