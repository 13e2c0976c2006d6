package config

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"slices"
	"strings"
)

const (
	httpListenerKey = "ottla.http.listener"
	httpHostsKey    = "ottla.http.allowed.hosts"
	httpSecurityKey = "ottla.http.security.listener.name"
)

var httpSettings = []definition{
	{name: httpListenerKey, kind: str, def: "localhost:9680",
		doc: "The HOST:PORT of the console, metrics and health checks, or `off`. Unset, a free port is taken if this one is busy."},
	{name: httpHostsKey, kind: list,
		doc: "The host names that URLs may have, beside IP addresses, `localhost`, this machine's name and the listeners' hosts."},
	{name: httpSecurityKey, kind: str, traits: noValue,
		doc: "The listener whose users and certificate the console shares. Unset, it is the one that demands the most."},
}

// HTTP is the listener of the console, the metrics and the test controls.
type HTTP struct {
	Off  bool
	Host string // as a Listener's
	Port int
	// Chosen means that a setting gave the address, so no other will do.
	Chosen bool
	// Hosts are the names, in lower case, that a request may be addressed to.
	Hosts []string
	// SecuredAs names the listener whose demands apply here too.
	SecuredAs string
}

// Loopback reports whether only this machine can connect.
func (h HTTP) Loopback() bool { return isLoopbackHost(h.Host) }

func isLoopbackHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// Offers reports whether clients may log in by that mechanism.
func (s ListenerSecurity) Offers(mechanism string) bool {
	return s.SASL != nil && slices.ContainsFunc(s.SASL.Mechanisms, func(m Mechanism) bool { return m.Name == mechanism })
}

// DemandsLogin reports whether a client must prove who it is, by SASL or a certificate.
func (s ListenerSecurity) DemandsLogin() bool {
	return s.SASL != nil || s.TLS != nil && s.TLS.ClientAuth == tls.RequireAndVerifyClientCert
}

func (l *loader) http(listeners []Listener, bound []string, security Security) HTTP {
	address := l.values.text(httpListenerKey)
	if strings.EqualFold(address, "off") {
		return HTTP{Off: true}
	}
	e, err := parseAddress(address)
	if err != nil {
		l.refuse(httpListenerKey, "%q: %v; write localhost:9680, :9680 for every interface, or off", address, err)
	}
	h := HTTP{Host: e.host, Port: e.port, Chosen: l.values.has(httpListenerKey), Hosts: []string{strings.ToLower(e.host)}}
	for _, host := range l.values.list(httpHostsKey) {
		if !hostPattern.MatchString(host) || strings.Contains(host, ":") {
			l.refuse(httpHostsKey, "%q must be a host name alone, such as kafka.example.com", host)
		}
		h.Hosts = append(h.Hosts, strings.ToLower(host))
	}
	for _, listener := range listeners {
		h.Hosts = append(h.Hosts, strings.ToLower(listener.Host), strings.ToLower(listener.AdvertisedHost))
		if h.Chosen && h.Port != 0 && h.Port == listener.Port && h.Host == listener.Host {
			l.refuse(httpListenerKey, "has the port of the listener %s; give each its own", listener.Name)
		}
	}
	if len(listeners) > 0 { // a controller's listener counts only where there is no other
		bound = bound[:len(listeners)]
	}
	h.SecuredAs = strings.ToUpper(l.values.text(httpSecurityKey))
	switch {
	case len(bound) == 0:
	case h.SecuredAs == "":
		h.SecuredAs = security.strictest(bound)
	case !slices.Contains(bound, h.SecuredAs):
		l.refuse(httpSecurityKey, "%q is no listener for clients; name one, such as %s", h.SecuredAs, bound[0])
	}
	if slices.Sort(h.Hosts); err == nil {
		l.checkPasswordsStaySecret(h, listeners, security.Listeners[h.SecuredAs])
	}
	h.Hosts = slices.Compact(h.Hosts)
	return h
}

// checkPasswordsStaySecret refuses plain HTTP where it would show the network what Kafka's clients do not.
func (l *loader) checkPasswordsStaySecret(h HTTP, listeners []Listener, s ListenerSecurity) {
	if h.Loopback() || s.SASL == nil || s.TLS != nil {
		return
	}
	local := slices.ContainsFunc(listeners, func(listener Listener) bool { return listener.Name == h.SecuredAs && isLoopbackHost(listener.Host) })
	if local || !s.Offers(Plain) && (s.Offers(SCRAMSHA256) || s.Offers(SCRAMSHA512)) {
		l.refuse(httpListenerKey, "would take passwords over the network in the clear, which the listener %s does not; give that TLS, or keep this on localhost", h.SecuredAs)
	}
}

// strictest prefers a login to none, then TLS to none, then clients' users to brokers'.
func (s Security) strictest(names []string) string {
	rank := func(name string) (rank int) {
		listener := s.Listeners[name]
		for _, holds := range []bool{listener.DemandsLogin(), listener.TLS != nil, name != s.InterBrokerListener} {
			if rank *= 2; holds {
				rank++
			}
		}
		return rank
	}
	return slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}
