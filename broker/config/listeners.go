package config

import (
	"os"
	"slices"
	"strings"
)

const plaintext = "PLAINTEXT"

// A Listener is an address that clients connect to, with the one that they are
// told to use for it.
type Listener struct {
	Name           string
	Host           string // "" is every interface, "localhost" both loopbacks
	Port           int    // 0 is a free port
	AdvertisedHost string // never empty
	AdvertisedPort int    // 0 is the bound port
}

// listeners applies Kafka's rules, and returns the listeners that serve clients.
// It gives the cluster, if there is one, its controller listener.
func (l *loader) listeners(cluster *Cluster) []Listener {
	bound := l.boundEndpoints()
	advertised := l.advertisedEndpoints(bound)
	if l.anyRefused("listeners") {
		return nil
	}
	l.checkPorts(bound)
	l.checkProtocols(bound)
	if cluster != nil && cluster.IsController {
		if i := slices.IndexFunc(bound, l.isController); i >= 0 {
			cluster.ControllerListener = &Listener{Name: bound[i].name, Host: bound[i].host, Port: bound[i].port}
		} else if !cluster.IsBroker { // its only use for a listener is this
			cluster.ControllerListener = &Listener{Name: bound[0].name, Host: bound[0].host, Port: bound[0].port}
		}
		if !cluster.IsBroker {
			return nil
		}
	}
	clients := slices.DeleteFunc(bound, l.isController)
	if len(clients) == 0 {
		l.refuse("listeners", "has no listener for clients; add one such as PLAINTEXT://localhost:9092")
		return nil
	}
	if !l.anyRefused("advertised.listeners") {
		l.checkAdvertised(clients, advertised)
	}

	listeners := make([]Listener, len(clients))
	for i, e := range clients {
		public := e
		if j := indexOf(advertised, e.name); j >= 0 {
			public = advertised[j]
		}
		if public.host == "" || public.wildcard() {
			public.host = l.hostName()
		}
		listeners[i] = Listener{e.name, e.host, e.port, public.host, public.port}
	}
	return listeners
}

// isController is false for an inter-broker listener that the controller shares.
func (l *loader) isController(e endpoint) bool {
	return slices.Contains(splitList(strings.ToUpper(l.values.text("controller.listener.names"))), e.name) &&
		e.name != l.values.interBrokerListener()
}

func (l *loader) endpoints(key string) []endpoint {
	endpoints, err := parseEndpoints(l.values.text(key))
	if err != nil {
		l.refuse(key, "%v", err)
	}
	return endpoints
}

// boundEndpoints opens the broker to other machines only if some setting
// speaks of an address.
func (l *loader) boundEndpoints() []endpoint {
	v := l.values
	if v.has("listeners") {
		return l.endpoints("listeners")
	}
	e := endpoint{plaintext, "localhost", int(v.number("port"))}
	if v.has("host.name") || v.text("advertised.listeners") != "" || v.has("advertised.host.name") || v.has("advertised.port") {
		e.host = l.host("host.name")
	}
	return []endpoint{e}
}

func (l *loader) advertisedEndpoints(bound []endpoint) []endpoint {
	v := l.values
	if v.text("advertised.listeners") != "" {
		return l.endpoints("advertised.listeners")
	}
	advertised := slices.Clone(bound)
	if i := indexOf(advertised, plaintext); i >= 0 {
		if v.has("advertised.host.name") {
			advertised[i].host = l.host("advertised.host.name")
		}
		if v.has("advertised.port") {
			advertised[i].port = int(v.number("advertised.port"))
		}
	}
	return advertised
}

func (l *loader) host(key string) string {
	host := strings.Trim(l.values.text(key), "[]")
	if !hostPattern.MatchString(host) {
		l.refuse(key, "%q must be a host name or an IP address%s", host, syntaxHint(host))
	}
	return host
}

func (l *loader) hostName() string {
	name, err := os.Hostname()
	if err != nil {
		l.refuse("advertised.listeners", "must name a host, as this machine's name is unknown: %v", err)
	}
	return name
}

func (l *loader) checkPorts(bound []endpoint) {
	for i, e := range bound {
		if j := slices.IndexFunc(bound[:i], e.clashes); j >= 0 {
			l.refuse("listeners", "%s and %s both use port %d; give each its own", bound[j].name, e.name, e.port)
		}
	}
}

func (l *loader) checkProtocols(bound []endpoint) {
	const key = "listener.security.protocol.map"
	protocols := map[string]string{}
	l.protocols = protocols
	for _, item := range splitList(strings.ToUpper(l.values.text(key))) {
		name, protocol, _ := strings.Cut(item, ":")
		name, protocol = strings.TrimSpace(name), strings.TrimSpace(protocol)
		switch known := securityProtocols(); {
		case item == "":
		case !known.allows(protocol):
			l.refuse(key, "%q must be NAME:PROTOCOL, where the protocol is %s%s", item, known.text, syntaxHint(item))
		case protocols[name] != "":
			l.refuse(key, "maps %q twice; remove one", name)
		}
		protocols[name] = protocol
	}
	if l.anyRefused(key) {
		return
	}
	// As on Kafka, a controller listener is plaintext unasked only where nothing else is secured.
	allPlain := !l.values.has(key) && !slices.ContainsFunc(bound, func(e endpoint) bool { return protocols[e.name] != "" && e.name != plaintext })
	for _, e := range bound {
		if protocols[e.name] == "" && (!allPlain || !l.isController(e)) {
			l.refuse(key, "gives no protocol for the listener %s; add one, such as %s:PLAINTEXT", e.name, e.name)
		}
	}
}

func (l *loader) checkAdvertised(clients, advertised []endpoint) {
	advertised = slices.DeleteFunc(slices.Clone(advertised), l.isController)
	for _, e := range advertised {
		if indexOf(clients, e.name) < 0 {
			l.refuse("advertised.listeners", "%s is not bound; add it to listeners or remove it here", e.name)
		}
		if e.wildcard() {
			l.refuse(l.values.firstGiven("advertised.listeners", "advertised.host.name", "listeners", "host.name"),
				"%s would be advertised as %s, which no client can connect to; give advertised.listeners a host that clients can reach", e.name, e.host)
		}
	}

	const key = "inter.broker.listener.name"
	name := strings.ToUpper(l.values.text(key))
	switch {
	case name != "" && l.values.has("security.inter.broker.protocol"):
		l.refuse(key, "cannot be set together with security.inter.broker.protocol; remove that one")
	case name != "" && indexOf(advertised, name) < 0:
		l.refuse(key, "%q is not an advertised listener; name one, such as %s", name, clients[0].name)
	case name == "" && indexOf(advertised, l.values.interBrokerListener()) < 0 && !l.anyRefused("security.inter.broker.protocol"):
		l.refuse(key, "must be set, as no advertised listener is named %s; name one, such as %s", l.values.interBrokerListener(), clients[0].name)
	}
}
