package auth

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/ottla/ottla/broker/config"
)

const (
	maxLoginResponseBytes = 64 << 10
	// renewalTimeout bounds the wait for a token, which the connection's deadline does not.
	renewalTimeout = 2 * time.Second
)

// ErrRefused marks a failure that the other node's settings, or this one's, are the cause of.
var ErrRefused = errors.New("check the TLS and SASL settings of both nodes")

// A Dial opens a connection.
type Dial func(ctx context.Context, address string) (net.Conn, error)

// Secured returns a Dial whose connections have been through TLS and SASL.
func Secured(dial Dial, login config.Login) Dial {
	return secured(dial, login, func(socket *renewingConn) net.Conn { return socket.Conn })
}

// Renewing is Secured for a caller that reads each response before it writes the
// next request, in one piece. Its connections log in again when that is due (KIP-368).
func Renewing(dial Dial, login config.Login) Dial {
	return secured(dial, login, func(socket *renewingConn) net.Conn { return socket })
}

func secured(dial Dial, login config.Login, expose func(*renewingConn) net.Conn) Dial {
	if login.TLS == nil && login.Mechanism == "" {
		return dial
	}
	mechanism := clientMechanism(login)
	return func(ctx context.Context, address string) (net.Conn, error) {
		raw, err := dial(ctx, address)
		if err != nil {
			return nil, err
		}
		socket, stop := &renewingConn{Conn: raw, mechanism: mechanism}, context.AfterFunc(ctx, func() { _ = raw.Close() })
		if login.TLS != nil {
			host, _, _ := net.SplitHostPort(address)
			client := tls.Client(raw, clientTLS(login.TLS, host))
			socket.Conn, err = tlsConn{client}, markAlert(client.Handshake())
		}
		if err == nil && mechanism != nil {
			err = socket.logIn(ctx)
		}
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("it hung up, as it does if its listener has another security protocol: %w", err)
		}
		if !stop() || err != nil {
			_ = raw.Close()
			return nil, fmt.Errorf("cannot log in at %s: %w", address, errors.Join(err, ctx.Err()))
		}
		return expose(socket), nil
	}
}

type renewingConn struct {
	net.Conn
	mechanism sasl.Mechanism
	renewAt   time.Time // zero if the login lasts
}

func (c *renewingConn) Write(request []byte) (int, error) {
	if !c.renewAt.IsZero() && time.Now().After(c.renewAt) {
		ctx, cancel := context.WithTimeout(context.Background(), renewalTimeout)
		defer cancel()
		if err := c.logIn(ctx); err != nil {
			return 0, fmt.Errorf("cannot renew the login: %w", err)
		}
	}
	return c.Conn.Write(request)
}

type tlsConn struct{ *tls.Conn }

// Close skips TLS's farewell, which would wait for a node that has stopped reading.
func (c tlsConn) Close() error { return c.NetConn().Close() }

// Read is where TLS 1.3 reports that this node's certificate was refused.
func (c tlsConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, markAlert(err)
}

// markAlert knows an alert from the other end by the only sign that crypto/tls gives.
func markAlert(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return fmt.Errorf("%w; %w", err, ErrRefused)
	}
	return err
}

// clientTLS also trusts a node that holds this node's own key.
func clientTLS(t *config.TLS, host string) *tls.Config {
	client := t.Client(host)
	verify := client.VerifyConnection
	client.VerifyConnection = func(state tls.ConnectionState) error {
		if state.PeerCertificates[0].Equal(t.Certificate.Leaf) {
			return nil
		}
		if err := verify(state); err != nil {
			return fmt.Errorf("%w; %w", err, ErrRefused)
		}
		return nil
	}
	return client
}

func clientMechanism(login config.Login) sasl.Mechanism {
	switch login.Mechanism {
	case config.Plain:
		return plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()
	case config.SCRAMSHA256:
		return scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism()
	case config.SCRAMSHA512:
		return scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism()
	case config.OAuthBearer:
		return oauth.Oauth(tokenSource(login))
	}
	return nil
}

func tokenSource(login config.Login) func(context.Context) (oauth.Auth, error) {
	issuer := clientcredentials.Config{ClientID: login.User, ClientSecret: login.Password, TokenURL: login.TokenURL, Scopes: strings.Fields(login.Scope)}
	var latest atomic.Pointer[oauth2.Token]
	return func(ctx context.Context) (oauth.Auth, error) {
		if login.TokenURL == "" {
			return oauth.Auth{Token: unsecuredToken(login.User)}, nil
		}
		token := latest.Load()
		if !token.Valid() || token.Expiry.IsZero() {
			var err error
			if token, err = issuer.Token(context.WithValue(ctx, oauth2.HTTPClient, newHTTPClient())); err != nil {
				if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose body may repeat the secret
					err = fmt.Errorf("it answers with status %d", refusal.Response.StatusCode)
				}
				return oauth.Auth{}, fmt.Errorf("sasl.oauthbearer.token.endpoint.url gives no token: %w", err)
			}
			latest.Store(token)
		}
		return oauth.Auth{Token: token.AccessToken}, nil
	}
}

func (c *renewingConn) logIn(ctx context.Context) error {
	socket, mechanism := c.Conn, c.mechanism
	handshake := kmsg.NewPtrSASLHandshakeRequest()
	handshake.Version, handshake.Mechanism = 1, mechanism.Name()
	offer, err := handshake.RequestWith(ctx, requestor{socket})
	if err != nil {
		return err
	} else if offer.ErrorCode != 0 {
		return fmt.Errorf("it offers the mechanisms %q, and not %s; %w", offer.SupportedMechanisms, mechanism.Name(), ErrRefused)
	}
	session, message, err := mechanism.Authenticate(ctx, "")
	for done := false; err == nil && !done; {
		req := kmsg.NewPtrSASLAuthenticateRequest()
		req.Version, req.SASLAuthBytes = 1, message
		var resp *kmsg.SASLAuthenticateResponse
		if resp, err = req.RequestWith(ctx, requestor{socket}); err != nil {
			return err
		}
		if err = kerr.ErrorForCode(resp.ErrorCode); err == nil {
			done, message, err = session.Challenge(resp.SASLAuthBytes)
		}
		if err != nil {
			return fmt.Errorf("the login by %s failed: %w; %w", mechanism.Name(), err, ErrRefused)
		}
		if c.renewAt = (time.Time{}); resp.SessionLifetimeMillis > 0 {
			const longestMillis = 1 << 40 // a Duration holds no more
			c.renewAt = time.Now().Add(time.Duration(min(resp.SessionLifetimeMillis, longestMillis)*4/5) * time.Millisecond)
		}
	}
	return err
}

// A requestor sends requests whose headers have no tags.
type requestor struct{ net.Conn }

func (r requestor) Request(_ context.Context, req kmsg.Request) (kmsg.Response, error) {
	var header struct{ Size, CorrelationID int32 }
	_, err := r.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("ottla-node")).AppendRequest(nil, req, 0))
	if err == nil {
		err = binary.Read(r, binary.BigEndian, &header)
	}
	if err != nil {
		return nil, err
	}
	if header.Size < 4 || header.Size > maxLoginResponseBytes {
		return nil, fmt.Errorf("the answer is not Kafka's; %w", ErrRefused)
	}
	body, resp := make([]byte, header.Size-4), req.ResponseKind()
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	return resp, resp.ReadFrom(body)
}
