package scenarios

import (
	"crypto/pbkdf2"
	"encoding/base64"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/protocol"
)

func loginScenarios() []Scenario {
	return []Scenario{
		loginScenario("tls/client-certificates", func(s securedScript) {
			for _, user := range []string{secured.Alice, secured.Bob, "nobody"} {
				s.Note("%s", user)
				s.connect(secured.SSL, user).noteState()
			}
			s.connect(secured.SSL, secured.Alice).try(s.about("alices"), kmsg.Metadata)
			s.Note("with SASL, the login counts")
			s.connect(secured.SASLSSL, secured.Alice).logInAs(2, config.Plain, secured.Bob).noteState()
		}),
		loginScenario("sasl/every-mechanism-and-version", func(s securedScript) {
			for _, mechanism := range secured.Mechanisms() {
				for version := range logVersions(bare, 2) {
					s.sasl().logInAs(version, mechanism, secured.Alice).noteState()
				}
				s.connect(secured.SASLSSL, "").logInAs(2, mechanism, secured.Alice).noteState()
				s.sasl().logInAs(2, mechanism, secured.Bob).noteState()
			}
		}),
		loginScenario("sasl/wrong-secrets", func(s securedScript) {
			for _, mechanism := range secured.Mechanisms() {
				for _, version := range []int16{bare, 2} {
					s.sasl().logIn(version, mechanism, secured.Alice, "wrong").noteState()
					s.sasl().logIn(version, mechanism, "nobody", secured.Password(secured.Alice)).noteState()
				}
			}
		}),
		loginScenario("sasl/odd-messages", oddLoginMessages),
		securedScenario("sasl/a-scheme-other-than-bearer", func(s securedScript) {
			s.sasl().do(handshake(1, config.OAuthBearer), authenticate(2, "n,,\x01auth=Basic a\x01\x01"))
		}),
		loginScenario("sasl/tokens", oddTokens),
		loginScenario("sasl/out-of-order", loginsOutOfOrder),
		loginScenario("sasl/another-request-during-a-login", func(s securedScript) {
			c := s.sasl()
			c.do(handshake(1, config.Plain))
			c.try(s.about("alices"), kmsg.Heartbeat)
			c.noteState()
		}),
		loginScenario("sasl/a-doubled-scram-nonce", doubledNonce),
		loginScenario("sasl/re-authentication", func(s securedScript) {
			alice := func(mechanism string) client {
				return s.connect(secured.Reauth, "").logInAs(2, mechanism, secured.Alice)
			}
			for _, mechanism := range secured.Mechanisms() {
				alice(mechanism).logInAs(2, mechanism, secured.Alice).noteState()
			}
			alice(config.Plain).logInAs(2, config.Plain, secured.Bob).noteState()
			alice(config.Plain).logIn(2, config.Plain, secured.Alice, "wrong").noteState()
			alice(config.Plain).do(handshake(1, "GSSAPI"))
			c := alice(config.Plain)
			c.do(handshake(1, config.SCRAMSHA256))
			c.noteState()
			s.sasl().logInAs(2, config.OAuthBearer, secured.Alice).logInAs(2, config.OAuthBearer, secured.Alice).noteState()
		}),
		loginScenario("sasl/a-login-expires", func(s securedScript) {
			renewed, began := s.connect(secured.Reauth, "").logInAs(2, config.Plain, secured.Alice), time.Now()
			c := s.connect(secured.Reauth, "").logInAs(0, config.Plain, secured.Alice)
			s.Until("the login to expire", func() bool {
				_, open := c.probe()
				return !open
			})
			s.Note("it lasted its time: %t", time.Since(began).Milliseconds() >= secured.ReauthMs)
			renewed.logInAs(2, config.Plain, secured.Alice).noteState()
		}),
		logScenario("sasl/on-a-plaintext-listener", func(s logScript) {
			for _, req := range []kmsg.Request{handshake(0, config.Plain), handshake(1, config.Plain), authenticate(0, "a"), authenticate(2, "a")} {
				s.Do(req)
			}
		}),
	}
}

func (s securedScript) sasl() client { return s.connect(secured.SASLPlaintext, "") }

func oddLoginMessages(s securedScript) {
	try := func(mechanism string, messages ...string) {
		for _, message := range messages {
			s.Note("%s %q", mechanism, message)
			c := s.sasl()
			c.ask(handshake(1, mechanism))
			c.say(2, strings.Replace(message, "TOKEN", s.broker.Secret(c.listener, mechanism, secured.Alice), 1))
		}
	}
	try(config.Plain, "", "alice", "\x00alice\x00", "\x00\x00TOKEN", "alice\x00alice\x00TOKEN", "bob\x00alice\x00TOKEN", "\x00alice\x00TOKEN\x00")
	try(config.SCRAMSHA256, "", "n,,n=alice", "n,,n=alice,r=", "n,,n=alice,r=a", "n,a=alice,n=alice,r=a", "n,a=bob,n=alice,r=a",
		"p=tls-unique,,n=alice,r=a", "n,,n=alice,r=a,b=c", "n,,n=alice,r=a,tokenauth=true", "n,,n=al=ice,r=a")
	try(config.OAuthBearer, "", "n,,", bearer("a=alice", "TOKEN"), bearer("a=bob", "TOKEN"), bearer("", ""),
		"n,,\x01auth=bearer TOKEN\x01trace=1\x01\x01")
}

func oddTokens(s securedScript) {
	now := time.Now().Unix()
	for _, l := range []secured.Listener{secured.SASLPlaintext, secured.SASLSSL} {
		try := func(what, claim string, value any) {
			claims := secured.Claims(secured.Alice)
			if claims[claim] = value; value == nil {
				delete(claims, claim)
			}
			s.Note("%s", what)
			s.connect(l, "").logIn(2, config.OAuthBearer, secured.Alice, s.broker.Token(l, claims)).noteState()
		}
		try("expired", "exp", now-600)
		try("never expiring", "exp", nil)
		try("without a time of issue", "iat", nil)
		try("without a subject", "sub", nil)
		try("an empty subject", "sub", "")
		try("for another audience", "aud", "another")
		try("for several audiences", "aud", []string{"another", secured.Audience})
		try("of another issuer", "iss", "another")
	}
	signed, unsecured := s.broker.Secret(secured.SASLSSL, config.OAuthBearer, secured.Bob), s.broker.Secret(secured.SASLPlaintext, config.OAuthBearer, secured.Alice)
	parts := strings.Split(signed, ".")
	parts[1] = strings.Split(unsecured, ".")[1]
	s.Note("unsecured, then with another's signature, then signed where none is expected")
	s.connect(secured.SASLSSL, "").logIn(2, config.OAuthBearer, secured.Alice, unsecured).noteState()
	s.connect(secured.SASLSSL, "").logIn(2, config.OAuthBearer, secured.Alice, strings.Join(parts, ".")).noteState()
	s.sasl().logIn(2, config.OAuthBearer, secured.Bob, signed).noteState()
}

func loginsOutOfOrder(s securedScript) {
	try := func(what string, c client, requests ...kmsg.Request) {
		s.Note("%s", what)
		for _, req := range requests {
			s.Check(c.conn.Send(req))
			s.ReceivePart(c.conn, req, func(resp kmsg.Response) {
				if versions, ok := resp.(*kmsg.ApiVersionsResponse); ok {
					code := versions.ErrorCode
					*versions = kmsg.NewApiVersionsResponse()
					versions.ErrorCode = code
				}
			})
		}
		c.noteState()
	}
	plain, password := handshake(1, config.Plain), authenticate(2, "\x00alice\x00"+secured.Password(secured.Alice))
	try("versions first", s.sasl(), apiVersionsAt(4), plain, password, apiVersionsAt(4))
	try("a future version first", s.sasl(), apiVersionsAt(99), apiVersionsAt(4), plain, password)
	try("versions twice", s.sasl(), apiVersionsAt(4), apiVersionsAt(4))
	try("no handshake", s.sasl(), password)
	try("two handshakes", s.sasl(), plain, plain)
	try("a login that does not expire, again", s.sasl(), plain, password, plain, password)
	for _, mechanism := range []string{"GSSAPI", "plain", ""} {
		try("the mechanism "+mechanism, s.sasl(), handshake(1, mechanism))
	}
	try("an unknown mechanism at v0", s.sasl(), handshake(0, "GSSAPI"))
}

// doubledNonce is what librdkafka sends before 2.6.1.
func doubledNonce(s securedScript) {
	const first, variant = "n=alice,r=own", protocol.SCRAMSHA256
	for _, before := range []string{"", "own"} {
		c := s.sasl()
		c.do(handshake(1, config.SCRAMSHA256))
		challenge, _ := c.say(2, "n,,"+first)
		fields := strings.Split(string(challenge), ",")
		salt, err := base64.StdEncoding.DecodeString(fields[1][2:])
		s.Check(err)
		salted, err := pbkdf2.Key(variant.Hash, secured.Password(secured.Alice), salt, protocol.MinSCRAMIterations, variant.Hash().Size())
		s.Check(err)
		final, proof := "c=biws,r="+before+fields[0][2:], variant.Sign(salted, "Client Key")
		for i, b := range variant.Sign(variant.Digest(proof), first+","+string(challenge)+","+final) {
			proof[i] ^= b
		}
		c.say(2, final+",p="+base64.StdEncoding.EncodeToString(proof))
		c.noteState()
	}
}
