package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ottla/ottla/broker/internal/jaas"
)

// LoginModule is the Java class of a mechanism's JAAS entries.
func LoginModule(mechanism string) string {
	switch mechanism {
	case Plain:
		return securityPackage + "plain.PlainLoginModule"
	case OAuthBearer:
		return securityPackage + "oauthbearer.OAuthBearerLoginModule"
	}
	return securityPackage + "scram.ScramLoginModule"
}

// loginOptions returns those of a mechanism's login modules, which Kafka takes from
// sasl.jaas.config, else the JAAS file's section for the listener, else KafkaServer.
func (s scope) loginOptions(mechanism string) (options map[string]string, readable bool) {
	source, modules, err := s.loginModules(mechanism)
	options = map[string]string{}
	for _, m := range slices.Backward(modules) {
		if m.Class == LoginModule(mechanism) {
			maps.Copy(options, m.Options)
		} else if !slices.ContainsFunc(mechanisms(), func(other string) bool { return m.Class == LoginModule(other) }) {
			err = errors.New("has a login module other than Kafka's PlainLoginModule, ScramLoginModule and OAuthBearerLoginModule, by their full names")
		}
	}
	if err != nil && !s.refused[source] {
		s.refuse(source, "%v", err)
	}
	return options, !s.refused[source]
}

func (s scope) loginModules(mechanism string) (source string, modules []jaas.Module, err error) {
	prefix := strings.ToLower(mechanism) + "."
	inline := scope{s.loader, s.listener, []string{listenerPrefix(s.listener), ""}}
	if source = inline.key(prefix + "sasl.jaas.config"); s.values.has(source) || s.refused[source] {
		m, err := jaas.ParseEntry(s.values[source].canonical)
		if err != nil {
			return source, nil, err
		}
		return source, []jaas.Module{m}, nil
	}
	path := s.text(JAASFileKey)
	if path == "" {
		return JAASFileKey, nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return JAASFileKey, nil, err
	}
	sections, err := jaas.ParseFile(text)
	if err != nil {
		return JAASFileKey, nil, fmt.Errorf("%s, %w", path, err)
	}
	modules, found := sections[strings.ToLower(s.listener)+".KafkaServer"]
	if !found {
		modules = sections["KafkaServer"]
	}
	for _, m := range modules {
		if slices.ContainsFunc(slices.Collect(maps.Values(m.Options)), hasVariable) {
			return JAASFileKey, nil, fmt.Errorf("%s has ${...} in a value; variables are not expanded, so write the value itself", path)
		}
	}
	return JAASFileKey, modules, nil
}

// hasVariable finds what Kafka would expand, and would here become the password itself.
func hasVariable(value string) bool {
	_, rest, found := strings.Cut(value, "${")
	return found && strings.Contains(rest, "}")
}
