package auth

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"errors"
	"strings"
	"time"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A Login is who has proved itself outside SASL, and until when that holds.
type Login struct {
	Principal string
	Expires   time.Time // zero for never

	// Only a SCRAM password can change while a node runs. The key is the one that the metadata had, if any.
	variant   *protocol.SCRAM
	storedKey []byte
}

// Holds is false once the login has expired, or its password has been changed or removed.
func (l Login) Holds(image *metadata.Image) bool {
	if l.variant != nil {
		stored, _ := image.Credential(strings.TrimPrefix(l.Principal, userPrefix), *l.variant)
		if !hmac.Equal(stored.StoredKey, l.storedKey) {
			return false
		}
	}
	return l.Expires.IsZero() || time.Now().Before(l.Expires)
}

// CheckPassword lets in whom any of the listener's PLAIN and SCRAM mechanisms would.
func (l *Listener) CheckPassword(ctx context.Context, user, password string) (Login, error) {
	for _, name := range l.names {
		var right bool
		login := l.mechanisms[name].login(proof{user: user})
		switch e := l.mechanisms[name].begin().(type) {
		case plainExchange:
			_, _, err := e.step(ctx, []byte("\x00"+user+"\x00"+password))
			right = err == nil
		case *scramExchange:
			stored, _ := e.image().Credential(user, e.variant) // first, so that a change meanwhile ends the login
			login.variant, login.storedKey = new(e.variant), stored.StoredKey
			right = e.hasPassword(user, password)
		}
		if right {
			return login, nil
		}
	}
	return Login{}, errWrongPassword
}

// CheckToken lets in whom the listener's OAUTHBEARER would.
func (l *Listener) CheckToken(ctx context.Context, token string) (Login, error) {
	m, offered := l.mechanisms[config.OAuthBearer]
	if !offered {
		return Login{}, errors.New("the listener takes no tokens")
	}
	proved, err := m.begin().(*bearerExchange).validate(ctx, token)
	if err != nil {
		return Login{}, err
	}
	return m.login(*proved), nil
}

func (m mechanism) login(proved proof) Login {
	if latest := time.Now().Add(m.lifetime); m.lifetime > 0 && (proved.expires.IsZero() || proved.expires.After(latest)) {
		proved.expires = latest
	}
	return Login{Principal: userPrefix + proved.user, Expires: proved.expires}
}

func (u *scramUsers) hasPassword(user, password string) bool {
	stored, err := u.credential(user)
	if err != nil {
		return false
	}
	salted, err := pbkdf2.Key(u.variant.Hash, password, stored.Salt, int(stored.Iterations), u.variant.Hash().Size())
	key, _ := u.variant.Keys(salted)
	return err == nil && hmac.Equal(key, stored.StoredKey)
}
