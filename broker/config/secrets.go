package config

import (
	"errors"
	"regexp"
	"strings"
)

// Messages and DescribeConfigs repeat every key, and the values that are not
// declared secret. These checks find a secret that has slipped into either.

// withoutStrayLines drops the rest of a secret whose line lacks its backslash.
// A properties file makes a key of each further line.
func (l *loader) withoutStrayLines(settings []Setting) (kept []Setting) {
	var lastSecret Setting
	warned := false
	for _, s := range settings {
		d := definitionOf(s.Key)
		looksLikeKey := strings.Contains(s.Key, ".") && !strings.ContainsAny(s.Key, `"';`)
		if lastSecret.Key != "" && s.Origin == lastSecret.Origin && d == nil && !looksLikeKey {
			if !warned {
				l.warn(lastSecret.Key, "is followed by text that is no setting, and ignored; if the value goes on, end each of its lines but the last with a backslash")
			}
			warned = true
			continue
		}
		if d != nil && d.kind == secret {
			lastSecret, warned = s, false
		} else if d != nil {
			lastSecret = Setting{}
		}
		kept = append(kept, s)
	}
	return kept
}

var secretSetting = regexp.MustCompile(`(\.password|\.secret|sasl\.jaas\.config|ssl\.keystore\.key|ottla\.sasl\.[a-z.]+)\s*=|PRIVATE KEY-----`)

// checkNoSecret is for a value that would be shown.
func checkNoSecret(d *definition, written string) error {
	switch {
	case strings.HasSuffix(d.name, ".endpoint.url") && strings.Contains(written, "@") && !strings.HasPrefix(written, "file:"):
		return errors.New("has a user or password before an @, which DescribeConfigs would show; remove that, and write any other @ as %40")
	case secretSetting.MatchString(written):
		return errors.New("holds a secret that belongs in another setting; look for a stray backslash at the end of its line")
	}
	return nil
}
