package bench

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/certs"
	"github.com/ottla/ottla/testing/reference"
	"github.com/ottla/ottla/testing/wire"
)

const (
	produceTLS = "Produce over TLS"
	fetchTLS   = "Fetch over TLS"
	// tlsScheme marks an address whose listener speaks TLS.
	tlsScheme = "tls://"
)

func tlsLoad() load {
	l := load{name: "tls", contenders: []*contender{ottlaUnsynced, kafka}}
	for _, job := range []string{produceTLS, fetchTLS} {
		l.targets = append(l.targets, target{figure: job + brokerCPU, of: ottlaUnsynced, over: kafka, atMost: 1})
	}
	addresses := map[*contender]string{}
	l.prepare = func(ctx context.Context, t *trial) (err error) {
		addresses[t.who], err = t.startWithTLS(ctx)
		return err
	}
	l.run = func(ctx context.Context, t *trial) error {
		b := newBatch(bulkRecords, bulkRecordBytes)
		count := max(1, int(t.config.BulkBytes)/len(b))
		to, err := t.newTopic(ctx, 1, nil)
		if err = errors.Join(err, t.config.fillPageCache(int64(count*len(b)))); err != nil {
			return err
		}
		to.leaders[0] = tlsScheme + addresses[t.who]
		took, err := t.measure(func() error { return to.fill(ctx, b, count) })
		if err != nil {
			return err
		}
		t.recordTransfer(produceTLS, int64(count*len(b)), took)
		took, err = t.measure(func() error { return to.readWhole(ctx, 0, b, count) })
		t.recordTransfer(fetchTLS, int64(count*len(b)), took)
		return err
	}
	return l
}

// startWithTLS gives the load a broker with a second listener, and returns its address.
func (t *trial) startWithTLS(ctx context.Context) (string, error) {
	addresses, err := reference.FreeAddresses(ctx, 1)
	if err != nil {
		return "", err
	}
	authority, err := certs.NewAuthority("Benchmark")
	if err != nil {
		return "", err
	}
	own, err := authority.Issue(pkix.Name{CommonName: "broker"}, "127.0.0.1")
	if err != nil {
		return "", err
	}
	t.cluster, err = t.who.start(ctx, t.config, 1, map[string]string{
		"listeners": "SSL://" + addresses[0], "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL",
		"ssl.keystore.type": "PEM", "ssl.keystore.key": string(own.PEM()), "ssl.keystore.certificate.chain": string(own.CertificatePEM()),
	})
	if err == nil {
		t.afterLoad = append(t.afterLoad, func(bool) error { return t.Close() })
	}
	return addresses[0], err
}

func aclsLoad() load {
	const figure = "Requests for broker CPU"
	guarded := &contender{name: "Ottla, no sync, 1,000 ACLs", colour: ottla.colour, start: startWithACLs}
	return load{
		name: "acls", brokers: 1, contenders: []*contender{ottlaUnsynced, guarded},
		targets: []target{{figure: "Requests", of: guarded, over: ottlaUnsynced, atLeast: 0.95}, {figure: figure, of: guarded, over: ottlaUnsynced, atLeast: 0.95}},
		run: func(ctx context.Context, t *trial) error {
			count, took, err := t.smallRequests(ctx, 1)
			if t.record("Requests", "1/s", count/took.elapsed); took.broker > 0 {
				t.record(figure, "1/s", count/took.broker)
			}
			return err
		},
	}
}

// startWithACLs lets the benchmark in by one ACL among 1,000. It is no super user.
func startWithACLs(ctx context.Context, c *Config, brokers int, _ map[string]string) (cluster, error) {
	running, err := ottlaUnsynced.start(ctx, c, brokers, map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	})
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrCreateACLsRequest()
	req.Version = 1
	for i := range 1000 {
		acl := kmsg.NewCreateACLsRequestCreation()
		acl.ResourceType, acl.Host, acl.Operation, acl.PermissionType = kmsg.ACLResourceTypeTopic, protocol.Wildcard, kmsg.ACLOperationAll, kmsg.ACLPermissionTypeAllow
		acl.Principal, acl.ResourcePatternType, acl.ResourceName = fmt.Sprint("User:team-", i), kmsg.ACLResourcePatternTypePrefixed, namePrefix
		if i == 0 {
			acl.Principal = protocol.Anonymous
		} else if i%2 == 0 { // half are on the benchmark's own topics, and half on others
			acl.ResourceName = fmt.Sprint("team-", i, "-")
		}
		req.Creations = append(req.Creations, acl)
	}
	err = connect(ctx, running.Addresses()[0], func(conn *wire.Conn) error {
		resp, err := req.RequestWith(ctx, conn)
		for i := 0; err == nil && i < len(resp.Results); i++ {
			err = kerr.ErrorForCode(resp.Results[i].ErrorCode)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, running.Close())
	}
	return running, nil
}
