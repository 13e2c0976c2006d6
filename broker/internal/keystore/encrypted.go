package keystore

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

// tripleDES is OpenSSL's PBE-SHA1-3DES. Guides to Kafka's PEM stores use it, as
// Java long read nothing newer, and no library offers it outside a PKCS12 file.
const tripleDES = "1.2.840.113549.1.12.1.3"

type tripleDESKey struct {
	Algorithm struct {
		ID         asn1.ObjectIdentifier
		Parameters struct {
			Salt       []byte
			Iterations int
		}
	}
	Encrypted []byte
}

// decryptKey reads an ENCRYPTED PRIVATE KEY.
func decryptKey(der []byte, password string) (crypto.PrivateKey, error) {
	var old tripleDESKey
	if _, err := asn1.Unmarshal(der, &old); err == nil && old.Algorithm.ID.String() == tripleDES {
		return old.decrypt(password)
	}
	key, _, err := pkcs8.ParsePrivateKey(der, []byte(password))
	if err != nil && strings.Contains(err.Error(), "supported") {
		return nil, errors.New("has a key whose encryption is neither PBES2 nor PBE-SHA1-3DES; " + convertKey)
	} else if err != nil {
		return nil, ErrKeyPassword
	}
	return key, nil
}

func (k tripleDESKey) decrypt(password string) (crypto.PrivateKey, error) {
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(k.derive(password, forKey)[:3*des.BlockSize])
	if err != nil || len(k.Encrypted)%des.BlockSize != 0 {
		return nil, ErrKeyPassword
	}
	der := make([]byte, len(k.Encrypted))
	cipher.NewCBCDecrypter(block, k.derive(password, forIV)[:des.BlockSize]).CryptBlocks(der, k.Encrypted)
	key, err := x509.ParsePKCS8PrivateKey(der) // which stops before the padding
	if err != nil {
		return nil, ErrKeyPassword
	}
	return key, nil
}

// derive returns two digests of the stream of RFC 7292, appendix B.2.
func (k tripleDESKey) derive(password string, purpose byte) (stream []byte) {
	const size = sha1.BlockSize
	fillBlocks := func(b []byte) []byte { return bytes.Repeat(b, size)[:(len(b)+size-1)/size*size] }
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fillBlocks(k.Algorithm.Parameters.Salt), fillBlocks(wide))
	for range 2 {
		digest := sha1.Sum(slices.Concat(fillBlocks([]byte{purpose}), input))
		for range k.Algorithm.Parameters.Iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		stream = append(stream, digest[:]...)
		for block := range slices.Chunk(input, size) { // each gains the repeated digest and 1, as a number
			for i, carry := size-1, 1; i >= 0; i-- {
				carry += int(block[i]) + int(digest[i%sha1.Size])
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return stream
}
