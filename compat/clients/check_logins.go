package clients

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/upkeep"
)

// user is no super user, so a login that proves the wrong principal fails its check.
const user = secured.Alice

// securedCheck runs on the secured broker, where it lets the user use the trial's topics and groups.
func securedCheck(name string, run func(context.Context, *trial) error) check {
	return check{name: name, secured: true, run: func(ctx context.Context, t *trial) (err error) {
		if t.files, err = os.MkdirTemp("", "ottla-login-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(t.files)) }()
		rights := kadm.NewACLs().Allow("User:"+user).AllowHosts("*").Topics(t.prefix).Groups(t.prefix).
			ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead, kadm.OpWrite)
		// Brokers apply metadata in order, so these are in force once the topic shows.
		created, err := t.admin.CreateACLs(ctx, rights)
		for _, acl := range created {
			err = errors.Join(err, acl.Err)
		}
		if err != nil {
			return fmt.Errorf("creating the check's ACLs: %w", err)
		}
		err = run(ctx, t)
		audit.Revoking(ctx)
		_, deleteErr := t.admin.DeleteACLs(ctx, rights)
		return errors.Join(err, deleteErr)
	}}
}

// loginCheck takes no mechanism for a client certificate.
func loginCheck(name, mechanism string) check {
	return securedCheck(name, func(ctx context.Context, t *trial) error {
		if err := t.logIn(t.client.listener(mechanism), mechanism); err != nil {
			return err
		}
		return checkRecords(ctx, t)
	})
}

func (c Client) listener(mechanism string) secured.Listener {
	switch {
	case mechanism == "":
		return secured.SSL
	case mechanism == config.OAuthBearer && c.makesOwnToken:
		return secured.SASLPlaintext
	}
	return secured.SASLSSL
}

// logIn aims the trial's later requests at a listener.
func (t *trial) logIn(l secured.Listener, mechanism string) error {
	t.address, t.login = t.secured.Address(l), &login{Protocol: l.Protocol(), Mechanism: mechanism}
	if l.UsesSASL() {
		t.login.User, t.login.Secret = user, t.secured.Secret(l, mechanism, user)
	}
	if !l.UsesTLS() {
		return nil
	}
	const storePassword = "store-secret"
	pair := t.secured.TLS(user).Certificates[0]
	authority, err := t.authority()
	if err != nil {
		return err
	}
	t.login.Authority, t.login.TrustStore, t.login.StorePassword = t.secured.AuthorityFile(), filepath.Join(t.files, "trust.p12"), storePassword
	trusted, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority}, storePassword)
	if err = errors.Join(err, os.WriteFile(t.login.TrustStore, trusted, 0o600)); err != nil || l.UsesSASL() {
		return err
	}
	t.login.Certificate, t.login.Key, t.login.KeyStore = t.secured.CertificateFile(user), t.secured.KeyFile(user), filepath.Join(t.files, "key.p12")
	own, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, storePassword)
	return errors.Join(err, os.WriteFile(t.login.KeyStore, own, 0o600))
}

func (t *trial) authority() (*x509.Certificate, error) {
	text, err := os.ReadFile(t.secured.AuthorityFile())
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	return x509.ParseCertificate(block.Bytes)
}

// checkWrongSecret covers each way in which a login can fail: at its only
// message, at its second, and after a challenge that holds the reason.
func checkWrongSecret(ctx context.Context, t *trial) error {
	if err := t.createTopic(ctx, 1); err != nil {
		return err
	}
	for _, mechanism := range []string{config.Plain, config.SCRAMSHA512, config.OAuthBearer} {
		if mechanism == config.OAuthBearer && (t.client.makesOwnToken || slices.Contains(t.client.lacks, "oauth")) {
			continue
		}
		if err := t.beTurnedAway(ctx, mechanism); err != nil {
			return fmt.Errorf("%s: %w", mechanism, err)
		}
	}
	ends, err := t.admin.ListEndOffsets(ctx, t.topic)
	if err = errors.Join(err, ends.Error()); err == nil && ends[t.topic][0].Offset != 0 {
		err = errors.New("a record was stored")
	}
	return err
}

// beTurnedAway looks for the failure in the program's output, since some libraries never give up.
func (t *trial) beTurnedAway(ctx context.Context, mechanism string) error {
	if err := t.logIn(secured.SASLSSL, mechanism); err != nil {
		return err
	}
	t.login.Secret = secured.Password(secured.Bob)
	if mechanism == config.OAuthBearer {
		claims := secured.Claims(user)
		claims["aud"] = "another-service"
		t.login.Secret = t.secured.Token(secured.SASLSSL, claims)
	}
	p, err := t.begin(ctx, t.programs, request{Verb: "produce", Topic: t.topic, Batches: [][]record{numbered(0, 1)}})
	if err != nil {
		return err
	}
	symptom := regexp.MustCompile(cmp.Or(t.client.turnedAway[mechanism], `(?i)authentication ?failed|invalid_token`))
	if err := upkeep.Await(ctx, func() error {
		r, ended := p.progress()
		unseen := fmt.Errorf("the client has not said %q", symptom)
		switch {
		case r.done:
			return upkeep.Final(errors.New("the client was let in"))
		case p.hasSaid(symptom):
			return nil
		case ended != nil:
			return upkeep.Final(errors.Join(ended, unseen))
		}
		return unseen
	}); err != nil {
		return err
	}
	t.discard(p)
	return nil
}

// checkRenewal has a producer, and then a consumer, outlast a login.
func checkRenewal(ctx context.Context, t *trial) error {
	brake := filepath.Join(t.files, "brake")
	if err := errors.Join(t.createTopic(ctx, 1), t.logIn(secured.Reauth, config.OAuthBearer), os.WriteFile(brake, nil, 0o600)); err != nil {
		return err
	}
	watch, err := startRelay(ctx, t.address)
	if err != nil {
		return err
	}
	defer watch.close()
	t.address = watch.address()

	records := numbered(0, 100)
	last := record{Key: new("last"), Value: new("end")}
	producer, err := t.begin(ctx, t.programs, request{Verb: "produce", Topic: t.topic, Batches: slices.Collect(slices.Chunk(records, 1)), Brake: brake})
	if err != nil {
		return err
	}
	if err := errors.Join(awaitRenewal(ctx, watch, producer, kmsg.Produce), os.Remove(brake)); err != nil {
		return err
	}
	if _, err := producer.wait(ctx); err != nil {
		return err
	}

	consumer, err := t.begin(ctx, t.programs, request{Verb: "consume", Topic: t.topic, Until: *last.Value})
	if err != nil {
		return err
	}
	if err := awaitRenewal(ctx, watch, consumer, kmsg.Fetch); err != nil {
		return err
	}
	if _, err := t.write(ctx, last); err != nil {
		return err
	}
	got, err := consumer.wait(ctx)
	if err != nil {
		return err
	}
	return compare("consumed", append(records, last), got.records, cmpopts.IgnoreFields(record{}, "Offset", "Timestamp"))
}

func awaitRenewal(ctx context.Context, watch *relay, p *process, key kmsg.Key) error {
	return upkeep.Await(ctx, func() error {
		if watch.servedAfterRenewal(key) {
			return nil
		}
		unseen := fmt.Errorf("no connection has carried a %s after its second login", key.Name())
		if r, err := p.progress(); r.done || err != nil {
			return upkeep.Final(errors.Join(err, unseen))
		}
		return unseen
	})
}
