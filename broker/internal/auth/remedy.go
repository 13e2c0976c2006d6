package auth

import (
	"fmt"
	"strings"

	"github.com/ottla/ottla/broker/config"
)

// SecurityProtocol is what a client of this listener sets security.protocol to.
func (l *Listener) SecurityProtocol() string {
	name := "PLAINTEXT"
	if l.TLS != nil {
		name = "SSL"
	}
	if len(l.names) > 0 {
		return "SASL_" + name
	}
	return name
}

// Remedy says what would help, once the session's login has failed.
func (s *Session) Remedy() string {
	switch s.mechanism {
	case "":
		return fmt.Sprintf("Give the client security.protocol=%s, sasl.mechanism=%s, and its credentials.", s.listener.SecurityProtocol(), strings.Join(s.listener.names, " or "))
	case config.Plain:
		return fmt.Sprintf("Give the client the name and password of a user_NAME entry in the broker's listener.name.%s.plain.sasl.jaas.config, or in its JAAS file.", strings.ToLower(s.listener.Name))
	case config.OAuthBearer:
		return "Give the client a current token that meets the broker's sasl.oauthbearer.expected.issuer and sasl.oauthbearer.expected.audience, signed by a key at " + config.JWKSKey + " if that is set."
	}
	return fmt.Sprintf("Check the client's user name and password. Each mechanism has its own; to set one: ottla configs --bootstrap-server HOST:PORT --alter --entity-type users --entity-name USER --add-config '%s=[password=PASSWORD]'", s.mechanism)
}
