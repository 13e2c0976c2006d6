// Package kafkacli has Kafka's command-line tools, with their flags, output and
// exit codes. Scripts read that output, so it names Java's exceptions as theirs does.
package kafkacli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker/config"
)

// ClientOptions returns the options for a cluster at HOST:PORT[,...], where each
// address may start with a listener's name, as in PLAINTEXT://. The file, if one is
// named, holds a Java client's settings.
func ClientOptions(bootstrap, commandConfig string) ([]kgo.Opt, error) {
	p, err := readProperties(commandConfig)
	if err != nil {
		return nil, err
	}
	return p.options(bootstrap)
}

// properties are a Java client's settings.
type properties map[string]string

func readProperties(path string) (properties, error) {
	p := properties{}
	if path == "" {
		return p, nil
	}
	settings, err := config.ReadFile(path)
	for _, s := range settings {
		p[s.Key] = s.Value
	}
	return p, err
}

func (p properties) number(key string, unset int64) (int64, error) {
	if p[key] == "" {
		return unset, nil
	}
	n, err := strconv.ParseInt(p[key], 10, 64)
	if err != nil || n < 0 {
		return unset, fmt.Errorf("%s: %q is not a whole number of 0 or more", key, p[key])
	}
	return n, nil
}

func (p properties) duration(key string, unset time.Duration) (time.Duration, error) {
	const longestMillis = 1 << 40 // a Duration holds little more
	millis, err := p.number(key, unset.Milliseconds())
	return time.Duration(min(millis, longestMillis)) * time.Millisecond, err
}

func (p properties) options(bootstrap string) ([]kgo.Opt, error) {
	for key, value := range p {
		p[key] = strings.TrimSpace(value)
	}
	for option := range strings.FieldsSeq(os.Getenv("KAFKA_OPTS")) {
		if path, ok := strings.CutPrefix(option, "-D"+config.JAASFileKey+"="); ok {
			p[config.JAASFileKey] = strings.Trim(path, `"'`)
		}
	}
	seeds, seedsErr := parseBootstrap(bootstrap)
	login, loginErr := config.ClientLogin(p)
	request, requestErr := p.duration("request.timeout.ms", 30*time.Second)
	call, callErr := p.duration("default.api.timeout.ms", time.Minute)
	setup, setupErr := p.duration("socket.connection.setup.timeout.ms", 10*time.Second)
	if err := errors.Join(seedsErr, loginErr, requestErr, callErr, setupErr); err != nil {
		return nil, err
	}
	return append(loginOptions(login, setup), kgo.SeedBrokers(seeds...), kgo.ClientID(cmp.Or(p["client.id"], "ottla")), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(min(max(request, time.Second), 15*time.Minute)), kgo.RetryTimeout(call), kgo.DialTimeout(setup)), nil
}

func parseBootstrap(list string) (seeds []string, err error) {
	for address := range strings.SplitSeq(list, ",") {
		if _, rest, named := strings.Cut(address, "://"); named {
			address = rest
		}
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, fmt.Errorf("the bootstrap server %q must have the form HOST:PORT", address)
		}
		seeds = append(seeds, net.JoinHostPort(cmp.Or(host, "localhost"), port))
	}
	if len(seeds) == 0 {
		return nil, errors.New("the list of bootstrap servers is empty; give HOST:PORT")
	}
	return seeds, nil
}

// override sets the keys that stand for the flags which were given.
func (p properties) override(o options, keyOf map[string]string) {
	for name, key := range keyOf {
		if o.has(name) {
			p[key] = o.text(name)
		}
	}
}

func (p properties) enabled(key string, unset bool) bool {
	if value, given := p[key]; given {
		return strings.EqualFold(strings.TrimSpace(value), "true")
	}
	return unset
}

// text differs from cmp.Or in that a value may be empty.
func (p properties) text(key, unset string) string {
	if value, given := p[key]; given {
		return value
	}
	return unset
}

// refuse is for settings without which a tool would do something else than was asked.
func (p properties) refuse(keys ...string) error {
	for _, key := range keys {
		if p[key] != "" {
			return rejectf("%s is not supported; remove it", key)
		}
	}
	return nil
}
