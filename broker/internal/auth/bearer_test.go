package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/ottla/ottla/broker/config"
)

type claims = map[string]any

func newSigningKey(id string) jose.JSONWebKey {
	return jose.JSONWebKey{KeyID: id, Algorithm: "ES256", Key: orPanic(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

func keySetOf(key jose.JSONWebKey) []byte {
	return fmt.Appendf(nil, `{"keys":[{"kty":"novel"},%s]}`, orPanic(json.Marshal(key.Public())))
}

func signedBy(key jose.JSONWebKey, changes claims) string {
	all := claims{"sub": "a", "aud": []string{"other", "kafka"}, "iss": "issuer", "iat": time.Now().Unix(), "exp": time.Now().Unix() + 60}
	maps.Copy(all, changes)
	signer := orPanic(jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil))
	return orPanic(jwt.Signed(signer).Claims(all).Serialize())
}

func takingTokens(t *testing.T, keys *url.URL) (*Listener, error) {
	return offering(t, config.Mechanism{Name: config.OAuthBearer, Tokens: &config.Tokens{
		Keys: keys, Refresh: time.Hour, Audience: []string{"kafka"}, Issuer: "issuer", SubjectClaim: "sub", ClockSkew: 30 * time.Second,
	}})
}

func keyFile(t *testing.T, data []byte) *url.URL {
	path := filepath.Join(t.TempDir(), "keys.json")
	orPanic(0, os.WriteFile(path, data, 0o600))
	return &url.URL{Scheme: "file", Path: path}
}

func wantOutcome(t *testing.T, l *Listener, token, want string) {
	t.Helper()
	if got := converse(t, l, oauth.Auth{Token: token}.AsMechanism()); !strings.Contains(got, want) || strings.Contains(got, token) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSignedTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, now := newSigningKey("1"), time.Now().Unix()
		l := orPanic(takingTokens(t, keyFile(t, keySetOf(key))))
		wantOutcome(t, l, signedBy(key, nil), "User:a")
		wantOutcome(t, l, signedBy(key, claims{"aud": "kafka", "exp": now - 29}), "User:a")
		wantOutcome(t, l, signedBy(key, claims{"exp": now - 31}), "expired")
		wantOutcome(t, l, signedBy(key, claims{"nbf": now + 31}), "not valid yet")
		wantOutcome(t, l, signedBy(key, claims{"aud": "other"}), "audience")
		wantOutcome(t, l, signedBy(key, claims{"aud": []string{}}), "audience")
		wantOutcome(t, l, signedBy(key, claims{"iss": "other"}), "issuer")
		wantOutcome(t, l, signedBy(key, claims{"exp": nil}), "lacks")
		wantOutcome(t, l, signedBy(key, claims{"sub": " "}), "lacks")
		wantOutcome(t, l, signedBy(newSigningKey("1"), nil), "no key")
		wantOutcome(t, l, signedBy(jose.JSONWebKey{KeyID: "1", Algorithm: "HS256", Key: keySetOf(key)}, nil), "no JWT with")
		wantOutcome(t, l, unsecuredToken("a"), "no JWT with")
	})
}

func TestUnsecuredTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, token := &config.Tokens{SubjectClaim: "sub", ScopeClaim: "scope"}, unsecuredToken("a")
		l := orPanic(offering(t, config.Mechanism{Name: config.OAuthBearer, Tokens: tokens}))
		wantOutcome(t, l, token, "User:a")
		wantOutcome(t, l, signedBy(newSigningKey("1"), nil), "no unsecured JWT")
		tokens.Scopes = []string{"write"}
		wantOutcome(t, l, token, "insufficient_scope")
		time.Sleep(time.Hour + time.Second)
		wantOutcome(t, l, token, "expired")
	})
}

func TestKeysRotate(t *testing.T) {
	var served atomic.Pointer[[]byte]
	var reads atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		_, _ = w.Write(*served.Load())
	}))
	defer issuer.Close()
	synctest.Test(t, func(t *testing.T) {
		first, second := newSigningKey("1"), newSigningKey("2")
		served.Store(new(keySetOf(first)))
		l := orPanic(takingTokens(t, orPanic(url.Parse(issuer.URL))))
		expect := func(key jose.JSONWebKey, want string, wantReads int32) {
			t.Helper()
			if wantOutcome(t, l, signedBy(key, nil), want); reads.Load() != wantReads {
				t.Errorf("the keys were read %d times, want %d", reads.Load(), wantReads)
			}
		}
		expect(first, "User:a", 1)
		served.Store(new(keySetOf(second)))
		expect(second, "User:a", 2)
		expect(first, "no key", 2)

		served.Store(new([]byte("down")))
		time.Sleep(time.Hour + time.Second)
		expect(second, "User:a", 3)
		time.Sleep(2 * minReadInterval)
		expect(second, "User:a", 3)
		served.Store(new(keySetOf(first)))
		time.Sleep(retryInterval)
		expect(second, "no key", 4)
	})
}

func TestUnusableKeysStopTheStart(t *testing.T) {
	for want, keys := range map[string]*url.URL{
		"absent":        {Scheme: "file", Opaque: "absent"},
		"no JWKS":       keyFile(t, []byte("<html>")),
		"no public key": keyFile(t, []byte(`{"keys":[{"kty":"oct","k":"aHVudGVyMg"}]}`)),
	} {
		if _, err := takingTokens(t, keys); !strings.HasPrefix(fmt.Sprint(err), config.JWKSKey) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestANodeFetchesItsToken(t *testing.T) {
	key := newSigningKey("1")
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret == "right" {
			_ = json.NewEncoder(w).Encode(claims{"access_token": signedBy(key, nil), "expires_in": 60})
		} else {
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(claims{"error": "hunter2 is wrong"})
		}
	}))
	defer issuer.Close()
	l := orPanic(takingTokens(t, keyFile(t, keySetOf(key))))
	for secret, want := range map[string]string{"right": "User:a", "hunter2": "sasl.oauthbearer.token.endpoint.url gives no token: it answers with status 401"} {
		if got := converse(t, l, clientMechanism(config.Login{Mechanism: config.OAuthBearer, User: "a", Password: secret, TokenURL: issuer.URL})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
