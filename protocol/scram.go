package protocol

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
)

// A SCRAM is a variant of that mechanism, by its number in the credential APIs (KIP-554).
type SCRAM int8

// The variants.
const (
	SCRAMSHA256 SCRAM = 1
	SCRAMSHA512 SCRAM = 2
)

// MinSCRAMIterations is the fewest that Kafka and its clients accept.
const MinSCRAMIterations = 4096

// Hash returns a new instance of the variant's hash function.
func (s SCRAM) Hash() hash.Hash {
	if s == SCRAMSHA256 {
		return sha256.New()
	}
	return sha512.New()
}

// Digest is H of RFC 5802.
func (s SCRAM) Digest(data []byte) []byte {
	h := s.Hash()
	h.Write(data)
	return h.Sum(nil)
}

// Sign is HMAC of RFC 5802.
func (s SCRAM) Sign(key []byte, message string) []byte {
	h := hmac.New(s.Hash, key)
	h.Write([]byte(message))
	return h.Sum(nil)
}

// Keys returns what a server keeps of a salted password.
func (s SCRAM) Keys(saltedPassword []byte) (stored, server []byte) {
	return s.Digest(s.Sign(saltedPassword, "Client Key")), s.Sign(saltedPassword, "Server Key")
}
