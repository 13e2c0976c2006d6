package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
)

const (
	maxKeySetBytes = 1 << 20
	httpTimeout    = 10 * time.Second
	// minReadInterval keeps tokens with made-up key ids from flooding the issuer.
	minReadInterval = 2 * time.Second
	// retryInterval keeps an issuer that is down from stalling logins whose key is known.
	retryInterval = time.Minute
)

// A keySet is a JWKS, read again when it is old or lacks a key. While it cannot
// be read, the keys that it had stay good.
type keySet struct {
	source  *url.URL
	refresh time.Duration
	current atomic.Pointer[keysAsOf]
	reading singleflight.Group
}

type keysAsOf struct {
	keys            []jose.JSONWebKey
	readAt, triedAt time.Time
	err             error // of the last try
}

func openKeySet(ctx context.Context, source *url.URL, refresh time.Duration) (*keySet, error) {
	s := &keySet{source: source, refresh: refresh}
	keys, err := s.read(ctx)
	s.current.Store(&keysAsOf{keys: keys, readAt: time.Now()})
	return s, err
}

// find returns the keys that may have that id, and why they may be out of date.
func (s *keySet) find(ctx context.Context, id string) ([]jose.JSONWebKey, error) {
	known := s.current.Load()
	if known.isDue(id, s.refresh) {
		_, _, _ = s.reading.Do("", func() (any, error) {
			next := *s.current.Load()
			keys, err := s.read(ctx)
			if next.triedAt, next.err = time.Now(), err; err == nil {
				next.keys, next.readAt = keys, next.triedAt
			}
			s.current.Store(&next)
			return nil, nil
		})
		known = s.current.Load()
	}
	return known.withID(id), known.err
}

func (k *keysAsOf) isDue(id string, refresh time.Duration) bool {
	switch sinceTry := time.Since(k.triedAt); {
	case sinceTry <= minReadInterval:
		return false
	case k.withID(id) == nil:
		return true
	default:
		return time.Since(k.readAt) > refresh && (k.err == nil || sinceTry > retryInterval)
	}
}

func (k *keysAsOf) withID(id string) (keys []jose.JSONWebKey) {
	for _, key := range k.keys {
		if id == "" || key.KeyID == id {
			keys = append(keys, key)
		}
	}
	return keys
}

func (s *keySet) read(ctx context.Context) (keys []jose.JSONWebKey, err error) {
	body, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxKeySetBytes))
	if err != nil {
		return nil, err
	}
	var set struct{ Keys []json.RawMessage } // one at a time, since issuers list keys of other kinds too
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &set); err != nil {
		return nil, fmt.Errorf("it is no JWKS: %w", err)
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.Use != "enc" {
			keys = append(keys, key.Public())
		}
	}
	if keys = slices.DeleteFunc(keys, func(key jose.JSONWebKey) bool { return !key.Valid() }); len(keys) == 0 {
		return nil, errors.New("it holds no public key for signatures")
	}
	return keys, nil
}

func (s *keySet) open(ctx context.Context) (io.ReadCloser, error) {
	if s.source.Scheme == "file" {
		return os.Open(cmp.Or(s.source.Opaque, s.source.Path))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.source.String(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := newHTTPClient().Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s answers with status %d", s.source.Host, resp.StatusCode), resp.Body.Close())
	}
	return resp.Body, nil
}

// newHTTPClient keeps no connection, so nothing outlives the broker.
func newHTTPClient() *http.Client {
	return &http.Client{Timeout: httpTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
}
