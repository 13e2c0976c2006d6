package scenarios

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/testing/wire"
)

func handshake(version int16, mechanism string) kmsg.Request {
	req := kmsg.NewPtrSASLHandshakeRequest()
	req.Version, req.Mechanism = version, mechanism
	return req
}

func authenticate(version int16, message string) kmsg.Request {
	req := kmsg.NewPtrSASLAuthenticateRequest()
	req.Version, req.SASLAuthBytes = version, []byte(message)
	return req
}

func bearer(authorizationID, token string) string {
	return "n," + authorizationID + ",\x01auth=Bearer " + token + "\x01\x01"
}

// bare stands for a version of SaslAuthenticate: none, as after SaslHandshake v0.
const bare = -1

// scramRandom is a nonce, a salt or a signature.
var scramRandom = regexp.MustCompile(`\b([rsv])=[^,]+`)

// say sends one message of a login, and returns the answer unless it failed.
func (c client) say(version int16, message string) (answer []byte, ok bool) {
	if version == bare {
		return c.sayBare(message)
	}
	req := authenticate(version, message)
	c.s.Check(c.conn.Send(req))
	c.s.ReceivePart(c.conn, req, func(response kmsg.Response) {
		resp := response.(*kmsg.SASLAuthenticateResponse)
		answer, ok = resp.SASLAuthBytes, resp.ErrorCode == 0
		resp.SASLAuthBytes = []byte(scramRandom.ReplaceAllString(string(answer), "$1=..."))
		if left := time.Duration(resp.SessionLifetimeMillis) * time.Millisecond; left > time.Minute { // what a token has left
			resp.SessionLifetimeMillis = left.Round(10 * time.Minute).Milliseconds()
		}
	})
	return answer, ok
}

func (c client) sayBare(message string) (answer []byte, ok bool) {
	c.s.Check(errors.Join(c.conn.SendFrame([]byte(framed(message))), c.conn.SetReadDeadline(time.Now().Add(wire.Timeout))))
	var size uint32
	if c.closedBy(binary.Read(c.conn, binary.BigEndian, &size)) {
		c.s.Note("a bare message closed the connection")
		return nil, false
	}
	answer, err := io.ReadAll(io.LimitReader(c.conn, int64(size)))
	c.s.Check(err)
	c.s.Note("a bare message got %q", scramRandom.ReplaceAll(answer, []byte("$1=...")))
	return answer, true
}

func (c client) closedBy(err error) bool {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.s.Check(err)
	}
	return err != nil
}

// logIn plays a client library, which also checks a SCRAM server's signature.
func (c client) logIn(version int16, mechanism, user, secret string) client {
	c.s.Note("%s by %s on %s", user, mechanism, c.listener)
	if resp := c.do(handshake(min(version+1, 1), mechanism)); resp == nil || errorsIn(resp) != nil {
		return c
	}
	exchange, message, err := secured.Login(mechanism, user, secret).Authenticate(c.s.Context(), "")
	for done := false; !done; {
		c.s.Check(err)
		answer, ok := c.say(version, string(message))
		if !ok {
			break
		}
		if len(answer) > 0 && answer[0] == '{' { // a refused token, which RFC 7628 has the client acknowledge
			message = []byte{1}
			continue
		}
		done, message, err = exchange.Challenge(answer)
	}
	c.s.Check(err)
	return c
}

func (c client) logInAs(version int16, mechanism, user string) client {
	return c.logIn(version, mechanism, user, c.s.broker.Secret(c.listener, mechanism, user))
}

// probe returns the errors of a request about a topic that only Alice may describe.
func (c client) probe() (failures []string, open bool) {
	resp, err := c.conn.Request(c.s.Context(), c.s.sample(kmsg.Metadata, 12, c.s.about("alices")))
	if c.closedBy(err) {
		return nil, false
	}
	return errorsIn(resp), true
}

// noteState shows whether the connection serves requests, and whose it is.
func (c client) noteState() {
	if failures, open := c.probe(); open {
		c.s.Note("asking for Alice's topic gives %s", failures)
	} else {
		c.s.Note("the connection is closed")
	}
}

func loginScenario(name string, run func(securedScript)) Scenario {
	return securedScenario(name, func(s securedScript) {
		s.grant(allow(mayDescribe, onTopic, s.CreateTopic("alices", 1)).to("User:" + secured.Alice))
		run(s)
	})
}
