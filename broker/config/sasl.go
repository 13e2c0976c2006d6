package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	SCRAMSHA256 = "SCRAM-SHA-256"
	SCRAMSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

const (
	usersKey    = "ottla.sasl.users"
	nodeUserKey = "ottla.sasl.inter.broker.user"
)

func (l *loader) parseUsers(key string, items []string) (users []User) {
	for i, item := range items {
		if name, password, _ := strings.Cut(strings.TrimSpace(item), ":"); name != "" && password != "" {
			users = append(users, User{name, password})
		} else if item != "" {
			l.refuse(key, "user number %d must have the form NAME:PASSWORD", i+1)
		}
	}
	return users
}

func mechanisms() []string { return []string{Plain, SCRAMSHA256, SCRAMSHA512, OAuthBearer} }

// SASL is how one listener's clients log in.
type SASL struct {
	Mechanisms      []Mechanism
	MaxMessageBytes int
}

// A Mechanism is one way to log in.
type Mechanism struct {
	Name string
	// Passwords are by user. For SCRAM, a stored credential outranks them.
	Passwords map[string]string
	Tokens    *Tokens // for OAUTHBEARER
	// Lifetime, if positive, is how soon a client must log in again (KIP-368).
	Lifetime time.Duration
}

func (s scope) sasl(forNodes bool) *SASL {
	sasl := &SASL{MaxMessageBytes: int(s.values.number(s.known("sasl.server.max.receive.size")))}
	for _, name := range s.enabledMechanisms() {
		if slices.Contains(mechanisms(), name) {
			sasl.Mechanisms = append(sasl.Mechanisms, s.ofMechanism(name).mechanism(name, forNodes))
		} else {
			s.blame("sasl.enabled.mechanisms", "%q is not supported, and the listener %s would offer it; list any of %s",
				name, s.listener, strings.Join(mechanisms(), ", "))
		}
	}
	if len(sasl.Mechanisms) == 0 {
		s.blame("sasl.enabled.mechanisms", "is empty, and the listener %s uses SASL; list any of %s", s.listener, strings.Join(mechanisms(), ", "))
	}
	return sasl
}

func (s scope) enabledMechanisms() []string {
	if !s.values.has(s.key("sasl.enabled.mechanisms")) && len(s.shortcuts.Users) > 0 {
		return []string{Plain, SCRAMSHA256, SCRAMSHA512}
	}
	return distinct(splitList(s.text("sasl.enabled.mechanisms")))
}

func (s scope) mechanism(name string, forNodes bool) Mechanism {
	m := Mechanism{Name: name, Passwords: map[string]string{}}
	if key := s.known("connections.max.reauth.ms"); s.values.number(key) > 0 {
		m.Lifetime = s.values.duration(key)
	}
	options, readable := s.loginOptions(name)
	if name == OAuthBearer {
		m.Tokens = s.tokens(options)
		return m
	}
	for key, password := range options {
		if user, ok := strings.CutPrefix(key, "user_"); ok && name == Plain {
			m.Passwords[user] = password
		}
	}
	// With no formatting step, nothing else could store the credential that nodes need to form a cluster.
	if forNodes && name != Plain && options["username"] != "" && options["password"] != "" {
		m.Passwords[options["username"]] = options["password"]
	}
	users := slices.Concat(s.users, s.shortcuts.Users)
	if forNodes {
		users = slices.Concat(users, s.nodeUsers)
	}
	for _, user := range users {
		m.Passwords[user.Name] = user.Password
	}
	if name == Plain && len(m.Passwords) == 0 && readable {
		s.refuse(s.prefixes[0]+"sasl.jaas.config", `the listener %s has no users for PLAIN; give user_NAME="PASSWORD" here or in the JAAS file, or start with --user`, s.listener)
	}
	return m
}

// login reuses own, this node's listener of the same name, if it has one.
func (s scope) login(mechanismKey string, own ListenerSecurity) Login {
	tls, sasl := s.protocol()
	login := Login{TLS: own.TLS}
	if tls && login.TLS == nil {
		login.TLS = s.tls(false, sasl)
	}
	if !sasl {
		return login
	}
	login.Mechanism = s.values.text(mechanismKey)
	if !s.values.has(mechanismKey) && len(s.shortcuts.Users) > 0 {
		login.Mechanism = cmp.Or(s.enabledMechanisms()...)
	}
	if offered := s.enabledMechanisms(); !slices.Contains(mechanisms(), login.Mechanism) || own.SASL != nil && !slices.Contains(offered, login.Mechanism) {
		s.blame(mechanismKey, "must be a mechanism that the listener %s offers, for this node to log in to others with", s.listener)
		return login
	}
	s = s.ofMechanism(login.Mechanism)
	options, readable := s.loginOptions(login.Mechanism)
	login.User, login.Password = options["username"], options["password"]
	needs := "username and password"
	switch {
	case login.Mechanism == OAuthBearer:
		needs = s.tokenLogin(&login, options)
	case login.User == "" && len(s.nodeUsers) > 0:
		login.User, login.Password = s.nodeUsers[0].Name, s.nodeUsers[0].Password
	case login.User == "" && len(s.shortcuts.Users) > 0:
		login.User, login.Password = s.shortcuts.Users[0].Name, s.shortcuts.Users[0].Password
	}
	unsecured := login.Mechanism == OAuthBearer && login.TokenURL == ""
	if key := s.prefixes[0] + "sasl.jaas.config"; readable && !s.refused[key] && (login.User == "" || login.Password == "" && !unsecured) {
		s.refuse(key, "this node has no login for other nodes' listener %s; give %s here or in the JAAS file", s.listener, needs)
	}
	return login
}
