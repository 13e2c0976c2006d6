package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ottla/ottla/broker/internal/keystore"
)

// TLS is one listener's, for both ends of a connection.
type TLS struct {
	Certificate tls.Certificate
	// Trusted is nil for the system's certificates.
	Trusted                *x509.CertPool
	ClientAuth             tls.ClientAuthType
	MinVersion, MaxVersion uint16
	CipherSuites           []uint16
	// CheckHost demands that another node's certificate names its host.
	CheckHost bool
	Rules     PrincipalRules
	// Local means that Shortcuts.TLS stands for the stores.
	Local bool
}

// UseLocalCertificate completes what Shortcuts.TLS began. It comes before the
// settings are shared with any other goroutine.
func (s Security) UseLocalCertificate(certificate tls.Certificate, authority *x509.CertPool) {
	for _, listener := range s.Listeners {
		if t := listener.TLS; t != nil && t.Local {
			if t.Certificate = certificate; t.Trusted == nil {
				t.Trusted = authority
			}
		}
	}
}

func (s scope) tls(bound, sasl bool) *TLS {
	t := &TLS{CheckHost: s.text("ssl.endpoint.identification.algorithm") != "", Trusted: s.trustStore()}
	switch hasKey := s.text("ssl.keystore.location") != "" || s.text("ssl.keystore.key") != ""; {
	case hasKey && s.shortcuts.TLS:
		s.blame(s.values.firstGiven(s.key("ssl.keystore.key"), "ssl.keystore.location"), "cannot be set together with --tls, which makes its own; remove one of the two")
	case hasKey:
		t.Certificate = s.keyStore()
	case s.shortcuts.TLS:
		t.Local = true
	case bound && !s.anyRefused(s.key("ssl.keystore.key")):
		s.blame("ssl.keystore.location", "must be set, as the listener %s uses TLS; name a PEM, PKCS12 or JKS file, or start with --tls", s.listener)
	}
	if !sasl || s.values.has(listenerPrefix(s.listener)+"ssl.client.auth") { // KIP-684
		t.ClientAuth = map[string]tls.ClientAuthType{
			"required": tls.RequireAndVerifyClientCert, "requested": tls.VerifyClientCertIfGiven,
		}[strings.ToLower(s.text("ssl.client.auth"))]
	}
	if bound && t.ClientAuth != tls.NoClientCert && t.Trusted == nil && !t.Local {
		s.blame("ssl.truststore.location", "must be set, as the listener %s asks for client certificates, which any public authority could issue", s.listener)
	}
	var err error
	if t.Rules, err = parsePrincipalRules(s.text("ssl.principal.mapping.rules")); err != nil {
		s.blame("ssl.principal.mapping.rules", "%v", err)
	}
	s.chooseVersions(t)
	return t
}

func (s scope) chooseVersions(t *TLS) {
	enabled, suites := splitList(s.text("ssl.enabled.protocols")), splitList(s.text("ssl.cipher.suites"))
	usable := map[uint16]bool{tls.VersionTLS12: len(suites) == 0, tls.VersionTLS13: len(suites) == 0}
	for _, suite := range tls.CipherSuites() {
		if slices.Contains(suites, suite.Name) {
			t.CipherSuites, usable[slices.Max(suite.SupportedVersions)] = append(t.CipherSuites, suite.ID), true
		}
	}
	t.MinVersion, t.MaxVersion = tls.VersionTLS13, tls.VersionTLS12
	if usable[tls.VersionTLS12] && (enabled == nil || slices.Contains(enabled, "TLSv1.2")) {
		t.MinVersion = tls.VersionTLS12
	}
	if usable[tls.VersionTLS13] && (enabled == nil || slices.Contains(enabled, "TLSv1.3")) {
		t.MaxVersion = tls.VersionTLS13
	}
	if t.MinVersion > t.MaxVersion && len(suites) > 0 {
		s.blame("ssl.cipher.suites", "has no suite that Ottla offers with the enabled versions; add one such as TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, or unset it")
	} else if t.MinVersion > t.MaxVersion {
		s.blame("ssl.enabled.protocols", "must have TLSv1.2 or TLSv1.3")
	}
}

func (s scope) keyStore() (identity tls.Certificate) {
	inline := s.text("ssl.keystore.key")
	if inline != "" {
		inline += "\n" + s.text("ssl.keystore.certificate.chain")
	}
	s.openStore("ssl.keystore", "ssl.keystore.key", inline, new(s.text("ssl.key.password")), func(store *keystore.Store) (err error) {
		identity, err = store.Identity()
		return err
	})
	if leaf := identity.Leaf; leaf != nil && time.Now().After(leaf.NotAfter) {
		s.warn(s.values.firstGiven(s.key("ssl.keystore.key"), s.key("ssl.keystore.location")),
			"the certificate of the listener %s expired on %s, so clients will refuse it", s.listener, leaf.NotAfter.Format(time.DateOnly))
	}
	return identity
}

// trustStore returns an empty pool for one that is refused.
func (s scope) trustStore() *x509.CertPool {
	inline, pool := s.text("ssl.truststore.certificates"), x509.NewCertPool()
	if inline == "" && s.text("ssl.truststore.location") == "" {
		return nil
	}
	s.openStore("ssl.truststore", "ssl.truststore.certificates", inline, nil, func(store *keystore.Store) error {
		trusted, err := store.Trusted()
		if err == nil {
			pool = trusted
		}
		return err
	})
	return pool
}

// openStore hands use the store that is given as a file or inline, and blames
// the right setting for any error.
func (s scope) openStore(prefix, inlineName, inline string, keyPassword *string, use func(*keystore.Store) error) {
	source, data, subject := inlineName, []byte(inline), "the text"
	if path := s.text(prefix + ".location"); path != "" && inline != "" {
		s.blame(inlineName, "cannot be set together with %s.location; remove one of the two", prefix)
		return
	} else if path != "" {
		var err error
		if data, err = os.ReadFile(path); err != nil {
			s.blame(prefix+".location", "%v%s", err, syntaxHint(path))
			return
		}
		source, subject = prefix+".location", path
	}
	store, err := keystore.Open(data, keystore.Passwords{Store: s.text(prefix + ".password"), Key: keyPassword})
	if err == nil {
		err = use(store)
	}
	switch {
	case errors.Is(err, keystore.ErrStorePassword):
		s.blame(prefix+".password", "the password of %s %v", subject, err)
	case errors.Is(err, keystore.ErrKeyPassword):
		s.blame("ssl.key.password", "the password of the key in %s %v", subject, err)
	case err != nil:
		s.blame(source, "%s %v", subject, err)
	}
}
