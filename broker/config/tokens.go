package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// JWKSKey is the setting that says where the keys of signed tokens are.
const JWKSKey = "sasl.oauthbearer.jwks.endpoint.url"

// Tokens says which OAUTHBEARER tokens are good.
type Tokens struct {
	// Keys is nil for Kafka's unsecured tokens, which anybody can make.
	Keys    *url.URL
	Refresh time.Duration
	// Audience and Issuer are not checked if empty.
	Audience     []string
	Issuer       string
	SubjectClaim string
	ClockSkew    time.Duration
	// Scopes must all be in an unsecured token's ScopeClaim.
	Scopes     []string
	ScopeClaim string
}

func (s scope) tokens(options map[string]string) *Tokens {
	handler, keys := s.text("sasl.server.callback.handler.class"), s.text(JWKSKey)
	asksUnsecured := slices.ContainsFunc(slices.Collect(maps.Keys(options)), func(key string) bool { return strings.HasPrefix(key, "unsecured") })
	if strings.Contains(handler, "Unsecured") || handler == "" && keys == "" && asksUnsecured {
		s.warn(s.key("sasl.enabled.mechanisms"), "the listener %s takes unsecured tokens, so anybody can log in as any user", s.listener)
		skew, _ := strconv.ParseUint(options["unsecuredValidatorAllowableClockSkewMs"], 10, 31) // else none, which is stricter
		return &Tokens{
			SubjectClaim: cmp.Or(options["unsecuredValidatorPrincipalClaimName"], "sub"), ClockSkew: time.Duration(skew) * time.Millisecond,
			ScopeClaim: cmp.Or(options["unsecuredValidatorScopeClaimName"], "scope"), Scopes: strings.Fields(options["unsecuredValidatorRequiredScope"]),
		}
	}
	t := &Tokens{
		Refresh:  s.values.duration(s.known("sasl.oauthbearer.jwks.endpoint.refresh.ms")),
		Audience: splitList(s.text("sasl.oauthbearer.expected.audience")), Issuer: s.text("sasl.oauthbearer.expected.issuer"),
		SubjectClaim: s.text("sasl.oauthbearer.sub.claim.name"), ClockSkew: s.values.duration(s.known("sasl.oauthbearer.clock.skew.seconds")),
	}
	var err error
	if t.Keys, err = url.Parse(keys); err != nil || !slices.Contains([]string{"file", "http", "https"}, t.Keys.Scheme) {
		s.blame(JWKSKey, "must be a file:, https: or http: URL, as the listener %s offers OAUTHBEARER; "+
			"for Kafka's unsecured tokens, give its JAAS entry unsecuredLoginStringClaim_sub instead", s.listener)
		return t
	}
	for _, claim := range []string{"audience", "issuer"} {
		if waiver := "sasl.oauthbearer.allow.unverified." + claim; s.text("sasl.oauthbearer.expected."+claim) == "" && s.text(waiver) != "true" {
			s.blame("sasl.oauthbearer.expected."+claim, "must be set, or a token with any %s would be taken; to allow that, set %s=true", claim, waiver)
		}
	}
	return t
}

// tokenLogin returns the names of the options that it looked for.
func (s scope) tokenLogin(login *Login, options map[string]string) (needs string) {
	const key = "sasl.oauthbearer.token.endpoint.url"
	if login.TokenURL = s.text(key); login.TokenURL == "" {
		login.User = options["unsecuredLoginStringClaim_sub"]
		return "clientId and clientSecret with sasl.oauthbearer.token.endpoint.url, or unsecuredLoginStringClaim_sub,"
	}
	if endpoint, err := url.Parse(login.TokenURL); err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		s.blame(key, "must be an https: or http: URL")
	}
	login.User = cmp.Or(s.text("sasl.oauthbearer.client.credentials.client.id"), options["clientId"])
	login.Password = cmp.Or(s.text("sasl.oauthbearer.client.credentials.client.secret"), options["clientSecret"])
	login.Scope = cmp.Or(s.text("sasl.oauthbearer.scope"), options["scope"])
	return "clientId and clientSecret"
}
