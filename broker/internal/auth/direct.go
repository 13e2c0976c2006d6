package auth

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"errors"
	"time"

	"github.com/ottla/ottla/broker/config"
)

// A Login is who has proved itself outside SASL, and until when that holds.
type Login struct {
	Principal string
	Expires   time.Time // zero for never
}

// CheckPassword lets in whom any of the listener's PLAIN and SCRAM mechanisms would.
func (l *Listener) CheckPassword(ctx context.Context, user, password string) (Login, error) {
	for _, name := range l.names {
		var right bool
		switch e := l.mechanisms[name].begin().(type) {
		case plainExchange:
			_, _, err := e.step(ctx, []byte("\x00"+user+"\x00"+password))
			right = err == nil
		case *scramExchange:
			right = e.hasPassword(user, password)
		}
		if right {
			return l.mechanisms[name].login(proof{user: user}), nil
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
	return Login{userPrefix + proved.user, proved.expires}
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
