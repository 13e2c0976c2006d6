package keystore

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

// jksDigest is what ends a JKS file. The library gives no way to tell a wrong
// one from other faults, nor to do without it, as Java does given no password.
func jksDigest(body []byte, password string) []byte {
	h := sha1.New()
	for _, b := range jksPassword(password) {
		h.Write([]byte{0, b})
	}
	h.Write([]byte("Mighty Aphrodite"))
	h.Write(body)
	return h.Sum(nil)
}

// jksPassword gives one byte for each character, which the library widens to Java's two.
func jksPassword(password string) (latin1 []byte) {
	for _, r := range password {
		latin1 = append(latin1, byte(r))
	}
	return latin1
}

func beyondLatin1(r rune) bool { return r > unicode.MaxLatin1 }

func openJKS(data []byte, passwords Passwords) (*Store, error) {
	if strings.ContainsFunc(passwords.Store, beyondLatin1) || passwords.Key != nil && strings.ContainsFunc(*passwords.Key, beyondLatin1) {
		return nil, errors.New("is a JKS store, which Ottla opens only with passwords in Latin-1; change them with keytool -storepasswd and -keypasswd")
	}
	body := data[:max(len(data)-sha1.Size, 0)]
	digest := jksDigest(body, passwords.Store)
	if (passwords.Store != "" || passwords.Key != nil) && !bytes.HasSuffix(data, digest) {
		return nil, ErrStorePassword
	}
	file, s := jks.New(jks.WithOrderedAliases()), &Store{}
	if err := file.Load(bytes.NewReader(slices.Concat(body, digest)), jksPassword(passwords.Store)); err != nil {
		return nil, fmt.Errorf("is a damaged JKS store: %w", err)
	}
	for _, alias := range file.Aliases() {
		if err := s.addJKSEntry(file, alias, passwords); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Store) addJKSEntry(file jks.KeyStore, alias string, passwords Passwords) error {
	stored, err := file.GetPrivateKeyEntryCertificateChain(alias)
	if err != nil {
		entry, _ := file.GetTrustedCertificateEntry(alias) // the one other kind
		stored = []jks.Certificate{entry.Certificate}
	}
	var chain []*x509.Certificate
	for _, c := range stored {
		parsed, err := x509.ParseCertificate(c.Content)
		if err != nil {
			return fmt.Errorf("has a certificate under %q that cannot be read: %w", alias, err)
		}
		chain = append(chain, parsed)
	}
	s.trusted = append(s.trusted, chain[:min(len(chain), 1)]...)
	if !file.IsPrivateKeyEntry(alias) || passwords.Key == nil || s.key != nil {
		return nil
	}
	entry, err := file.GetPrivateKeyEntry(alias, jksPassword(cmp.Or(*passwords.Key, passwords.Store)))
	if err != nil {
		return ErrKeyPassword
	}
	s.certificates = chain
	if s.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
		return fmt.Errorf("has a key under %q that is not RSA, EC or Ed25519; make one with keytool -keyalg RSA", alias)
	}
	return nil
}
