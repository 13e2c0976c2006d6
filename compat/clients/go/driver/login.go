package driver

import (
	"crypto/tls"
	"crypto/x509"
	"log"
	"os"
)

// A Login is how to reach a secured listener. Its zero value is plaintext.
type Login struct {
	Protocol, Mechanism, User, Secret string
	Authority, Certificate, Key       string
}

// TLS is nil for a listener without it.
func (l Login) TLS() *tls.Config {
	if l.Authority == "" {
		return nil
	}
	settings := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	authority, err := os.ReadFile(l.Authority)
	settings.RootCAs.AppendCertsFromPEM(authority)
	if err == nil && l.Key != "" {
		settings.Certificates = make([]tls.Certificate, 1)
		settings.Certificates[0], err = tls.LoadX509KeyPair(l.Certificate, l.Key)
	}
	if err != nil {
		log.Fatal(err)
	}
	return settings
}
