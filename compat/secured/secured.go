// Package secured is a single broker with every kind of listener, every SASL
// mechanism and an authorizer. Ottla and Apache Kafka get the same settings. Its
// keys are made for the run, and it is safe for concurrent use.
package secured

import (
	"github.com/ottla/ottla/broker/config"
)

// A Listener is the name of one.
type Listener string

// The SASL listeners offer all of Mechanisms.
const (
	// Plaintext is for setting up and cleaning up: its clients are super users.
	Plaintext Listener = "PLAINTEXT"
	// SSL demands a certificate, whose common name is the user.
	SSL Listener = "SSL"
	// SASLPlaintext takes unsecured tokens.
	SASLPlaintext Listener = "SASL_PLAINTEXT"
	// SASLSSL takes signed tokens.
	SASLSSL Listener = "SASL_SSL"
	// Reauth is SASLPlaintext with logins that last ReauthMs.
	Reauth Listener = "REAUTH"
)

// ReauthMs is over the second that Kafka demands between two renewals.
const ReauthMs = 2000

// Listeners begins with Plaintext.
func Listeners() []Listener { return []Listener{Plaintext, SSL, SASLPlaintext, SASLSSL, Reauth} }

// Protocol is what a client sets security.protocol to.
func (l Listener) Protocol() string {
	if l == Reauth {
		return string(SASLPlaintext)
	}
	return string(l)
}

// UsesTLS reports whether a client needs AuthorityFile.
func (l Listener) UsesTLS() bool { return l == SSL || l == SASLSSL }

// UsesSASL reports whether a client must log in.
func (l Listener) UsesSASL() bool { return l != Plaintext && l != SSL }

// Mechanisms are all that Ottla has.
func Mechanisms() []string {
	return []string{config.Plain, config.SCRAMSHA256, config.SCRAMSHA512, config.OAuthBearer}
}

// These users have a Password for PLAIN and SCRAM, and a certificate. A token can name anybody.
const (
	// Admin is a super user.
	Admin = "admin"
	// Alice and Bob may do nothing until an ACL allows it.
	Alice = "alice"
	Bob   = "bob"
)

func users() []string { return []string{Admin, Alice, Bob} }

// Password is a user's.
func Password(user string) string { return user + "-secret" }

// A Broker is a running one.
type Broker struct {
	*keys
	addresses map[Listener]string
	stop      func() error
}

// Address is where a listener's clients connect.
func (b *Broker) Address(l Listener) string { return b.addresses[l] }
