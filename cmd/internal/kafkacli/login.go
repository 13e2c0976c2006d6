package kafkacli

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/ottla/ottla/broker/config"
)

func loginOptions(login config.Login, dialTimeout time.Duration) (options []kgo.Opt) {
	if login.TLS != nil {
		options = append(options, kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			host, _, _ := net.SplitHostPort(address)
			dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: login.TLS.Client(host)}
			return dialer.DialContext(ctx, network, address)
		}))
	}
	switch login.Mechanism {
	case config.Plain:
		return append(options, kgo.SASL(plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()))
	case config.SCRAMSHA256:
		return append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism()))
	case config.SCRAMSHA512:
		return append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism()))
	case config.OAuthBearer:
		return append(options, kgo.SASL(oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := bearerToken(ctx, login)
			return oauth.Auth{Token: token}, err
		})))
	}
	return options
}

func bearerToken(ctx context.Context, login config.Login) (string, error) {
	if login.TokenURL == "" {
		now, encode := time.Now(), base64.RawURLEncoding.EncodeToString
		claims, err := json.Marshal(map[string]any{"sub": login.User, "iat": now.Unix(), "exp": now.Add(time.Hour).Unix()})
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + ".", err
	}
	issuer := clientcredentials.Config{ClientID: login.User, ClientSecret: login.Password, TokenURL: login.TokenURL, Scopes: strings.Fields(login.Scope)}
	token, err := issuer.Token(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose body may repeat the secret
		err = fmt.Errorf("it answers with status %d", refusal.Response.StatusCode)
	}
	if err != nil {
		return "", fmt.Errorf("sasl.oauthbearer.token.endpoint.url gives no token: %w", err)
	}
	return token.AccessToken, nil
}
