package secured

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-jose/go-jose/v4"

	"github.com/ottla/ottla/testing/certs"
)

const (
	brokerName   = "broker"
	organization = "Compat"
	keySetFile   = "jwks.json"
	keyID        = "compat"
)

// keys are the certificates, and the key that signs tokens, with their files.
type keys struct {
	dir       string
	authority certs.Pair
	pairs     map[string]certs.Pair
}

func makeKeys(dir string) (*keys, error) {
	authority, err := certs.NewAuthority("Compat authority")
	if err != nil {
		return nil, err
	}
	k := &keys{dir, authority, map[string]certs.Pair{}}
	keySet, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{
		{Key: authority.Leaf.PublicKey, KeyID: keyID, Algorithm: string(jose.ES256), Use: "sig"},
	}})
	files := map[string][]byte{k.AuthorityFile(): authority.CertificatePEM(), k.file(keySetFile): keySet}
	for _, name := range append(users(), brokerName) {
		pair, err := authority.Issue(pkix.Name{CommonName: name, Organization: []string{organization}}, "127.0.0.1", "localhost")
		if err != nil {
			return nil, err
		}
		key, _ := pem.Decode(pair.PEM())
		k.pairs[name] = pair
		files[k.StoreFile(name)], files[k.CertificateFile(name)], files[k.KeyFile(name)] = pair.PEM(), pair.CertificatePEM(), pem.EncodeToMemory(key)
	}
	for path, content := range files {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return k, err
}

func (k *keys) file(name string) string { return filepath.Join(k.dir, name) }

// AuthorityFile is the PEM certificate that clients trust the broker by.
func (k *keys) AuthorityFile() string { return k.file("ca.pem") }

// CertificateFile is a user's, in PEM.
func (k *keys) CertificateFile(user string) string { return k.file(user + ".crt") }

// KeyFile is a user's, in PEM, as PKCS #8 without a password.
func (k *keys) KeyFile(user string) string { return k.file(user + ".key") }

// StoreFile is a user's key and certificate together, as Java's PEM key store.
func (k *keys) StoreFile(user string) string { return k.file(user + ".pem") }

// TLS trusts the broker, and shows the user's certificate if there is one.
func (k *keys) TLS(user string) *tls.Config {
	settings := &tls.Config{RootCAs: k.authority.Pool(), ServerName: "127.0.0.1", MinVersion: tls.VersionTLS12}
	if pair, ok := k.pairs[user]; ok {
		settings.Certificates = []tls.Certificate{pair.Certificate}
	}
	return settings
}
