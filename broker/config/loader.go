package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A loader gathers mistakes instead of stopping at the first. A value that is
// refused reads as unset from then on.
type loader struct {
	values   values
	origins  map[string]string
	refused  map[string]bool
	mistakes []error
	warnings []string
	// For findings, by key: what was said of it, that it is no stray line, that it secures nothing.
	notes        map[string][]string
	kept, unread map[string]bool

	shortcuts Shortcuts
	// users may log in on every SASL listener, and nodeUsers on those for nodes.
	users, nodeUsers []User
	protocols        map[string]string // by listener
	read             map[string]bool   // the keys that a scope has used
	// clientProtocol is security.protocol, which people give brokers by mistake.
	clientProtocol string
	hasProviders   bool
}

func newLoader(settings []Setting) *loader {
	l := &loader{
		values: values{}, origins: map[string]string{}, refused: map[string]bool{}, read: map[string]bool{},
		notes: map[string][]string{}, kept: map[string]bool{}, unread: map[string]bool{},
	}
	settings = winners(settings)
	for _, s := range settings {
		l.origins[s.Key] = s.Origin
	}
	l.hasProviders = slices.ContainsFunc(settings, func(s Setting) bool { return s.Key == "config.providers" && s.Value != "" })
	for _, s := range l.withoutStrayLines(settings) {
		l.kept[s.Key] = true
		l.add(s.Key, s.Value)
	}
	return l
}

// winners returns the last setting of each key, trimmed and in order.
func winners(settings []Setting) []Setting {
	var kept []Setting
	seen := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if s = s.normal(); !seen[s.Key] {
			seen[s.Key] = true
			kept = append(kept, s)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (s Setting) normal() Setting {
	s.Key, s.Value = strings.TrimSpace(s.Key), strings.TrimSpace(s.Value)
	if strings.HasPrefix(s.Key, overridePrefix) { // Kafka would overlook a listener's name in capitals, and the security with it
		s.Key = strings.ToLower(s.Key)
	}
	return s
}

func (l *loader) add(key, written string) {
	if feature := missingSecurity(key, written); feature != "" {
		l.refuse(key, "Ottla has no %s and will not start as if it had; remove the setting to run without", feature)
		return
	}
	d := definitionOf(key)
	switch {
	case d == nil && written != "" && slices.Contains([]string{"authorizer.class.name", "ssl.client.auth"}, strings.ToLower(key)):
		l.refuse(key, "would be ignored, and let everybody in; write it in lower case")
		return
	case d == nil:
		if key == "security.protocol" {
			l.clientProtocol = written
		}
		if warning := undeclaredWarning(key); warning != "" {
			l.warn(key, "%s", warning)
		}
		return
	case d.kind == secret && l.hasProviders && hasVariable(written):
		l.refuse(key, "refers to a config provider, and those are not supported; write the value itself")
		return
	case d.kind == secret:
		l.values.set(key, written)
		return
	}
	if err := checkNoSecret(d, written); err != nil {
		l.refuse(key, "%v", err)
		return
	}
	text, err := d.parse(written)
	if err == nil {
		err = checkPrintable(text)
	}
	if err != nil {
		l.refuse(key, "%q %v%s", written, err, syntaxHint(written))
		return
	}
	l.values[key] = value{written, text}
}

// checkPrintable catches a name or path that was garbled on its way here.
func checkPrintable(text string) error {
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New(`holds a control character; in a properties file, write a backslash as \\, or use / in paths`)
	case strings.ContainsRune(text, utf8.RuneError):
		return errors.New("holds bytes that are not UTF-8; save the file as UTF-8")
	}
	return nil
}

// syntaxHint names the habit from other formats that spoiled a value, if any.
func syntaxHint(written string) string {
	switch {
	case strings.HasPrefix(written, `"`), strings.HasPrefix(written, "'"):
		return "; quotes are part of a value, so remove them"
	case strings.Contains(written, "#"):
		return "; a comment needs a line of its own"
	case strings.Contains(written, "${"):
		return "; variables are not expanded, so write the value itself"
	}
	return ""
}

func (l *loader) refuse(key, format string, args ...any) {
	l.refused[key] = true
	l.mistakes = append(l.mistakes, errors.New(l.message(key, format, args...)))
}

func (l *loader) warn(key, format string, args ...any) {
	l.warnings = append(l.warnings, l.message(key, format, args...))
}

func printable(key string) string {
	if quoted := fmt.Sprintf("%q", key); key == "" || quoted[1:len(quoted)-1] != key {
		return quoted
	}
	return key
}

func (l *loader) message(key, format string, args ...any) string {
	subject, note := printable(key), fmt.Sprintf(format, args...)
	l.notes[key] = append(l.notes[key], note)
	if origin := l.origins[key]; origin != "" {
		subject += " (" + origin + ")"
	}
	return subject + ": " + note
}

func (l *loader) err() error { return errors.Join(l.mistakes...) }

// setAside returns the mistakes that read finds, and does not count them.
func (l *loader) setAside(read func()) error {
	refused, notes, mistakes := maps.Clone(l.refused), maps.Clone(l.notes), l.mistakes
	defer func() { l.refused, l.notes, l.mistakes = refused, notes, mistakes }()
	l.mistakes = nil
	read()
	return l.err()
}

// anyRefused lets a check across settings stay quiet about the defaults that
// took the place of refused values.
func (l *loader) anyRefused(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return l.refused[key] })
}
