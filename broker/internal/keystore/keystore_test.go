package keystore

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/ottla/ottla/testing/certs"
)

const storePassword, keyPassword = "störe", "kéy"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newPairs() (authority, own certs.Pair) {
	authority = must(certs.NewAuthority("ca"))
	return authority, must(authority.Issue(pkix.Name{CommonName: "own"}))
}

func jksOf(authority certs.Pair, own *certs.Pair) []byte {
	file, root := jks.New(), jks.Certificate{Type: "X.509", Content: authority.Leaf.Raw}
	must(0, file.SetTrustedCertificateEntry("caroot", jks.TrustedCertificateEntry{Certificate: root}))
	if own != nil {
		must(0, file.SetPrivateKeyEntry("own", jks.PrivateKeyEntry{
			PrivateKey: must(x509.MarshalPKCS8PrivateKey(own.PrivateKey)), CertificateChain: []jks.Certificate{{Type: "X.509", Content: own.Leaf.Raw}, root},
		}, []byte("k\xe9y")))
	}
	var data bytes.Buffer
	must(0, file.Store(&data, []byte("st\xf6re")))
	return data.Bytes()
}

func inTripleDES(own certs.Pair) []byte {
	var k tripleDESKey
	k.Algorithm.ID = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}
	k.Algorithm.Parameters.Salt, k.Algorithm.Parameters.Iterations = []byte("salt"), 3
	k.Encrypted = must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))
	padding := des.BlockSize - len(k.Encrypted)%des.BlockSize
	k.Encrypted = append(k.Encrypted, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(must(des.NewTripleDESCipher(k.derive(keyPassword, 1)[:24])), k.derive(keyPassword, 2)[:8]).CryptBlocks(k.Encrypted, k.Encrypted)
	return must(asn1.Marshal(k))
}

func TestTripleDESKeysAreDerivedAsInOpenSSL(t *testing.T) {
	var k tripleDESKey
	k.Algorithm.Parameters.Salt, k.Algorithm.Parameters.Iterations = []byte("saltsalt"), 2048
	if got := hex.EncodeToString(k.derive("ab", 1)); got != "a6000b3426cc30a05969df9cb0d582f4962469e9c1906a82fb418b58ca8d6f2411c4e42be1c513e7" {
		t.Error(got)
	}
}

func TestKeyStores(t *testing.T) {
	authority, own := newPairs()
	plain := slices.Concat(authority.CertificatePEM(), own.PEM())
	encrypted := func(der []byte) []byte {
		return slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), own.CertificatePEM(), authority.CertificatePEM())
	}
	for name, test := range map[string]struct {
		data                 []byte
		wrongStore, wrongKey error
	}{
		"PEM":           {plain, nil, nil},
		"flattened PEM": {bytes.ReplaceAll(plain, []byte("\n"), nil), nil, nil},
		"spaced PEM":    {bytes.ReplaceAll(plain, []byte("\n"), []byte(" ")), nil, nil},
		"PBES2 PEM":     {encrypted(must(pkcs8.MarshalPrivateKey(own.PrivateKey, []byte(keyPassword), nil))), nil, ErrKeyPassword},
		"3DES PEM":      {encrypted(inTripleDES(own)), nil, ErrKeyPassword},
		"PKCS12":        {must(pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, []*x509.Certificate{authority.Leaf}, storePassword)), ErrStorePassword, nil},
		"JKS":           {jksOf(authority, &own), ErrStorePassword, ErrKeyPassword},
	} {
		t.Run(name, func(t *testing.T) {
			identity := must(must(Open(test.data, Passwords{storePassword, new(keyPassword)})).Identity())
			if !slices.EqualFunc(identity.Certificate, [][]byte{own.Leaf.Raw, authority.Leaf.Raw}, bytes.Equal) {
				t.Error("the chain is not the key's certificate and then its issuer's")
			}
			if _, err := Open(test.data, Passwords{"wrong", new(keyPassword)}); !errors.Is(err, test.wrongStore) {
				t.Errorf("with a wrong store password: %v", err)
			}
			if _, err := Open(test.data, Passwords{storePassword, new("wrong")}); !errors.Is(err, test.wrongKey) {
				t.Errorf("with a wrong key password: %v", err)
			}
			if _, err := Open(test.data[:len(test.data)-40], Passwords{storePassword, new(keyPassword)}); err == nil {
				t.Error("it opens when cut short")
			}
		})
	}
}

func TestTrustStores(t *testing.T) {
	authority, own := newPairs()
	both := authority.Pool()
	both.AddCert(own.Leaf)
	keyStore := func(others ...*x509.Certificate) []byte {
		return must(pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, others, storePassword))
	}
	for name, test := range map[string]struct {
		data     []byte
		password string
		want     *x509.CertPool
	}{
		"PEM":                            {authority.CertificatePEM(), "", authority.Pool()},
		"JKS without its password":       {jksOf(authority, nil), "", authority.Pool()},
		"JKS key store":                  {jksOf(authority, &own), storePassword, both},
		"PKCS12":                         {must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Leaf}, storePassword)), storePassword, authority.Pool()},
		"PKCS12 with only a chain":       {keyStore(authority.Leaf), storePassword, own.Pool()},
		"PKCS12 with the issuer besides": {keyStore(authority.Leaf, authority.Leaf), storePassword, both},
	} {
		if !must(must(Open(test.data, Passwords{Store: test.password})).Trusted()).Equal(test.want) {
			t.Errorf("%s: other certificates are trusted", name)
		}
	}
}

func TestStoresThatGiveNoIdentity(t *testing.T) {
	authority, own := newPairs()
	for want, data := range map[string][]byte{
		"not in the format":      {},
		"no private key":         own.CertificatePEM(),
		"no certificate for its": bytes.Replace(own.PEM(), own.CertificatePEM(), authority.CertificatePEM(), 1),
		"old encryption":         pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}}),
		"Latin-1":                jksOf(authority, &own),
	} {
		store, err := Open(data, Passwords{"пароль", new("")})
		if err == nil {
			_, err = store.Identity()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
