package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const overrideOrigin = "--override"

// Flags is the part of a command line that gives settings. An empty field
// gives none.
type Flags struct {
	File      string
	Overrides []string // key=value
	Listen    string   // HOST:PORT
	DataDir   string
	NoFsync   bool
	TLS       bool
	Users     []string // NAME:PASSWORD
	// JavaOptions is KAFKA_OPTS, which may name a JAAS file.
	JavaOptions string
}

// Load reads the file and validates it together with the flags. Overrides
// outrank the file, and the other flags outrank both.
func (f Flags) Load() (*Config, error) {
	var settings []Setting
	if f.File != "" {
		var err error
		if settings, err = ReadFile(f.File); err != nil {
			return nil, err
		}
	}
	if path := jaasFile(f.JavaOptions); path != "" {
		settings = append(settings, Setting{JAASFileKey, path, "KAFKA_OPTS"})
	}
	var mistakes []error
	shortcuts := Shortcuts{TLS: f.TLS}
	for i, user := range f.Users {
		if name, password, _ := strings.Cut(user, ":"); name == "" || password == "" {
			mistakes = append(mistakes, fmt.Errorf("--user number %d must have the form NAME:PASSWORD", i+1))
		} else {
			shortcuts.Users = append(shortcuts.Users, User{name, password})
		}
	}
	for i, override := range f.Overrides {
		key, value, ok := strings.Cut(override, "=")
		if key = strings.TrimSpace(key); !ok || key == "" || strings.ContainsAny(key, ": ") {
			// Named by position, since the text may be a secret.
			mistakes = append(mistakes, fmt.Errorf("--override number %d must have the form key=value", i+1))
			continue
		}
		settings = append(settings, Setting{key, value, overrideOrigin})
	}
	if f.Listen != "" {
		if address, err := parseAddress(f.Listen); err != nil {
			mistakes = append(mistakes, fmt.Errorf("--listen %q: %w, as in localhost:9092", f.Listen, err))
		} else {
			settings = append(settings, moveFirstListener(settings, address)...)
		}
	}
	if strings.Contains(f.DataDir, ",") {
		mistakes = append(mistakes, fmt.Errorf("--data-dir %q: a comma separates directories in log.dirs; name one directory without a comma", f.DataDir))
	} else if f.DataDir != "" {
		settings = append(settings, Setting{"log.dirs", f.DataDir, "--data-dir"})
	}
	if f.NoFsync {
		settings = append(settings, Setting{"ottla.fsync", "false", "--no-fsync"})
	}

	c, err := load(settings, shortcuts)
	if err := errors.Join(append(mistakes, err)...); err != nil {
		return nil, err
	}
	return c, nil
}

// jaasFile returns the last that the options name. Java also takes a second = and a file: URL.
func jaasFile(javaOptions string) (path string) {
	for option := range strings.FieldsSeq(javaOptions) {
		if value, ok := strings.CutPrefix(strings.Trim(option, `"'`), "-D"+JAASFileKey+"="); ok {
			path = strings.TrimPrefix(strings.Trim(strings.TrimPrefix(value, "="), `"'`), "file:")
		}
	}
	return path
}

// moveFirstListener returns the settings that bind the first client listener
// to another address. The listener keeps its name, and so its protocol: the
// flag is no way around a security setting. Its advertised address moves with
// it, or clients would be sent to the old one, unless an override gave that.
func moveFirstListener(settings []Setting, to endpoint) []Setting {
	l := newLoader(settings)
	bound := l.boundEndpoints()
	advertised := l.advertisedEndpoints(bound)
	i := slices.IndexFunc(bound, func(e endpoint) bool { return !l.isController(e) })
	if i < 0 || l.anyRefused("listeners", "advertised.listeners", "advertised.host.name") {
		return nil // Load reports why
	}
	from := bound[i]
	if to.name = from.name; to.wildcard() {
		to.host = ""
	}
	bound[i] = to
	moved := []Setting{{"listeners", formatEndpoints(bound), "--listen"}}

	j := indexOf(advertised, to.name)
	source := l.values.firstGiven("advertised.listeners", "advertised.host.name", "advertised.port")
	if j < 0 || !l.values.has(source) || l.origins[source] == overrideOrigin {
		return moved
	}
	if to.host != "" || advertised[j].wildcard() {
		advertised[j].host = to.host
	}
	if to.port != from.port {
		advertised[j].port = to.port
	}
	return append(moved, Setting{"advertised.listeners", formatEndpoints(advertised), l.origins[source] + " and --listen"})
}
