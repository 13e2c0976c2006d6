package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
)

const (
	userPrefix = "User:"
	// minReauthInterval keeps a client from logging in over and over.
	minReauthInterval = time.Second
)

// An exchange is the server's side of one login.
type exchange interface {
	// step answers a message. With the last, it says whom the client has proved to be.
	// Its error is for the broker's log, and holds no secret.
	step(ctx context.Context, message []byte) (answer []byte, proved *proof, err error)
}

type proof struct {
	user    string
	expires time.Time // zero if the credential does not
}

// A toldError is a failure whose text the client may see.
type toldError string

func (e toldError) Error() string { return string(e) }

// A Session is the SASL state of one connection (KIP-43, KIP-152, KIP-368).
type Session struct {
	listener  *Listener
	mechanism string
	// exchange is set from a handshake until its login ends.
	exchange exchange
	// bare means that messages come without a request's header, as after SaslHandshake v0.
	bare        bool
	hasVersions bool

	principal           string
	expires, lastReauth time.Time
	// lifetime is how long the last login was good for when it succeeded.
	lifetime time.Duration
}

// Principal is empty until the first login has succeeded.
func (s *Session) Principal() string { return s.principal }

// AwaitsBareMessage reports whether the next frame is for Step as it is.
func (s *Session) AwaitsBareMessage() bool { return s.exchange != nil && s.bare }

// Screen reports whether a request is for Answer. Its error ends the connection.
func (s *Session) Screen(key kmsg.Key) (own bool, err error) {
	switch {
	case s.exchange != nil && key == kmsg.SASLAuthenticate, (s.exchange != nil || s.principal == "") && key == kmsg.SASLHandshake:
		return true, nil
	case s.exchange != nil:
		return false, fmt.Errorf("%s came in the middle of a login", key.Name())
	case s.principal == "" && (key != kmsg.ApiVersions || s.hasVersions):
		return false, fmt.Errorf("%s came before a login", key.Name())
	case s.expires.IsZero():
		return false, nil
	case key == kmsg.SASLHandshake && time.Since(s.lastReauth) >= minReauthInterval:
		s.lastReauth = time.Now()
		return true, nil
	case time.Now().After(s.expires):
		return false, fmt.Errorf("the login of %q has expired, and the client has not renewed it", s.principal)
	}
	return false, nil
}

// Saw is told the response to a request that was not the session's own.
func (s *Session) Saw(resp kmsg.Response) {
	if versions, ok := resp.(*kmsg.ApiVersionsResponse); ok && versions.ErrorCode == 0 {
		s.hasVersions = true
	}
}

// Answer returns a response, a reason to end the connection, or both.
func (s *Session) Answer(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if req, ok := request.(*kmsg.SASLHandshakeRequest); ok {
		return s.handshake(req)
	}
	resp := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
	answer, err := s.Step(ctx, request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
	resp.SASLAuthBytes = append([]byte{}, answer...) // Java fails on null
	if err != nil {
		told, ok := errors.AsType[toldError](err)
		if !ok {
			told = toldError("Authentication failed during authentication due to invalid credentials with SASL mechanism " + s.mechanism)
		}
		resp.ErrorCode, resp.ErrorMessage = kerr.SaslAuthenticationFailed.Code, protocol.Message(told)
	} else if s.exchange == nil && !s.expires.IsZero() {
		resp.SessionLifetimeMillis = max(s.lifetime.Milliseconds(), 0)
	}
	return resp, err
}

func (s *Session) handshake(req *kmsg.SASLHandshakeRequest) (kmsg.Response, error) {
	resp := req.ResponseKind().(*kmsg.SASLHandshakeResponse)
	if s.exchange != nil {
		resp.ErrorCode = kerr.IllegalSaslState.Code
		return resp, errors.New("a second SaslHandshake came in the middle of a login")
	}
	resp.SupportedMechanisms = s.listener.names
	m, offered := s.listener.mechanisms[req.Mechanism]
	switch {
	case !offered && s.principal != "":
		return nil, fmt.Errorf("%q logged in by %s, and cannot renew that by %.40q", s.principal, s.mechanism, req.Mechanism)
	case !offered:
		resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		return resp, fmt.Errorf("the client asked for %.40q, and sasl.enabled.mechanisms is %v", req.Mechanism, s.listener.names)
	case s.principal != "" && req.Mechanism != s.mechanism:
		return resp, fmt.Errorf("%q logged in by %s, and cannot renew that by %s", s.principal, s.mechanism, req.Mechanism)
	}
	s.mechanism, s.exchange, s.bare = req.Mechanism, m.begin(), req.Version == 0
	return resp, nil
}

// Step answers one message of a login. Its error ends the connection.
func (s *Session) Step(ctx context.Context, message []byte) ([]byte, error) {
	answer, proved, err := s.exchange.step(ctx, message)
	if proved != nil && s.principal != "" && s.principal != userPrefix+proved.user {
		err = toldError(fmt.Sprintf("Authentication failed: the connection is %q's, and cannot change to another user", s.principal))
	}
	if err != nil {
		return nil, fmt.Errorf("a login by %s failed: %w", s.mechanism, err)
	}
	if proved != nil {
		s.exchange, s.principal, s.expires, s.lifetime = nil, userPrefix+proved.user, proved.expires, time.Until(proved.expires)
		if most := s.listener.mechanisms[s.mechanism].lifetime; most > 0 && (s.expires.IsZero() || s.lifetime > most) {
			s.expires, s.lifetime = time.Now().Add(most), most
		}
	}
	return answer, nil
}

// checkAuthorizationID refuses a client that asks to act as somebody else.
func checkAuthorizationID(id, user string) error {
	if id != "" && id != user {
		return toldError("Authentication failed: the authorization id is not the user's own")
	}
	return nil
}
