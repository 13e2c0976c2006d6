package secured

import (
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ottla/ottla/broker/config"
)

// What a signed token must name.
const (
	Audience = "kafka"
	Issuer   = "https://issuer.example"
)

// Claims are those of a token that is good for an hour.
func Claims(user string) map[string]any {
	now := time.Now().Unix()
	return map[string]any{"sub": user, "iss": Issuer, "aud": Audience, "iat": now - 1, "exp": now + 3600}
}

// Token is of the kind that the listener takes. It panics on claims that JSON cannot hold.
func (k *keys) Token(l Listener, claims map[string]any) string {
	if l != SASLSSL {
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(must(json.Marshal(claims))) + "."
	}
	key := jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: k.authority.PrivateKey, KeyID: keyID}}
	return must(jwt.Signed(must(jose.NewSigner(key, nil))).Claims(claims).Serialize())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Secret is what the user logs in with: a password, or a token.
func (k *keys) Secret(l Listener, mechanism, user string) string {
	if mechanism == config.OAuthBearer {
		return k.Token(l, Claims(user))
	}
	return Password(user)
}

// Login is franz-go's side of a mechanism.
func Login(mechanism, user, secret string) sasl.Mechanism {
	switch mechanism {
	case config.SCRAMSHA256:
		return scram.Auth{User: user, Pass: secret}.AsSha256Mechanism()
	case config.SCRAMSHA512:
		return scram.Auth{User: user, Pass: secret}.AsSha512Mechanism()
	case config.OAuthBearer:
		return oauth.Auth{Token: secret}.AsMechanism()
	}
	return plain.Auth{User: user, Pass: secret}.AsMechanism()
}
