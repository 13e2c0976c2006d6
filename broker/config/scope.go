package config

import (
	"slices"
	"strings"
)

const overridePrefix = "listener.name."

func listenerPrefix(name string) string { return overridePrefix + strings.ToLower(name) + "." }

// definitionOf returns the declaration of a broker setting, which may have a
// listener's or a mechanism's prefix, or nil.
func definitionOf(key string) *definition {
	if d := brokerDefinitions[key]; d != nil {
		return d
	}
	rest, forListener := strings.CutPrefix(key, overridePrefix)
	for mayFollow := true; mayFollow && strings.Contains(rest, "."); mayFollow = forListener {
		var prefix string
		prefix, rest, _ = strings.Cut(rest, ".")
		if d := brokerDefinitions[rest]; d != nil && (forListener && d.is(perListener) ||
			d.is(perMechanism) && slices.Contains(mechanisms(), strings.ToUpper(prefix))) {
			return d
		}
	}
	return nil
}

// A scope reads settings as one listener, or one of its mechanisms, has them.
type scope struct {
	*loader
	listener string
	prefixes []string // strongest first
}

func (l *loader) scope(listener string) scope {
	return scope{l, listener, []string{listenerPrefix(listener), ""}}
}

func (s scope) ofMechanism(mechanism string) scope {
	own, prefix := listenerPrefix(s.listener), strings.ToLower(mechanism)+"."
	return scope{s.loader, s.listener, []string{own + prefix, own, prefix, ""}}
}

// key returns the key that gives name its value here, or else name.
func (s scope) key(name string) string {
	for _, prefix := range s.prefixes {
		if key := prefix + name; s.values.has(key) || s.refused[key] {
			s.read[key] = true
			return key
		}
	}
	return name
}

func (s scope) text(name string) string { return s.values.text(s.known(name)) }

// known is key for reading: a refused value stands for the default.
func (s scope) known(name string) string {
	if key := s.key(name); s.values.has(key) {
		return key
	}
	return name
}

// blame refuses the setting in effect, unless it has been refused already, as
// listeners may share it.
func (s scope) blame(name, format string, args ...any) {
	if key := s.key(name); !s.refused[key] {
		s.refuse(key, format, args...)
	}
}
