package config

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/ottla/ottla/testing/certs"
)

const (
	plainModule = securityPackage + "plain.PlainLoginModule required "
	overTLS     = "listener.security.protocol.map=PLAINTEXT:SSL|"
	overSASL    = "listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT|"
	byPlain     = overSASL + "sasl.enabled.mechanisms=PLAIN|"
	plainEntry  = "listener.name.plaintext.plain.sasl.jaas.config="
	byToken     = overSASL + "sasl.enabled.mechanisms=OAUTHBEARER|"
	bySigned    = byToken + JWKSKey + "=file:k|sasl.oauthbearer.expected.audience=a|sasl.oauthbearer.expected.issuer=i|"
	withVoter   = "|controller.quorum.voters=1@a:1"
)

func newPair(t *testing.T, name string) certs.Pair {
	t.Helper()
	authority, err := certs.NewAuthority("ca")
	if err == nil {
		authority, err = authority.Issue(pkix.Name{CommonName: name})
	}
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

func TestEachSecurityMistakeNamesItsSetting(t *testing.T) {
	pair := newPair(t, "a")
	data, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, "right")
	if err != nil {
		t.Fatal(err)
	}
	store, keyed := "ssl.keystore.location="+writeFile(t, string(data)), overTLS+"ssl.keystore.key="+string(pair.PEM())+"|"
	jaasFile := func(text string) string { return byPlain + JAASFileKey + "=" + writeFile(t, text) }
	const prefixed, tokenURL = "listener.name.plaintext.", "sasl.oauthbearer.token.endpoint.url"
	for _, test := range []struct{ settings, key, want string }{
		{overTLS + "ssl.keystore.location=absent.jks", "ssl.keystore.location", "absent.jks"},
		{overTLS + "ssl.keystore.location=" + t.TempDir(), "ssl.keystore.location", "read "},
		{overTLS + "ssl.keystore.location=" + writeFile(t, "hunter2"), "ssl.keystore.location", "not in the format"},
		{overTLS + store + "|ssl.keystore.password=hunter2", "ssl.keystore.password", "is wrong"},
		{overTLS + store + "|ssl.keystore.password=right|" + prefixed + "ssl.keystore.password=hunter2", prefixed + "ssl.keystore.password", "is wrong"},
		{overTLS + "ssl.keystore.key=-----BEGIN PRIVATE KEY-----hunter2", "ssl.keystore.key", "damaged"},
		{keyed + store, "ssl.keystore.key", "together"},
		{keyed + "ssl.client.auth=required", "ssl.truststore.location", "must be set"},
		{keyed + "ssl.client.auth=yes", "ssl.client.auth", "required"},
		{keyed + "ssl.truststore.location=absent", "ssl.truststore.location", "absent"},
		{keyed + "ssl.enabled.protocols=TLSv1.1", "ssl.enabled.protocols", "TLSv1.2"},
		{keyed + "ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA", "ssl.cipher.suites", "no suite"},
		{keyed + "ssl.principal.mapping.rules=RULE:(?=a)/b/", "ssl.principal.mapping.rules", "RE2"},
		{"broker.rack=assl.key.password=hunter2", "broker.rack", "stray backslash"},
		{"broker.rack=" + string(pair.PEM()), "broker.rack", "holds a secret"},
		{"security.protocol=SASL_SSL", "security.protocol", "client's setting"},

		{byPlain, strings.TrimSuffix(plainEntry, "="), "no users"},
		{byPlain + "sasl.jaas.config=" + plainModule + `user_a="hunter2";`, strings.TrimSuffix(plainEntry, "="), "no users"},
		{byPlain + plainEntry + plainModule + `user_a="hunter2"`, strings.TrimSuffix(plainEntry, "="), "semicolon"},
		{byPlain + plainEntry + `hunter2 required;`, strings.TrimSuffix(plainEntry, "="), "login module other than"},
		{byPlain + plainEntry + plainModule + `user_a="hunter2";` + withVoter, "sasl.mechanism.inter.broker.protocol", "must be a mechanism"},
		{byPlain + plainEntry + plainModule + `user_a="hunter2";|sasl.mechanism.inter.broker.protocol=PLAIN` + withVoter, strings.TrimSuffix(plainEntry, "="), "no login"},
		{byPlain + "config.providers=env|" + plainEntry + plainModule + `user_a="${env:hunter2}";`, strings.TrimSuffix(plainEntry, "="), "config provider"},
		{byPlain + JAASFileKey + "=absent.conf", JAASFileKey, "absent.conf"},
		{jaasFile("KafkaServer {\n" + plainModule + "user_a=\"hunter2;\n};"), JAASFileKey, "line 2"},
		{jaasFile("KafkaServer {" + plainModule + `user_a="${hunter2}";};`), JAASFileKey, "not expanded"},
		{jaasFile("KafkaServer { com.sun.security.auth.module.Krb5LoginModule required; };"), JAASFileKey, "login module other than"},
		{overSASL + "sasl.enabled.mechanisms=SCRAM-SHA-256,GSSAPI", "sasl.enabled.mechanisms", `"GSSAPI" is not supported`},
		{overSASL + "sasl.enabled.mechanisms=", "sasl.enabled.mechanisms", "is empty"},
		{prefixed + "plain.sasl.server.callback.handler.class=Mine", prefixed + "plain.sasl.server.callback.handler.class", "loads no Java classes"},
		{"sasl.login.class=Mine", "sasl.login.class", "no login classes"},

		{byToken, JWKSKey, "must be a file:"},
		{byToken + JWKSKey + "=https://a:hunter2@issuer.example/keys", JWKSKey, "before an @"},
		{bySigned + "sasl.oauthbearer.expected.audience=", "sasl.oauthbearer.expected.audience", "must be set"},
		{bySigned + "sasl.oauthbearer.expected.issuer=", "sasl.oauthbearer.expected.issuer", "must be set"},
		{tokenURL + "=https://a:hunter2@issuer.example/\x01", tokenURL, "before an @"},
		{bySigned + tokenURL + "=issuer|sasl.mechanism.inter.broker.protocol=OAUTHBEARER|sasl.oauthbearer.client.credentials.client.id=a|" +
			"sasl.oauthbearer.client.credentials.client.secret=hunter2" + withVoter, tokenURL, "must be an https:"},

		{keyed + "controller.listener.names=C|controller.quorum.voters=2@a:1", "listener.security.protocol.map", "other nodes' listener C"},
		{"authorizer.class.name=Mine", "authorizer.class.name", "StandardAuthorizer"},
		{"authorizer.class.name=kafka.security.authorizer.AclAuthorizer|super.users=admin", "super.users", "User:NAME"},
		{"allow.everyone.if.no.acl.found=no", "allow.everyone.if.no.acl.found", "true or false"},
	} {
		_, err := Load(settings(test.settings))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, test.key) || !strings.Contains(got, test.want) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("got %s\nwant %s: %s", got, test.key, test.want)
		}
	}
}

func TestListenersOverrideSettings(t *testing.T) {
	shared, own := newPair(t, "shared"), newPair(t, "own")
	c := mustLoad(t, "listeners=SSL://:1,SASL_SSL://:2,B://:3|listener.security.protocol.map=SSL:SSL,SASL_SSL:SASL_SSL,B:SASL_SSL|"+
		"inter.broker.listener.name=SSL|sasl.enabled.mechanisms=SCRAM-SHA-256|ssl.client.auth=required|"+
		"ssl.keystore.location="+writeFile(t, string(shared.PEM()))+"|ssl.truststore.certificates="+string(shared.CertificatePEM())+
		"|listener.name.B.ssl.keystore.location="+writeFile(t, string(own.PEM()))+"|listener.name.b.ssl.client.auth=requested|"+
		"listener.name.b.ssl.enabled.protocols=TLSv1.3|listener.name.b.sasl.enabled.mechanisms=SCRAM-SHA-512|"+
		"listener.name.b.scram-sha-512.connections.max.reauth.ms=5000")
	got := map[string]string{}
	for name, l := range c.Security.Listeners {
		got[name] = fmt.Sprintln(l.TLS.Certificate.Leaf.Subject, l.TLS.ClientAuth, tls.VersionName(l.TLS.MinVersion))
		if l.SASL != nil {
			got[name] += fmt.Sprint(l.SASL.Mechanisms[0].Name, " ", l.SASL.Mechanisms[0].Lifetime)
		}
	}
	if diff := cmp.Diff(map[string]string{
		"SSL":      "CN=shared RequireAndVerifyClientCert TLS 1.2\n",
		"SASL_SSL": "CN=shared NoClientCert TLS 1.2\nSCRAM-SHA-256 0s",
		"B":        "CN=own VerifyClientCertIfGiven TLS 1.3\nSCRAM-SHA-512 5s",
	}, got); diff != "" || c.Warnings != nil {
		t.Error(diff, c.Warnings)
	}
}

func TestUsersComeFromTheEntryThenTheListenersSectionThenKafkaServer(t *testing.T) {
	general, own := "KafkaServer {"+plainModule+"user_general=a;};", "plaintext.KafkaServer {"+plainModule+"user_own=a;};"
	for want, test := range map[string]struct{ file, more string }{
		"general": {general, "sasl.jaas.config=" + plainModule + "user_stray=a;"},
		"own":     {general + own, "node.id=1"},
		"inline":  {general + own, plainEntry + plainModule + "user_inline=a;"},
	} {
		c, err := Flags{Overrides: strings.Split(byPlain+test.more, "|"), Variables: map[string]string{"KAFKA_OPTS": "-Xmx1g -D" + JAASFileKey + "=" + writeFile(t, test.file)}}.Load()
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Collect(maps.Keys(c.Security.Listeners[plaintext].SASL.Mechanisms[0].Passwords)); !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestUnsecuredTokensAreTakenOnlyWhereAskedFor(t *testing.T) {
	const entry = "listener.name.plaintext.oauthbearer.sasl.jaas.config=" + securityPackage + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="a";`
	for text, want := range map[string]bool{byToken + entry: true, bySigned + entry: false, bySigned: false} {
		c := mustLoad(t, text)
		if got := c.Security.Listeners[plaintext].SASL.Mechanisms[0].Tokens.Keys == nil; got != want || (c.Warnings != nil) != want {
			t.Errorf("%s: unsecured is %v, with the warnings %q", text, got, c.Warnings)
		}
	}
}

func TestSettingsThatSecureNothingAreWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		"ssl.keystore.location=a":                  "no listener uses it",
		"listener.name.b.ssl.client.auth=required": "no listener uses it",
		JAASFileKey + "=a":                         "no listener uses it",
		"sasl.jaas.config=a":                       "is ignored, as on Kafka",
		"super.users=User:a":                       "everyone may do everything",
		"listeners=C://:1|controller.listener.names=C|listener.security.protocol.map=C:SSL|process.roles=controller|ssl.keystore.key=" +
			string(newPair(t, "a").PEM()) + withVoter: "calls brokers in plaintext",
	} {
		if got := mustLoad(t, text).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	text := "sasl.jaas.config=M required\n  password=\n  \"hunter2.a\";\nssl.keystore.key=-----BEGIN\nMIIhunter2\nAAhunter2==\n"
	for _, d := range securitySettings {
		if d.kind == secret {
			text += "listener.name.b." + d.name + "=hunter2\n"
		}
	}
	c, err := Flags{File: writeFile(t, text+"ssl.key.password=hunter2")}.Load()
	if err != nil {
		t.Fatal(err)
	}
	shown := fmt.Sprint(c.Warnings)
	for _, e := range c.DescribeBroker() {
		if shown += fmt.Sprint(e.Name, e.Synonyms); e.Value != nil {
			shown += *e.Value
		}
	}
	if strings.Contains(shown, "hunter2") || !strings.Contains(shown, "with a backslash") {
		t.Error(c.Warnings)
	}
}

func TestAnOverrideWithAColonForItsEqualsSignIsNotRepeated(t *testing.T) {
	if _, err := (Flags{Overrides: []string{"ssl.key.password:hunter2=="}}).Load(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestALoneNodeNeedsItsLoginOnlyWhenSplit(t *testing.T) {
	if _, err := mustLoad(t, byPlain+plainEntry+plainModule+"user_a=b;").Split(3); !strings.HasPrefix(fmt.Sprint(err), "sasl.mechanism.inter.broker.protocol") {
		t.Errorf("got %v", err)
	}
}

// The names are those that Kafka 4.4 gives.
func TestPrincipalRules(t *testing.T) {
	const subject, unmatched, malformed = "CN=Duke,OU=Ops,O=Acme", "no match", "malformed"
	for text, want := range map[string]string{
		"DEFAULT,":                                            subject,
		"RULE:^CN=(.*?),OU=.*$/$1/":                           "Duke",
		"RULE:^CN=(.*?),OU=(.*?),.*$/$1@$2/L":                 "duke@ops",
		"RULE:^cn=(.*)$/$1/, RULE:^.*O=([^,]*)$/$1/U,DEFAULT": "ACME",
		`RULE:^CN=(\w+).*$/$12-$2/`:                           "Duke2-$2",
		`RULE:^CN=(\w+),.*$/a\/$1\$/`:                         "a/Duke$",
		`RULE:^CN=(?<n>\w+).*$/${n}/`:                         "Duke",
		"RULE:CN=Duke/x/,DEFAULT":                             subject,
		"RULE:^CN=x$/y/":                                      unmatched,
		"RULE:^CN=(.*)$/$1":                                   malformed,
		`RULE:^CN=(\w+).*$/$1/LU`:                             malformed,
		"default":                                             malformed,
	} {
		rules, err := parsePrincipalRules(text)
		got, ok := rules.Name(subject)
		if err != nil {
			got = malformed
		} else if !ok {
			got = unmatched
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAGuardInCapitalsStopsTheStart(t *testing.T) {
	for key, value := range map[string]string{"Authorizer.class.name": "kafka.security.authorizer.AclAuthorizer", "SSL.client.auth": "required"} {
		if _, err := Load([]Setting{{Key: key, Value: value}}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
