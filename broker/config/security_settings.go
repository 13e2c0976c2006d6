package config

import (
	"slices"
	"strings"
	"time"
)

// JAASFileKey is the Java property that KAFKA_OPTS names a JAAS file with, and here a setting.
const JAASFileKey = "java.security.auth.login.config"

const (
	securityPackage  = "org.apache.kafka.common.security."
	principalBuilder = securityPackage + "authenticator.DefaultKafkaPrincipalBuilder"

	// Kafka can change most TLS settings while it runs.
	tlsSetting  = perListener | dynamic | bound
	saslSetting = perListener | perMechanism
)

func securityProtocols() rule { return oneOf(plaintext, "SSL", "SASL_PLAINTEXT", "SASL_SSL") }

// ignoringCase lets a rule over lower-case words take any spelling.
func (r rule) ignoringCase() rule {
	return rule{text: r.text, allows: func(s string) bool { return r.allows(strings.ToLower(s)) }}
}

// builtIn is the rule of a setting that names a Java class.
func builtIn(what string, classes ...string) rule {
	return rule{text: what + ", as Ottla loads no Java classes", allows: func(s string) bool { return s == "" || slices.Contains(classes, s) }}
}

var securitySettings = []definition{
	{name: "ssl.keystore.location", kind: str, traits: tlsSetting | noValue,
		doc: "The file with the broker's key and certificates, as PEM, PKCS12 or JKS."},
	{name: "ssl.keystore.password", kind: secret, traits: tlsSetting | noValue,
		doc: "Its password."},
	{name: "ssl.key.password", kind: secret, traits: tlsSetting | noValue,
		doc: "The key's own password, if it has one."},
	{name: "ssl.keystore.key", kind: secret, traits: tlsSetting | noValue,
		doc: "The key as PEM text, in place of a file."},
	{name: "ssl.keystore.certificate.chain", kind: secret, traits: tlsSetting | noValue,
		doc: "That key's certificates, as PEM text."},
	{name: "ssl.keystore.type", kind: str, def: "JKS", rule: oneOf("jks", "pkcs12", "pem").ignoringCase(), traits: tlsSetting,
		doc: "Whichever it says, a file's content decides."},
	{name: "ssl.truststore.location", kind: str, traits: tlsSetting | noValue,
		doc: "The file with the certificates that clients' and other nodes' must lead to. Unset, the system's are trusted."},
	{name: "ssl.truststore.password", kind: secret, traits: tlsSetting | noValue,
		doc: "Its password."},
	{name: "ssl.truststore.certificates", kind: secret, traits: tlsSetting | noValue,
		doc: "Those certificates as PEM text, in place of a file."},
	{name: "ssl.truststore.type", kind: str, def: "JKS", rule: oneOf("jks", "pkcs12", "pem").ignoringCase(), traits: tlsSetting,
		doc: "Whichever it says, a file's content decides."},
	{name: "ssl.client.auth", kind: str, def: "none", rule: oneOf("required", "requested", "none").ignoringCase(), traits: tlsSetting,
		doc: "Whether clients show a certificate. A SASL_SSL listener takes only its own override."},
	{name: "ssl.principal.mapping.rules", kind: str, def: "DEFAULT", traits: perListener,
		doc: "Turns a certificate's subject into a user's name: `RULE:PATTERN/REPLACEMENT/[L or U]` or `DEFAULT`, with commas between."},
	{name: "ssl.enabled.protocols", kind: list, def: "TLSv1.2,TLSv1.3", rule: anyOf("TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"), traits: tlsSetting,
		doc: "The versions of TLS. Those before 1.2 stay off, as in Java."},
	{name: "ssl.cipher.suites", kind: list, traits: tlsSetting,
		doc: "The cipher suites of TLS 1.2. Those of 1.3 are all on, or off if the list has none of them."},
	{name: "ssl.endpoint.identification.algorithm", kind: str, def: "https", traits: tlsSetting,
		doc: "If empty, another node's certificate need not name its host."},

	{name: "sasl.enabled.mechanisms", kind: list, def: "GSSAPI", traits: tlsSetting,
		doc: "Any of PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and OAUTHBEARER. A SASL listener must set it."},
	{name: "sasl.jaas.config", kind: secret, traits: saslSetting | noValue,
		doc: "A mechanism's users and this node's own login. It counts only with the mechanism's prefix."},
	{name: JAASFileKey, kind: str, traits: noValue | hidden,
		doc: "The JAAS file, for mechanisms without `sasl.jaas.config`. `ottla serve` takes it from `KAFKA_OPTS`."},
	{name: usersKey, kind: secret, traits: noValue | hidden,
		doc: "Users of PLAIN and SCRAM on every SASL listener, as NAME:PASSWORD with commas between."},
	{name: nodeUserKey, kind: secret, traits: noValue | hidden,
		doc: "NAME:PASSWORD that nodes log in to each other with, unless a JAAS entry gives a login."},
	{name: "sasl.mechanism.inter.broker.protocol", kind: str, def: "GSSAPI",
		doc: "The mechanism that this node logs in to other brokers with."},
	{name: "sasl.mechanism.controller.protocol", kind: str, def: "GSSAPI",
		doc: "The mechanism that it logs in to controllers with."},
	{name: "connections.max.reauth.ms", kind: long, def: "0", traits: saslSetting,
		doc: "If positive, how soon a client must log in again on its connection."},
	{name: "connection.failed.authentication.delay.ms", kind: integer, def: "100", rule: atLeast(0),
		doc: "How long a failed login waits for its answer."},
	{name: "sasl.server.max.receive.size", kind: integer, def: "524288", rule: atLeast(1), traits: perListener,
		doc: "The largest message of a login."},
	{name: "sasl.server.callback.handler.class", kind: str, traits: saslSetting | noValue, rule: builtIn("one of Kafka's own handlers",
		securityPackage+"plain.internals.PlainServerCallbackHandler", securityPackage+"scram.internals.ScramServerCallbackHandler",
		securityPackage+"oauthbearer.OAuthBearerValidatorCallbackHandler", securityPackage+"oauthbearer.secured.OAuthBearerValidatorCallbackHandler",
		securityPackage+"oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler"),
		doc: "Chooses between signed and unsecured tokens."},
	{name: "sasl.login.callback.handler.class", kind: str, traits: saslSetting | noValue, rule: builtIn("one of Kafka's own handlers",
		securityPackage+"oauthbearer.OAuthBearerLoginCallbackHandler", securityPackage+"oauthbearer.secured.OAuthBearerLoginCallbackHandler",
		securityPackage+"oauthbearer.internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler"),
		doc: "Whichever it says, this node's token comes from the token endpoint if one is set."},
	{name: "sasl.oauthbearer.jwks.endpoint.url", kind: str, traits: saslSetting | noValue,
		doc: "The keys that sign tokens, at a `file:`, `https:` or `http:` URL."},
	{name: "sasl.oauthbearer.jwks.endpoint.refresh.ms", kind: long, def: "3600000", rule: atLeast(1), traits: saslSetting,
		doc: "How long those keys are kept. A token with an unknown key has them read sooner."},
	{name: "sasl.oauthbearer.expected.audience", kind: list, traits: saslSetting,
		doc: "A signed token must be for one of these."},
	{name: "sasl.oauthbearer.expected.issuer", kind: str, traits: saslSetting | noValue,
		doc: "And from this."},
	{name: "sasl.oauthbearer.allow.unverified.audience", kind: boolean, def: "false", traits: saslSetting,
		doc: "Lets the expected audience be unset."},
	{name: "sasl.oauthbearer.allow.unverified.issuer", kind: boolean, def: "false", traits: saslSetting,
		doc: "Lets the expected issuer be unset."},
	{name: "sasl.oauthbearer.sub.claim.name", kind: str, def: "sub", traits: saslSetting,
		doc: "The claim with the user's name."},
	{name: "sasl.oauthbearer.clock.skew.seconds", kind: integer, def: "30", rule: atLeast(0), unit: time.Second, traits: saslSetting,
		doc: "How far the issuer's clock may be off."},
	{name: "sasl.oauthbearer.token.endpoint.url", kind: str, traits: saslSetting | noValue,
		doc: "Where this node gets its own token, for the `clientId` and `clientSecret` of its JAAS entry."},
	{name: "sasl.oauthbearer.client.credentials.client.id", kind: str, traits: saslSetting | noValue,
		doc: "In place of `clientId`."},
	{name: "sasl.oauthbearer.client.credentials.client.secret", kind: secret, traits: saslSetting | noValue,
		doc: "In place of `clientSecret`."},
	{name: "sasl.oauthbearer.scope", kind: str, traits: saslSetting | noValue,
		doc: "The scope that it asks for."},

	{name: "authorizer.class.name", kind: str, rule: builtIn("Kafka's StandardAuthorizer, AclAuthorizer or SimpleAclAuthorizer",
		"org.apache.kafka.metadata.authorizer.StandardAuthorizer", "kafka.security.authorizer.AclAuthorizer", "kafka.security.auth.SimpleAclAuthorizer"),
		doc: "Switches ACLs on."},
	{name: "super.users", kind: str, traits: noValue | hidden,
		doc: "The principals that may do anything, with semicolons between."},
	{name: "allow.everyone.if.no.acl.found", kind: boolean, def: "false", traits: hidden,
		doc: "Opens a resource that no ACL covers."},
	{name: "principal.builder.class", kind: str, def: principalBuilder, rule: builtIn("the default", principalBuilder), traits: perListener,
		doc: "How a login becomes a principal."},
}
