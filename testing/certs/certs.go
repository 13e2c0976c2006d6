// Package certs is a certificate authority for development and tests.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// A Pair is a key with its certificate.
type Pair struct{ tls.Certificate }

// NewAuthority returns one that is good for ten years.
func NewAuthority(name string) (Pair, error) {
	return sign(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns a pair for a server on those hosts, or for a client, that is good for a year.
func (authority Pair) Issue(subject pkix.Name, hosts ...string) (Pair, error) {
	template := &x509.Certificate{
		Subject: subject, NotAfter: time.Now().AddDate(1, 0, 0), KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(&authority, template)
}

// sign has the new key sign for itself if there is no issuer.
func sign(issuer *Pair, template *x509.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if issuer == nil {
		issuer = &Pair{tls.Certificate{PrivateKey: key, Leaf: template}}
	}
	template.NotBefore, template.BasicConstraintsValid = time.Now().AddDate(0, 0, -1), true // a container's clock may lag
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return Pair{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}, err
}

// CertificatePEM is what others trust an authority by.
func (p Pair) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Leaf.Raw})
}

// PEM is the key and then the certificate, as Kafka's PEM key stores have them.
func (p Pair) PEM() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(p.PrivateKey) // fails only for a kind of key that TLS has no use for
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), p.CertificatePEM()...)
}

// Pool trusts this authority alone.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.Leaf)
	return pool
}
