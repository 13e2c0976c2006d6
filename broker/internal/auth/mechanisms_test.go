package auth

import (
	"crypto/pbkdf2"
	"crypto/subtle"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func offering(t *testing.T, m config.Mechanism) (*Listener, error) {
	security := config.ListenerSecurity{SASL: &config.SASL{Mechanisms: []config.Mechanism{m}}}
	return NewListener(t.Context(), "L", security, func() *metadata.Image { return new(metadata.Image) })
}

func afterHandshake(l *Listener) *Session {
	session, req := l.NewSession(), kmsg.NewPtrSASLHandshakeRequest()
	req.Version, req.Mechanism = 1, l.names[0]
	orPanic(session.handshake(req))
	return session
}

// converse returns the principal that a client ends up as, or else why it does not.
func converse(t *testing.T, l *Listener, client sasl.Mechanism) string {
	server := afterHandshake(l)
	exchange, message, err := client.Authenticate(t.Context(), "")
	for err == nil && server.Principal() == "" {
		if message, err = server.Step(t.Context(), message); err == nil {
			if _, message, err = exchange.Challenge(message); client.Name() == config.OAuthBearer && err != nil {
				message, err = []byte(separator), nil // as Java answers a refusal
			}
		}
	}
	if err != nil {
		return err.Error()
	}
	return server.Principal()
}

func TestPasswords(t *testing.T) {
	for _, name := range []string{config.Plain, config.SCRAMSHA256, config.SCRAMSHA512} {
		l := orPanic(offering(t, config.Mechanism{Name: name, Passwords: map[string]string{"a,=b": "hunter2", "c": "other"}}))
		if got := converse(t, l, clientMechanism(config.Login{Mechanism: name, User: "a,=b", Password: "hunter2"})); got != "User:a,=b" {
			t.Errorf("%s: %s", name, got)
		}
		for user, password := range map[string]string{"a,=b": "hunter22", "c": "hunter2", "hunter2": "c"} {
			got := converse(t, l, clientMechanism(config.Login{Mechanism: name, User: user, Password: password}))
			if !strings.HasPrefix(got, "a login by "+name+" failed") || strings.Contains(got, "hunter2") {
				t.Errorf("%s as %s: %s", name, user, got)
			}
		}
		for _, message := range []string{"", "\x00c\x00", "\x00c\x00other\x00", "n,,", "p=x,,n=c,r=1", "n,a=b,n=c,r=1", "n,,n=c,r=1,tokenauth=true"} {
			if _, err := afterHandshake(l).Step(t.Context(), []byte(message)); err == nil {
				t.Errorf("%s takes %q", name, message)
			}
		}
	}
}

func TestNobodyActsAsAnother(t *testing.T) {
	l := orPanic(offering(t, config.Mechanism{Name: config.Plain, Passwords: map[string]string{"a": "b"}}))
	if got := converse(t, l, plain.Auth{Zid: "admin", User: "a", Pass: "b"}.AsMechanism()); !strings.Contains(got, "authorization id") {
		t.Error(got)
	}
}

func TestSCRAMNonces(t *testing.T) {
	l, variant := orPanic(offering(t, config.Mechanism{Name: config.SCRAMSHA256, Passwords: map[string]string{"a": "b"}})), protocol.SCRAMSHA256
	for name, test := range map[string]struct {
		echo func(nonce string) string
		want string
	}{
		"as issued":        {func(nonce string) string { return nonce }, "User:a"},
		"as in librdkafka": {func(nonce string) string { return "mine" + nonce }, "User:a"},
		"the client's own": {func(string) string { return "mine" }, ""},
	} {
		session := afterHandshake(l)
		first := string(orPanic(session.Step(t.Context(), []byte("n,,n=a,r=mine"))))
		fields := strings.Split(first, ",")
		salted := orPanic(pbkdf2.Key(variant.Hash, "b", orPanic(base64.StdEncoding.DecodeString(fields[1][2:])), protocol.MinSCRAMIterations, variant.Hash().Size()))
		final, key := "c=biws,r="+test.echo(fields[0][2:]), variant.Sign(salted, "Client Key")
		subtle.XORBytes(key, key, variant.Sign(variant.Digest(key), "n=a,r=mine,"+first+","+final))
		if _, err := session.Step(t.Context(), []byte(final+",p="+base64.StdEncoding.EncodeToString(key))); session.Principal() != test.want {
			t.Errorf("%s: %q, %v", name, session.Principal(), err)
		}
	}
}

func TestSubjectsAreSpelledAsInJava(t *testing.T) {
	type attribute = pkix.AttributeTypeAndValue
	of := func(last int, value string) attribute {
		return attribute{Type: asn1.ObjectIdentifier{2, 5, 4, last}, Value: value}
	}
	subject := pkix.RDNSequence{
		{of(6, "DE")}, {of(8, "Bay ern")}, {of(7, "München")}, {of(10, "A, B + C")},
		{of(11, "x"), {Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 1}, Value: "u1"}}, {of(3, `#a=b;"c" `)},
		{{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte("a@example.com")}}},
		{of(5, "12")}, {{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: "org"}}, {of(9, "S<1>")},
	}
	const want = `STREET=S\<1\>,DC=org,2.5.4.5=#13023132,1.2.840.113549.1.9.1=#160d61406578616d706c652e636f6d,` +
		`CN=\#a\=b\;\"c\"\ ,OU=x+UID=u1,O=A\, B \+ C,L=München,ST=Bay ern,C=DE`
	if got := orPanic(distinguishedName(orPanic(asn1.Marshal(subject)))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
