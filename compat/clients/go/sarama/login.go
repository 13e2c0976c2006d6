package main

import (
	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"github.com/ottla/ottla/compat/clients/go/driver"
)

// newConfig leaves the handshake's version at its default, which is 0 in the old release.
func newConfig(login driver.Login) *sarama.Config {
	config := sarama.NewConfig()
	config.Net.TLS.Config = login.TLS()
	config.Net.TLS.Enable = config.Net.TLS.Config != nil
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Mechanism = login.Mechanism != "", sarama.SASLMechanism(login.Mechanism)
	sasl.User, sasl.Password, sasl.TokenProvider = login.User, login.Secret, token(login.Secret)
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		if login.Mechanism == sarama.SASLTypeSCRAMSHA512 {
			return &scramClient{hash: scram.SHA512}
		}
		return &scramClient{hash: scram.SHA256}
	}
	if login.Mechanism == sarama.SASLTypeOAuth && !config.Version.IsAtLeast(sarama.V2_2_0_0) {
		config.Version = sarama.V2_2_0_0 // the first release that renews logins
	}
	return config
}

type token string

func (t token) Token() (*sarama.AccessToken, error) {
	return &sarama.AccessToken{Token: string(t)}, nil
}

// A scramClient is the part of SCRAM that sarama leaves to its user.
type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

func (c *scramClient) Begin(user, password, authorizationID string) error {
	client, err := c.hash.NewClient(user, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}
