package auth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/ottla/ottla/broker/config"
)

const separator = "\x01"

var errScope = errors.New("the token lacks a required scope")

// A bearerExchange is OAUTHBEARER (RFC 7628), where a refusal is first sent as a
// challenge, and the login fails once the client has answered that.
type bearerExchange struct {
	*validator
	refusal error
}

func (e *bearerExchange) step(ctx context.Context, message []byte) ([]byte, *proof, error) {
	if e.refusal != nil {
		return nil, nil, e.refusal
	}
	authorizationID, token, ok := parseBearer(string(message))
	if !ok {
		return nil, nil, errors.New("the message is not OAUTHBEARER's")
	}
	proved, err := e.validate(ctx, token)
	if err != nil {
		status := toldError(`{"status":"invalid_token"}`)
		if errors.Is(err, errScope) {
			status = `{"status":"insufficient_scope"}`
		}
		e.refusal = fmt.Errorf("%w: %.200s", status, err.Error())
		return []byte(status), nil, nil
	}
	if err := checkAuthorizationID(authorizationID, proved.user); err != nil {
		return nil, nil, err
	}
	return nil, proved, nil
}

func parseBearer(message string) (authorizationID, token string, ok bool) {
	header, pairs, _ := strings.Cut(message, separator)
	for pair := range strings.SplitSeq(pairs, separator) {
		if scheme, value, _ := strings.Cut(pair, " "); strings.EqualFold(scheme, "auth=Bearer") {
			token = strings.TrimSpace(value)
		}
	}
	authorizationID, ok = strings.CutPrefix(header, "n,")
	return saslName(strings.TrimPrefix(strings.TrimSuffix(authorizationID, ","), "a=")), token, ok && token != ""
}

type validator struct {
	*config.Tokens
	keys *keySet // nil for unsecured tokens
}

func newValidator(ctx context.Context, tokens *config.Tokens) (*validator, error) {
	if tokens.Keys == nil {
		return &validator{Tokens: tokens}, nil
	}
	keys, err := openKeySet(ctx, tokens.Keys, tokens.Refresh)
	return &validator{tokens, keys}, err
}

func (v *validator) validate(ctx context.Context, token string) (*proof, error) {
	payload, err := v.payload(ctx, token)
	if err != nil {
		return nil, err
	}
	var standard jwt.Claims
	var all map[string]any
	if err := errors.Join(json.Unmarshal(payload, &standard), json.Unmarshal(payload, &all)); err != nil {
		return nil, errors.New("the token's claims are malformed")
	}
	if err := standard.ValidateWithLeeway(jwt.Expected{Issuer: v.Issuer, AnyAudience: v.Audience, Time: time.Now()}, v.ClockSkew); err != nil {
		return nil, err
	}
	user, _ := all[v.SubjectClaim].(string)
	switch {
	case standard.Expiry == nil || standard.IssuedAt == nil && v.keys != nil || strings.TrimSpace(user) == "":
		return nil, fmt.Errorf("the token lacks exp, iat or %s", v.SubjectClaim)
	case slices.ContainsFunc(v.Scopes, func(scope string) bool { return !hasScope(all[v.ScopeClaim], scope) }):
		return nil, errScope
	}
	const latestSeconds = 1 << 36 // a later time would wrap
	seconds, _ := all["exp"].(float64)
	return &proof{strings.TrimSpace(user), time.UnixMilli(int64(min(seconds, latestSeconds) * 1000))}, nil
}

func hasScope(claim any, scope string) bool {
	list, _ := claim.([]any)
	text, _ := claim.(string)
	return slices.Contains(list, any(scope)) || slices.Contains(strings.Fields(text), scope)
}

// payload returns the claims of a token whose signature is good.
func (v *validator) payload(ctx context.Context, token string) ([]byte, error) {
	if v.keys == nil {
		return unsecuredPayload(token)
	}
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil {
		return nil, errors.New("the token is no JWT with an RSA, EC or EdDSA signature")
	}
	keys, err := v.keys.find(ctx, signed.Signatures[0].Header.KeyID)
	for _, key := range keys {
		if payload, err := signed.Verify(key); err == nil {
			return payload, nil
		}
	}
	return nil, errors.Join(errors.New("no key at "+config.JWKSKey+" has signed the token"), err)
}

func unsecuredPayload(token string) ([]byte, error) {
	var header struct{ Alg string }
	if parts := strings.SplitN(token, ".", 3); len(parts) == 3 && parts[2] == "" {
		decode := func(part string) ([]byte, error) {
			return base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "="))
		}
		if raw, err := decode(parts[0]); err == nil && json.Unmarshal(raw, &header) == nil && header.Alg == "none" {
			return decode(parts[1])
		}
	}
	return nil, errors.New("the token is no unsecured JWT; for signed ones, set " + config.JWKSKey)
}

// unsecuredToken is what Kafka's own login handler makes.
func unsecuredToken(user string) string {
	now := time.Now()
	claims, _ := json.Marshal(jwt.Claims{Subject: user, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(time.Hour))})
	return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + base64.RawURLEncoding.EncodeToString(claims) + "."
}
