package main

import (
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

// mechanism is nil without SASL.
func mechanism(login driver.Login) (m sasl.Mechanism, err error) {
	switch login.Mechanism {
	case "PLAIN":
		m = plain.Mechanism{Username: login.User, Password: login.Secret}
	case "SCRAM-SHA-256":
		m, err = scram.Mechanism(scram.SHA256, login.User, login.Secret)
	case "SCRAM-SHA-512":
		m, err = scram.Mechanism(scram.SHA512, login.User, login.Secret)
	}
	return m, err
}
