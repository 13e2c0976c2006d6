package main

import (
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

func connection(req driver.Request) []kgo.Opt {
	login := req.Login
	// A producer tries again after a failed login, and only its log says so.
	opts := []kgo.Opt{kgo.SeedBrokers(req.Bootstrap), kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil))}
	if settings := login.TLS(); settings != nil {
		opts = append(opts, kgo.DialTLSConfig(settings))
	}
	if login.Mechanism == "" {
		return opts
	}
	return append(opts, kgo.SASL(map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: login.User, Pass: login.Secret}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: login.User, Pass: login.Secret}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: login.User, Pass: login.Secret}.AsSha512Mechanism(),
		"OAUTHBEARER":   oauth.Auth{Token: login.Secret}.AsMechanism(),
	}[login.Mechanism]))
}
