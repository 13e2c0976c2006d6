// Package keystore reads keys and certificates from the stores that Kafka takes:
// PEM, PKCS12 and JKS. It goes by content, as Java does, since many a .jks file
// holds PKCS12. No error repeats a password or a key.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"software.sslmate.com/src/go-pkcs12"
)

// The errors that a setting other than the store's own is to blame for.
var (
	ErrStorePassword = errors.New("is wrong or missing, or the store is damaged")
	ErrKeyPassword   = errors.New("is wrong or missing, or the key is damaged")
)

// A Store is what a file holds.
type Store struct {
	key crypto.PrivateKey
	// certificates has the key's chain, in any order, and trusted those that stand alone.
	certificates, trusted []*x509.Certificate
}

// Passwords open a store. Without one for the key, the key is left unread.
type Passwords struct {
	Store string
	Key   *string
}

// Open reads a store of any of the three formats.
func Open(data []byte, passwords Passwords) (*Store, error) {
	const derSequence = 0x30
	switch {
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return openJKS(data, passwords)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return openPEM(data, passwords.Key)
	case len(data) > 0 && data[0] == derSequence:
		return openPKCS12(data, passwords.Store)
	}
	return nil, errors.New("is not in the format PEM, PKCS12 or JKS")
}

func openPKCS12(data []byte, password string) (*Store, error) {
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return &Store{trusted: trusted}, nil
	}
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, ErrStorePassword
	} else if err != nil {
		return nil, fmt.Errorf("is no PKCS12 store with one RSA, EC or Ed25519 key, nor one of certificates that keytool trusts: %w", err)
	}
	// The library does not say which certificates are entries of their own: those that the chain leaves over.
	s := &Store{key: key}
	s.certificates, s.trusted = chainOf(key, append([]*x509.Certificate{first}, others...))
	if len(s.certificates) > 0 {
		s.trusted = append(s.trusted, s.certificates[0])
	}
	return s, nil
}

// chainOf takes the key's certificate out of all, and then each one's issuer.
func chainOf(key crypto.PrivateKey, all []*x509.Certificate) (chain, rest []*x509.Certificate) {
	signer, ok := key.(crypto.Signer)
	if rest = slices.Clone(all); !ok {
		return nil, rest
	}
	wanted := func(c *x509.Certificate) bool {
		return signer.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(c.PublicKey)
	}
	for i := slices.IndexFunc(rest, wanted); i >= 0; i = slices.IndexFunc(rest, wanted) {
		last := rest[i]
		if chain, rest = append(chain, last), slices.Delete(rest, i, i+1); bytes.Equal(last.RawSubject, last.RawIssuer) {
			break
		}
		wanted = func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, last.RawIssuer) }
	}
	return chain, rest
}

// Identity returns the store's key with its chain.
func (s *Store) Identity() (tls.Certificate, error) {
	if s.key == nil {
		return tls.Certificate{}, errors.New("holds no private key")
	}
	chain, _ := chainOf(s.key, s.certificates)
	if len(chain) == 0 {
		return tls.Certificate{}, errors.New("holds no certificate for its private key")
	}
	identity := tls.Certificate{PrivateKey: s.key, Leaf: chain[0]}
	for _, c := range chain {
		identity.Certificate = append(identity.Certificate, c.Raw)
	}
	return identity, nil
}

// Trusted returns what Java trusts of a store: its certificates, and of a key's chain the first.
func (s *Store) Trusted() (*x509.CertPool, error) {
	if len(s.trusted) == 0 {
		return nil, errors.New("holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, c := range s.trusted {
		pool.AddCert(c)
	}
	return pool, nil
}
