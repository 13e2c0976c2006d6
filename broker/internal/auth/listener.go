// Package auth finds out who a client is, by TLS and SASL, and what it may do, by
// ACLs. It also logs this node in to others. A Session and an Identity belong to
// one connection; all else is safe for concurrent use.
package auth

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A Listener is what one demands of its clients.
type Listener struct {
	Name string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// MaxMessageBytes is 0 without SASL.
	MaxMessageBytes int

	rules      config.PrincipalRules
	names      []string
	mechanisms map[string]mechanism
}

type mechanism struct {
	begin    func() exchange
	lifetime time.Duration
}

// NewListener reads the keys of signed tokens, and fails without them.
func NewListener(ctx context.Context, name string, security config.ListenerSecurity, image func() *metadata.Image) (*Listener, error) {
	l := &Listener{Name: name, mechanisms: map[string]mechanism{}}
	if t := security.TLS; t != nil {
		l.rules, l.TLS = t.Rules, &tls.Config{
			Certificates: []tls.Certificate{t.Certificate}, ClientAuth: t.ClientAuth, ClientCAs: t.Trusted,
			MinVersion: t.MinVersion, MaxVersion: t.MaxVersion, CipherSuites: t.CipherSuites, DynamicRecordSizingDisabled: true,
		}
	}
	if security.SASL == nil {
		return l, nil
	}
	l.MaxMessageBytes = security.SASL.MaxMessageBytes
	for _, m := range security.SASL.Mechanisms {
		var begin func() exchange
		switch m.Name {
		case config.Plain:
			begin = func() exchange { return plainExchange(m.Passwords) }
		case config.SCRAMSHA256:
			begin = newSCRAMUsers(protocol.SCRAMSHA256, m.Passwords, image).begin
		case config.SCRAMSHA512:
			begin = newSCRAMUsers(protocol.SCRAMSHA512, m.Passwords, image).begin
		default:
			validator, err := newValidator(ctx, m.Tokens)
			if err != nil {
				return nil, fmt.Errorf("%s of the listener %s: %w", config.JWKSKey, name, err)
			}
			begin = func() exchange { return &bearerExchange{validator: validator} }
		}
		l.names, l.mechanisms[m.Name] = append(l.names, m.Name), mechanism{begin, m.Lifetime}
	}
	return l, nil
}

// NewSession returns nil for a listener without SASL.
func (l *Listener) NewSession() *Session {
	if l.names == nil {
		return nil
	}
	return &Session{listener: l}
}

// Principal names the client of a TLS connection without SASL.
func (l *Listener) Principal(state tls.ConnectionState) (string, error) {
	if len(state.VerifiedChains) == 0 {
		return protocol.Anonymous, nil
	}
	subject, err := distinguishedName(state.VerifiedChains[0][0].RawSubject)
	if err != nil {
		return "", err
	}
	name, ok := l.rules.Name(subject)
	if !ok {
		return "", fmt.Errorf("no rule of ssl.principal.mapping.rules matches the certificate of %q", subject)
	}
	return userPrefix + name, nil
}
