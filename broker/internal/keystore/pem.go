package keystore

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// pemBlock needs no line breaks, which a properties file's continued lines have lost.
const pemBlock = `-----BEGIN ([A-Z0-9 ]+)-----([^-]*)(-----END)?`

const convertKey = "convert it with openssl pkcs8 -topk8 -v2 aes256"

func openPEM(data []byte, keyPassword *string) (*Store, error) {
	s := &Store{}
	for _, block := range regexp.MustCompile(pemBlock).FindAllStringSubmatch(string(data), -1) {
		kind, isKey := block[1], strings.HasSuffix(block[1], "PRIVATE KEY")
		if kind != "CERTIFICATE" && (!isKey || keyPassword == nil) {
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[2]), ""))
		switch {
		case isKey && strings.TrimSpace(block[2]) == "Proc":
			return nil, errors.New("has a key in OpenSSL's old encryption; " + convertKey)
		case err != nil || block[3] == "":
			return nil, fmt.Errorf("has a damaged %s", kind)
		case isKey:
			err = s.addPEMKey(kind, der, *keyPassword)
		default:
			err = s.addCertificate(der)
		}
		if err != nil {
			return nil, err
		}
	}
	s.trusted = s.certificates
	return s, nil
}

func (s *Store) addCertificate(der []byte) error {
	c, err := x509.ParseCertificate(der)
	if err != nil {
		return fmt.Errorf("has a certificate that cannot be read: %w", err)
	}
	s.certificates = append(s.certificates, c)
	return nil
}

func (s *Store) addPEMKey(kind string, der []byte, password string) (err error) {
	switch kind {
	case "ENCRYPTED PRIVATE KEY":
		s.key, err = decryptKey(der, password)
		return err
	case "RSA PRIVATE KEY":
		s.key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		s.key, err = x509.ParseECPrivateKey(der)
	default:
		s.key, err = x509.ParsePKCS8PrivateKey(der)
	}
	if err != nil {
		return errors.New("has a key that is damaged, or not RSA, EC or Ed25519")
	}
	return nil
}
