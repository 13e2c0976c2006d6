package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ottla/ottla/broker/internal/jaas"
	"github.com/ottla/ottla/broker/internal/keystore"
)

// ClientLogin reads the security settings of a Java client. Without
// sasl.jaas.config, the login is the KafkaClient section of the file at JAASFileKey.
func ClientLogin(settings map[string]string) (login Login, err error) {
	c, protocol := clientSettings(settings), strings.ToUpper(cmp.Or(settings["security.protocol"], plaintext))
	if !securityProtocols().allows(protocol) {
		return login, errors.New("security.protocol: must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if strings.HasSuffix(protocol, "SSL") {
		login.TLS, err = c.tls()
	}
	if strings.HasPrefix(protocol, "SASL") {
		err = errors.Join(err, c.sasl(&login))
	}
	return login, err
}

// Client is for a connection to that host. It checks as Java does: the host may go
// unchecked, or be the common name of a certificate that has no DNS names.
func (t *TLS) Client(host string) *tls.Config {
	return &tls.Config{
		ServerName: host, MinVersion: t.MinVersion, MaxVersion: t.MaxVersion, CipherSuites: t.CipherSuites, DynamicRecordSizingDisabled: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &t.Certificate, nil },
		InsecureSkipVerify:   true, // in favour of VerifyConnection
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf, options := *state.PeerCertificates[0], x509.VerifyOptions{Roots: t.Trusted, Intermediates: x509.NewCertPool()}
			for _, c := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(c)
			}
			_, err := leaf.Verify(options)
			if len(leaf.DNSNames) == 0 {
				leaf.DNSNames = []string{leaf.Subject.CommonName}
			}
			if err == nil && t.CheckHost {
				err = leaf.VerifyHostname(host)
			}
			if err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

type clientSettings map[string]string

func (c clientSettings) tls() (*TLS, error) {
	algorithm, given := c["ssl.endpoint.identification.algorithm"]
	t := &TLS{CheckHost: !given || algorithm != "", MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
	if enabled := splitList(c["ssl.enabled.protocols"]); len(enabled) > 0 && !slices.Contains(enabled, "TLSv1.2") {
		t.MinVersion = tls.VersionTLS13
	} else if len(enabled) > 0 && !slices.Contains(enabled, "TLSv1.3") {
		t.MaxVersion = tls.VersionTLS12
	}
	trusted, trustErr := c.store("ssl.truststore", c["ssl.truststore.certificates"], nil)
	if trusted != nil {
		t.Trusted, trustErr = trusted.Trusted()
	}
	own, keyErr := c.store("ssl.keystore", strings.TrimSpace(c["ssl.keystore.key"]+"\n"+c["ssl.keystore.certificate.chain"]), new(c["ssl.key.password"]))
	if own != nil {
		t.Certificate, keyErr = own.Identity()
	}
	return t, errors.Join(c.blameStore("ssl.truststore", trustErr), c.blameStore("ssl.keystore", keyErr))
}

// store returns nil for one that is not set.
func (c clientSettings) store(prefix, inline string, keyPassword *string) (store *keystore.Store, err error) {
	data := []byte(inline)
	if path := c[prefix+".location"]; path != "" {
		if data, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	} else if inline == "" {
		return nil, nil
	}
	return keystore.Open(data, keystore.Passwords{Store: c[prefix+".password"], Key: keyPassword})
}

func (clientSettings) blameStore(prefix string, err error) error {
	switch {
	case errors.Is(err, keystore.ErrStorePassword):
		return fmt.Errorf("%s.password: %w", prefix, err)
	case errors.Is(err, keystore.ErrKeyPassword):
		return fmt.Errorf("ssl.key.password: %w", err)
	case err != nil:
		return fmt.Errorf("%s.location: %w", prefix, err)
	}
	return nil
}

func (c clientSettings) sasl(login *Login) error {
	if login.Mechanism = c["sasl.mechanism"]; !slices.Contains(mechanisms(), login.Mechanism) {
		return fmt.Errorf("sasl.mechanism: must be one of %s", strings.Join(mechanisms(), ", "))
	}
	options, err := c.loginOptions(login.Mechanism)
	if err != nil {
		return err
	}
	login.User, login.Password = options["username"], options["password"]
	needs := "username and password"
	if login.Mechanism == OAuthBearer {
		if login.TokenURL = c["sasl.oauthbearer.token.endpoint.url"]; login.TokenURL == "" {
			if login.User = options["unsecuredLoginStringClaim_sub"]; login.User == "" {
				return errors.New("sasl.oauthbearer.token.endpoint.url: must be set, unless sasl.jaas.config has unsecuredLoginStringClaim_sub")
			}
			return nil
		}
		login.User = cmp.Or(c["sasl.oauthbearer.client.credentials.client.id"], options["clientId"])
		login.Password = cmp.Or(c["sasl.oauthbearer.client.credentials.client.secret"], options["clientSecret"])
		login.Scope, needs = cmp.Or(c["sasl.oauthbearer.scope"], options["scope"]), "clientId and clientSecret"
	}
	if login.User == "" || login.Password == "" {
		return fmt.Errorf("sasl.jaas.config: must give %s", needs)
	}
	return nil
}

func (c clientSettings) loginOptions(mechanism string) (map[string]string, error) {
	if entry := c["sasl.jaas.config"]; entry != "" {
		m, err := jaas.ParseEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("sasl.jaas.config: %w", err)
		}
		return m.Options, nil
	}
	if c[JAASFileKey] == "" {
		return nil, nil
	}
	text, err := readText(c[JAASFileKey])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", JAASFileKey, err)
	}
	sections, err := jaas.ParseFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", c[JAASFileKey], err)
	}
	modules := sections["KafkaClient"]
	if len(modules) == 0 {
		return nil, fmt.Errorf("%s has no KafkaClient section, and sasl.jaas.config is not set", c[JAASFileKey])
	}
	// Java takes a user and password from a module of any mechanism.
	return modules[max(0, slices.IndexFunc(modules, func(m jaas.Module) bool { return m.Class == LoginModule(mechanism) }))].Options, nil
}
