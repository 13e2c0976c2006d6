// Package jaas reads Java's login configuration: the files that KAFKA_OPTS names,
// and the single entries of sasl.jaas.config. Any part of the text may be a
// password, so an error gives a line and never quotes.
package jaas

import (
	"fmt"
	"slices"
	"strings"
)

// A Module is one entry: a class, a flag that brokers have no use for, and options.
type Module struct {
	Class   string
	Options map[string]string
}

type parser struct {
	scanner
	token token
}

func newParser(text string) *parser {
	p := &parser{scanner: scanner{rest: text, line: 1}}
	p.advance()
	return p
}

func (p *parser) advance() { p.token = p.scan() }

func (p *parser) expected(what string) error {
	switch p.token.kind {
	case unclosed:
		what = "the end of a quoted value or a comment"
	case '#':
		what = "// to start a comment, or quotes around a value, and not #"
	default:
	}
	return fmt.Errorf("line %d: expected %s", p.token.line, what)
}

// take consumes a token of one of the kinds.
func (p *parser) take(kinds ...kind) (text string, ok bool) {
	if text, ok = p.token.text, slices.Contains(kinds, p.token.kind); ok {
		p.advance()
	}
	return text, ok
}

func (p *parser) skip(k kind) bool {
	_, ok := p.take(k)
	return ok
}

// ParseFile returns the modules of each section, by its name.
func ParseFile(text string) (map[string][]Module, error) {
	sections := map[string][]Module{}
	for p := newParser(text); p.token.kind != end; {
		if _, repeated := sections[p.token.text]; repeated {
			return nil, p.expected("a section whose name no earlier one has")
		}
		name, ok := p.take(word, quoted)
		if !ok || !p.skip('{') {
			return nil, p.expected("a section, such as KafkaServer {")
		}
		for sections[name] = nil; !p.skip('}'); {
			m, err := p.module()
			if err != nil {
				return nil, err
			}
			sections[name] = append(sections[name], m)
		}
		if !p.skip(';') {
			return nil, p.expected("a semicolon after the section's }")
		}
	}
	return sections, nil
}

// ParseEntry reads the value of sasl.jaas.config.
func ParseEntry(text string) (Module, error) {
	p := newParser(text)
	m, err := p.module()
	if err == nil && p.token.kind != end {
		err = p.expected("nothing after the semicolon, which ends the one login module")
	}
	return m, err
}

func (p *parser) module() (m Module, err error) {
	var ok bool
	if m.Class, ok = p.take(word, quoted); !ok {
		return m, p.expected("a login module's class")
	}
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.token.text)) {
		return m, p.expected("the word required after the class")
	}
	p.advance()
	for m.Options = map[string]string{}; !p.skip(';'); {
		key, ok := p.take(word, quoted)
		if !ok || !p.skip('=') {
			return m, p.expected(`name="value", or the semicolon that ends a login module`)
		}
		if m.Options[key], ok = p.take(word, quoted); !ok {
			return m, p.expected("a value in quotes")
		}
	}
	return m, nil
}
