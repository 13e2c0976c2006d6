package auth

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// maxSCRAMBytes bounds what an exchange remembers of a client that has proved nothing.
const maxSCRAMBytes = 4096

var errMalformedSCRAM = errors.New("the message is not SCRAM's")

// scramUsers are those in the metadata, and then those of the settings.
type scramUsers struct {
	variant protocol.SCRAM
	image   func() *metadata.Image
	static  map[string]func() (metadata.Credential, error) // salted on first use, which keeps the start quick
}

func newSCRAMUsers(variant protocol.SCRAM, passwords map[string]string, image func() *metadata.Image) *scramUsers {
	users := &scramUsers{variant, image, map[string]func() (metadata.Credential, error){}}
	for user, password := range passwords {
		users.static[user] = sync.OnceValues(func() (metadata.Credential, error) {
			c := metadata.Credential{User: user, Iterations: protocol.MinSCRAMIterations, Salt: []byte(rand.Text())}
			salted, err := pbkdf2.Key(variant.Hash, password, c.Salt, int(c.Iterations), variant.Hash().Size())
			c.StoredKey, c.ServerKey = variant.Keys(salted)
			return c, err
		})
	}
	return users
}

func (u *scramUsers) credential(user string) (metadata.Credential, error) {
	if stored, ok := u.image().Credential(user, u.variant); ok {
		return stored, nil
	}
	if static := u.static[user]; static != nil {
		return static()
	}
	return metadata.Credential{}, errors.New("the user has no credential for it")
}

func (u *scramUsers) begin() exchange { return &scramExchange{scramUsers: u} }

// A scramExchange is RFC 5802. The libraries for it demand the very nonce that
// was issued, and librdkafka before 2.6.1 sends its own half twice.
type scramExchange struct {
	*scramUsers
	stored metadata.Credential
	nonce  string
	// history is the messages so far, as both sides sign them.
	history string
}

func (e *scramExchange) step(_ context.Context, message []byte) ([]byte, *proof, error) {
	switch {
	case len(message) > maxSCRAMBytes:
		return nil, nil, errMalformedSCRAM
	case e.nonce == "":
		answer, err := e.first(string(message))
		return []byte(answer), nil, err
	}
	return e.final(string(message))
}

// saslName undoes the escapes of RFC 5802 and RFC 7628.
func saslName(escaped string) string {
	return strings.NewReplacer("=2C", ",", "=3D", "=").Replace(escaped)
}

func (e *scramExchange) first(message string) (answer string, err error) {
	fields := strings.Split(message, ",")
	if len(fields) < 4 || fields[0] != "n" && fields[0] != "y" || !strings.HasPrefix(fields[2], "n=") || !strings.HasPrefix(fields[3], "r=") || fields[3] == "r=" {
		return "", errMalformedSCRAM
	}
	user := saslName(fields[2][2:])
	for _, extension := range fields[4:] {
		if strings.EqualFold(extension, "tokenauth=true") {
			return "", errors.New("delegation tokens are not supported")
		}
	}
	if e.stored, err = e.credential(user); err != nil {
		return "", err
	}
	e.nonce = fields[3][2:] + rand.Text()
	answer = fmt.Sprintf("r=%s,s=%s,i=%d", e.nonce, base64.StdEncoding.EncodeToString(e.stored.Salt), e.stored.Iterations)
	e.history = strings.Join(fields[2:], ",") + "," + answer
	return answer, checkAuthorizationID(saslName(strings.TrimPrefix(fields[1], "a=")), user)
}

func (e *scramExchange) final(message string) ([]byte, *proof, error) {
	signed, encoded, _ := strings.Cut(message, ",p=")
	fields := strings.Split(signed, ",")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) != len(e.stored.StoredKey) || len(fields) < 2 || !strings.HasPrefix(fields[1], "r=") || !strings.HasSuffix(fields[1], e.nonce) {
		return nil, nil, errMalformedSCRAM
	}
	history := e.history + "," + signed
	subtle.XORBytes(key, key, e.variant.Sign(e.stored.StoredKey, history))
	if !hmac.Equal(e.variant.Digest(key), e.stored.StoredKey) {
		return nil, nil, fmt.Errorf("the password of %q is wrong", e.stored.User)
	}
	return []byte("v=" + base64.StdEncoding.EncodeToString(e.variant.Sign(e.stored.ServerKey, history))), &proof{user: e.stored.User}, nil
}
