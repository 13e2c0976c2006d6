package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/controller/metadata"
)

const (
	sessionLifetime = 8 * time.Hour
	maxSessions     = 1024
	// An address may fail freeFailures times, and from then on once a second.
	freeFailures = 5
	maxSuspects  = 1024
	// maxAttempts bounds the CPU that hashing passwords takes, and the guesses that are judged together.
	maxAttempts = 2
)

// logins remembers who has logged in, and who has failed to.
type logins struct {
	cookie   string
	attempts chan struct{}

	mu       sync.Mutex
	sessions map[[sha256.Size]byte]auth.Login // by the cookie's hash, so that a lookup's time tells nothing
	suspects map[netip.Addr]*rate.Limiter
}

// newLogins puts the port in the cookie's name, as browsers share cookies between a host's ports.
func newLogins(port int) *logins {
	return &logins{
		cookie: "ottla-" + strconv.Itoa(port), attempts: make(chan struct{}, maxAttempts),
		sessions: map[[sha256.Size]byte]auth.Login{}, suspects: map[netip.Addr]*rate.Limiter{},
	}
}

// attempt returns the failure of check, or the reason why it was not tried.
func (l *logins) attempt(ctx context.Context, from netip.Addr, check func() error) (failure, untried error) {
	select {
	case l.attempts <- struct{}{}:
		defer func() { <-l.attempts }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	failures := l.failuresOf(from)
	if failures.Tokens() < 1 {
		return nil, refuse(http.StatusTooManyRequests, "Too many logins have failed. Try again in a moment.")
	}
	if failure = check(); failure != nil {
		failures.Reserve()
	}
	return failure, nil
}

func (l *logins) failuresOf(address netip.Addr) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.suspects[address] == nil && len(l.suspects) >= maxSuspects {
		maps.DeleteFunc(l.suspects, func(_ netip.Addr, failures *rate.Limiter) bool { return failures.Tokens() >= freeFailures })
		if len(l.suspects) >= maxSuspects { // all further addresses count as one
			address = netip.Addr{}
		}
	}
	if l.suspects[address] == nil {
		l.suspects[address] = rate.NewLimiter(1, freeFailures)
	}
	return l.suspects[address]
}

func (l *logins) begin(r *http.Request, login auth.Login) *http.Cookie {
	if latest := time.Now().Add(sessionLifetime); login.Expires.IsZero() || login.Expires.After(latest) {
		login.Expires = latest
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sessions) >= maxSessions {
		var soonest [sha256.Size]byte
		for key, session := range l.sessions {
			if other, ok := l.sessions[soonest]; !ok || session.Expires.Before(other.Expires) {
				soonest = key
			}
		}
		delete(l.sessions, soonest)
	}
	secret := rand.Text()
	l.sessions[sha256.Sum256([]byte(secret))] = login
	return &http.Cookie{Name: l.cookie, Value: secret, Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode}
}

func (l *logins) resume(r *http.Request, image *metadata.Image) (principal string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	login, ok := l.sessions[l.keyOf(r)]
	return login.Principal, ok && login.Holds(image)
}

func (l *logins) finish(r *http.Request) *http.Cookie {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.sessions, l.keyOf(r))
	return &http.Cookie{Name: l.cookie, Path: "/", MaxAge: -1}
}

func (l *logins) keyOf(r *http.Request) (key [sha256.Size]byte) {
	if cookie, err := r.Cookie(l.cookie); err == nil {
		key = sha256.Sum256([]byte(cookie.Value))
	}
	return key
}
