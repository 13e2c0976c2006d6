package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	hostPattern         = regexp.MustCompile(`^[0-9A-Za-z%._:-]*$`)
	listenerNamePattern = regexp.MustCompile(`^[0-9A-Za-z._-]+$`)
)

// An endpoint is one item of listeners or advertised.listeners.
type endpoint struct {
	name string // upper case
	host string // without brackets
	port int
}

func (e endpoint) String() string {
	return e.name + "://" + net.JoinHostPort(e.host, strconv.Itoa(e.port))
}

// wildcard reports whether the host is an address such as 0.0.0.0.
func (e endpoint) wildcard() bool {
	ip, err := netip.ParseAddr(e.host)
	return err == nil && ip.IsUnspecified()
}

// clashes reports whether two endpoints cannot both be bound. As on Kafka,
// only an IPv4 and an IPv6 address may share a port.
func (e endpoint) clashes(other endpoint) bool {
	a, errA := netip.ParseAddr(e.host)
	b, errB := netip.ParseAddr(other.host)
	return e.port != 0 && e.port == other.port && (errA != nil || errB != nil || a.Is4() == b.Is4())
}

func parseAddress(text string) (endpoint, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil || !hostPattern.MatchString(host) {
		return endpoint{}, errors.New("expected HOST:PORT, with an IPv6 address in brackets")
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return endpoint{}, errors.New("the port must be a number from 0 to 65535")
	}
	return endpoint{host: host, port: int(port)}, nil
}

// parseEndpoints skips the empty items that a stray comma leaves.
func parseEndpoints(text string) ([]endpoint, error) {
	var endpoints []endpoint
	for _, item := range splitList(text) {
		if item == "" {
			continue
		}
		name, address, ok := strings.Cut(item, "://")
		if !ok || !listenerNamePattern.MatchString(name) {
			return nil, fmt.Errorf("%q must have the form NAME://HOST:PORT, such as PLAINTEXT://localhost:9092%s", item, syntaxHint(item))
		}
		e, err := parseAddress(address)
		if err != nil {
			return nil, fmt.Errorf("in %q, %w%s", item, err, syntaxHint(item))
		}
		if e.name = strings.ToUpper(name); indexOf(endpoints, e.name) >= 0 {
			return nil, fmt.Errorf("names %s twice; give each listener its own name", e.name)
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, nil
}

func formatEndpoints(endpoints []endpoint) string {
	items := make([]string, len(endpoints))
	for i, e := range endpoints {
		items[i] = e.String()
	}
	return strings.Join(items, ",")
}

func indexOf(endpoints []endpoint, name string) int {
	return slices.IndexFunc(endpoints, func(e endpoint) bool { return e.name == name })
}
