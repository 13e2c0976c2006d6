package secured

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/reference"
)

// settings lacks only "listeners".
func (k *keys) settings() map[string]string {
	protocols := []string{"CONTROLLER:PLAINTEXT"}
	settings := map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":           "User:ANONYMOUS;User:" + Admin,

		"ssl.keystore.type": "PEM", "ssl.keystore.location": k.StoreFile(brokerName),
		"ssl.truststore.type": "PEM", "ssl.truststore.location": k.AuthorityFile(),
		"ssl.client.auth": "required", "ssl.principal.mapping.rules": "RULE:^CN=([^,]*),O=" + organization + "$/$1/L,DEFAULT",

		"sasl.enabled.mechanisms":                        strings.Join(Mechanisms(), ","),
		"listener.name.reauth.connections.max.reauth.ms": strconv.Itoa(ReauthMs),
		"connection.failed.authentication.delay.ms":      "0",
	}
	maps.Copy(settings, reference.GroupSettings())
	for _, l := range Listeners() {
		protocols = append(protocols, string(l)+":"+l.Protocol())
		for _, mechanism := range Mechanisms() {
			if l.UsesSASL() {
				settings[prefix(l, mechanism)+"sasl.jaas.config"] = config.LoginModule(mechanism) + " required" + loginOptions(l, mechanism) + ";"
			}
		}
	}
	settings["listener.security.protocol.map"] = strings.Join(protocols, ",")
	signed := prefix(SASLSSL, config.OAuthBearer)
	settings[signed+"sasl.server.callback.handler.class"] = "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler"
	keySet := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(k.file(keySetFile)), "/")}
	for key, value := range map[string]string{
		config.JWKSKey: keySet.String(), "sasl.oauthbearer.expected.audience": Audience, "sasl.oauthbearer.expected.issuer": Issuer,
	} {
		settings[signed+key] = value
	}
	return settings
}

func prefix(l Listener, mechanism string) string {
	return strings.ToLower("listener.name." + string(l) + "." + mechanism + ".")
}

func loginOptions(l Listener, mechanism string) (options string) {
	if mechanism == config.OAuthBearer && l != SASLSSL {
		return ` unsecuredLoginStringClaim_sub="broker"`
	}
	if mechanism == config.Plain {
		for _, user := range users() {
			options += fmt.Sprintf(" user_%s=%q", user, Password(user))
		}
	}
	return options
}
