package config

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Security is what a node demands of others, and how it proves itself to them.
// It holds secrets, so it must not be printed.
type Security struct {
	// Listeners has, by name, those that this node binds.
	Listeners map[string]ListenerSecurity
	// InterBrokerListener is the one on which brokers may follow.
	InterBrokerListener string
	// ToBrokers and ToControllers are for connections that this node opens.
	ToBrokers, ToControllers Login
	FailedLoginDelay         time.Duration
	// Authorizer is nil if everyone may do everything.
	Authorizer *Authorizer
}

// ListenerSecurity is empty for PLAINTEXT.
type ListenerSecurity struct {
	TLS  *TLS
	SASL *SASL
}

// Protocol is what a client sets security.protocol to.
func (s ListenerSecurity) Protocol() string { return protocolName(s.TLS != nil, s.SASL != nil) }

// A Login is how a node proves itself on another's listener.
type Login struct {
	TLS       *TLS
	Mechanism string // empty without SASL
	// User and Password are a client id and secret if TokenURL is set.
	User, Password  string
	TokenURL, Scope string
}

// An Authorizer decides by ACLs.
type Authorizer struct {
	SuperUsers    []string
	AllowEveryone bool // on a resource that no ACL covers
}

// Shortcuts secure every listener without further settings.
type Shortcuts struct {
	// TLS leaves the certificate to the caller. See Security.UseLocalCertificate.
	TLS   bool
	Users []User
}

// A User may log in by PLAIN or SCRAM.
type User struct{ Name, Password string }

func protocolName(tls, sasl bool) string {
	name := plaintext
	if tls {
		name = "SSL"
	}
	if sasl {
		return "SASL_" + name
	}
	return name
}

// protocol says what a listener speaks. One that is not mapped is a mistake,
// which checkProtocols reports, or a plaintext controller listener.
func (s scope) protocol() (tls, sasl bool) {
	name := s.protocols[s.listener]
	return s.shortcuts.TLS || strings.HasSuffix(name, "SSL"), len(s.shortcuts.Users) > 0 || strings.HasPrefix(name, "SASL")
}

// security also returns why a node that runs alone could not log in to others,
// which matters only if it is split into several.
func (l *loader) security(bound []string, cluster *Cluster) (security Security, noLogin error) {
	v, brokers, controllers := l.values, l.values.interBrokerListener(), l.controllersListener(cluster)
	security = Security{
		Listeners: map[string]ListenerSecurity{}, InterBrokerListener: brokers,
		FailedLoginDelay: v.duration("connection.failed.authentication.delay.ms"), Authorizer: l.authorizer(),
	}
	l.users, l.nodeUsers = l.parseUsers(usersKey, strings.Split(v.text(usersKey), ",")), l.parseUsers(nodeUserKey, []string{v.text(nodeUserKey)})
	for _, name := range bound {
		security.Listeners[name] = l.scope(name).listenerSecurity(name == brokers || name == controllers)
	}
	const brokersMechanism, controllersMechanism = "sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol"
	toBrokers := func() { security.ToBrokers = l.scope(brokers).login(brokersMechanism, security.Listeners[brokers]) }
	if cluster == nil {
		noLogin = l.setAside(toBrokers)
	} else {
		toBrokers()
		security.ToControllers = l.scope(controllers).login(v.firstGiven(controllersMechanism, brokersMechanism), security.Listeners[controllers])
		l.checkOthersListeners(security, controllers)
	}
	l.checkUnread(security)
	return security, noLogin
}

// controllersListener names the one that voters are reached on.
func (l *loader) controllersListener(cluster *Cluster) string {
	if cluster != nil && cluster.ControllerListener != nil {
		return cluster.ControllerListener.Name
	}
	if names := l.values.list("controller.listener.names"); len(names) > 0 {
		return strings.ToUpper(names[0])
	}
	return l.values.interBrokerListener()
}

// checkOthersListeners keeps a secured node from calling in plaintext on a
// listener that it does not bind, just because no setting says otherwise.
func (l *loader) checkOthersListeners(security Security, controllers string) {
	const protocolMap, brokersKey = "listener.security.protocol.map", "inter.broker.listener.name"
	if !security.anyListener(func(s ListenerSecurity) bool { return s.Protocol() != plaintext }) || l.anyRefused(protocolMap, "listeners") {
		return
	}
	unbound := func(name string) bool { _, bound := security.Listeners[name]; return !bound }
	others := []string{controllers}
	if l.values.has(brokersKey) || l.values.has("security.inter.broker.protocol") {
		others = distinct(append(others, security.InterBrokerListener))
	} else if unbound(security.InterBrokerListener) && security.ToBrokers == (Login{}) {
		l.warn(brokersKey, "is unset, so this controller calls brokers in plaintext; if their listener is secured, name it here as they do")
	}
	for _, name := range others {
		if tls, sasl := l.scope(name).protocol(); unbound(name) && l.protocols[name] == "" && !tls && !sasl {
			l.refuse(protocolMap, "gives no protocol for other nodes' listener %s; add the one that they have", name)
		}
	}
}

func (s Security) anyListener(is func(ListenerSecurity) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Listeners)), is)
}

func (s scope) listenerSecurity(forNodes bool) (security ListenerSecurity) {
	tls, sasl := s.protocol()
	if tls {
		security.TLS = s.tls(true, sasl)
	}
	if sasl {
		security.SASL = s.sasl(forNodes)
	}
	return security
}

func (l *loader) authorizer() *Authorizer {
	v := l.values
	if v.text("authorizer.class.name") == "" {
		if v.text("super.users") != "" && !l.anyRefused("authorizer.class.name") {
			l.warn("super.users", "has no effect: without authorizer.class.name, everyone may do everything")
		}
		return nil
	}
	a := &Authorizer{AllowEveryone: v.enabled("allow.everyone.if.no.acl.found")}
	for user := range strings.SplitSeq(v.text("super.users"), ";") {
		if user = strings.TrimSpace(user); strings.Contains(user, ":") {
			a.SuperUsers = append(a.SuperUsers, user)
		} else if user != "" {
			l.refuse("super.users", "%q must have the form User:NAME, with semicolons between", user)
		}
	}
	return a
}

// checkUnread speaks of settings that seem to secure something and do not.
func (l *loader) checkUnread(security Security) {
	for _, key := range slices.Sorted(maps.Keys(l.values)) {
		d := definitionOf(key)
		guards := slices.Contains([]string{"ssl.keystore.location", "ssl.keystore.key", "ssl.client.auth", "sasl.jaas.config", JAASFileKey}, d.name)
		switch {
		case !guards || l.read[key] || l.values.text(key) == d.def:
			continue
		case key == "sasl.jaas.config":
			l.warn(key, "is ignored, as on Kafka; write it as listener.name.LISTENER.MECHANISM.%s", key)
		default:
			l.warn(key, "no listener uses it; see listener.security.protocol.map")
		}
		l.unread[key] = true
	}
	wanted := strings.ToUpper(l.clientProtocol)
	if wanted != "" && wanted != plaintext && !security.anyListener(func(s ListenerSecurity) bool { return s.Protocol() == wanted }) {
		l.refuse("security.protocol", "is a client's setting, and no listener has that protocol; give one in listeners, such as SSL://:9093")
	}
}
