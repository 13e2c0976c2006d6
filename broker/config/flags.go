package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const overrideOrigin = "--override"

// Flags is what gives settings on a command line and around it. An empty field
// gives none.
type Flags struct {
	File      string
	Overrides []string // key=value
	Listen    string   // HOST:PORT
	DataDir   string
	NoFsync   bool
	TLS       bool
	Users     []string // NAME:PASSWORD
	// Variables are the environment.
	Variables map[string]string
	// Brokers is how many the caller will Split the settings into.
	Brokers int
}

// A Report is all that is known of the settings, even if some are refused.
type Report struct {
	Config      *Config // nil if there is a mistake
	Environment Environment
	Findings    []Finding
}

// Load is Check for a caller that needs only the result.
func (f Flags) Load() (*Config, error) {
	report, err := f.Check()
	return report.Config, err
}

// Check validates the settings. From weakest to strongest, they are an image's
// defaults, the file, the environment, the overrides and the other flags.
func (f Flags) Check() (Report, error) {
	env := ReadEnvironment(f.Variables)
	var settings []Setting
	if file := cmp.Or(f.File, env.mountedFile()); file != "" {
		var err error
		if settings, err = ReadFile(file); err != nil {
			return Report{Environment: env}, err
		}
	}
	settings = append(settings, env.Settings...)
	if path := jaasFile(f.Variables["KAFKA_OPTS"]); env.writesItself(path) {
		env.skip("KAFKA_OPTS", Ignored, "names the JAAS file that Bitnami's image would write from its users")
	} else if path != "" {
		settings = append(settings, Setting{JAASFileKey, path, "KAFKA_OPTS"})
	}
	given, shortcuts, mistakes := f.settings()
	settings = append(settings, given...)
	image := newImage(env, settings)
	image.supplyAll(f.Brokers)
	settings = append(image.defaults, settings...)
	if address, err := parseAddress(f.Listen); err == nil {
		settings = append(settings, moveFirstListener(settings, address)...)
	} else if f.Listen != "" {
		mistakes = append(mistakes, fmt.Errorf("--listen %q: %w, as in localhost:9092", f.Listen, err))
	}
	for _, variable := range image.unused {
		if variable.Verdict == Refused {
			mistakes = append(mistakes, fmt.Errorf("%s: %s", variable.Key, variable.Note))
		}
	}

	l := newLoader(settings)
	l.shortcuts, l.warnings = shortcuts, append(l.warnings, image.warnings...)
	if f.Brokers <= 1 {
		l.checkReplicasAlone()
	}
	c, err := l.load()
	report := Report{Environment: env, Findings: append(l.findings(settings), image.unused...)}
	if err = errors.Join(append(mistakes, err)...); err == nil {
		report.Config = c
	}
	return report, err
}

// settings are those of the flags, but for --listen, which depends on all others.
func (f Flags) settings() (settings []Setting, shortcuts Shortcuts, mistakes []error) {
	shortcuts.TLS = f.TLS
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
	if strings.Contains(f.DataDir, ",") {
		mistakes = append(mistakes, fmt.Errorf("--data-dir %q: a comma separates directories in log.dirs; name one directory without a comma", f.DataDir))
	} else if f.DataDir != "" {
		settings = append(settings, Setting{"log.dirs", f.DataDir, "--data-dir"})
	}
	if f.NoFsync {
		settings = append(settings, Setting{"ottla.fsync", "false", "--no-fsync"})
	}
	return settings, shortcuts, mistakes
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
