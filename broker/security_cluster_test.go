package broker_test

import (
	"context"
	"crypto/x509/pkix"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/peer"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/certs"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
	"github.com/ottla/ottla/testing/wire"
)

// The ways to lay out a secured cluster, whose brokers are 1 to 3.
const (
	oneNodeListener    = "one listener for nodes"
	controllerListener = "a controller listener"
	controllerApart    = "a controller apart" // node 4
)

const (
	mutualTLS                            = "mutual TLS"
	forClients, forBrokers, forTheVoters = 9092, 9093, 9094
)

// A securedCluster has an authorizer, and runs on the clock of testing/synctest.
// Its nodes are the super user "node"; "guest" can log in and has no rights.
type securedCluster struct {
	simulated
	layout, mechanism string
	authority         certs.Pair

	mu       sync.Mutex
	warnings strings.Builder
}

func (c *securedCluster) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.warnings.Write(line)
}

func (c *securedCluster) takeWarnings() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.warnings.Reset()
	return c.warnings.String()
}

func simulateSecured(t *testing.T, layout, mechanism string, test func(*securedCluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &securedCluster{layout: layout, mechanism: mechanism, authority: must(certs.NewAuthority("ca"))}
		c.simulated = simulated{T: t, network: memnet.New(0), machines: map[int32]*machine{}}
		ids := []int32{1, 2, 3}
		if layout == controllerApart {
			ids = append(ids, 4)
		}
		for _, id := range ids {
			c.machines[id] = &machine{node: newNode(), disk: faultfs.New()}
		}
		defer time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
		defer c.halt(ids...)
		var starts errgroup.Group
		for _, id := range ids {
			starts.Go(func() error { return c.boot(id) })
		}
		if err := starts.Wait(); err != nil {
			t.Fatal(err, c.takeWarnings())
		}
		test(c)
	})
}

func portAddress(id int32, port int) string { return fmt.Sprintf("%s:%d", simulatedIP(id), port) }

func nodeEntry(mechanism, password string) string {
	return fmt.Sprintf(`%s.sasl.jaas.config=%s required username=node password=%s user_node=hunter2 user_guest=hunter2 unsecuredLoginStringClaim_sub=node;`,
		strings.ToLower(mechanism), config.LoginModule(mechanism), password)
}

func (c *securedCluster) layoutSettings(id int32) []string {
	listeners := fmt.Sprintf("listeners=CLIENT://%s,BROKER://%s", portAddress(id, forClients), portAddress(id, forBrokers))
	controller := "CONTROLLER://" + portAddress(id, forTheVoters)
	voters := func(port int) string {
		return fmt.Sprintf("controller.quorum.voters=1@%s,2@%s,3@%s", portAddress(1, port), portAddress(2, port), portAddress(3, port))
	}
	const named = "controller.listener.names=CONTROLLER"
	switch apart := "controller.quorum.voters=4@" + portAddress(4, forTheVoters); {
	case c.layout == oneNodeListener:
		return []string{listeners, voters(forBrokers)}
	case c.layout == controllerListener:
		return []string{listeners + "," + controller, voters(forTheVoters), named}
	case id == 4:
		return []string{"listeners=" + controller, apart, named, "process.roles=controller"}
	default:
		return []string{listeners, apart, named, "process.roles=broker"}
	}
}

func keyOfNode(authority certs.Pair, id int32) string {
	return "ssl.keystore.key=" + string(must(authority.Issue(pkix.Name{CommonName: "node"}, simulatedIP(id).String())).PEM())
}

func (c *securedCluster) boot(id int32, more ...string) (err error) {
	settings := append(c.layoutSettings(id), fmt.Sprint("node.id=", id), "inter.broker.listener.name=BROKER",
		keyOfNode(c.authority, id), "ssl.truststore.certificates="+string(c.authority.CertificatePEM()),
		"listener.name.client.sasl.enabled.mechanisms=PLAIN", "listener.name.client."+nodeEntry(config.Plain, "hunter2"),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:node",
		"connections.max.reauth.ms=3000", "listener.name.client.connections.max.reauth.ms=0",
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "ottla.cluster.brokers=3")
	if c.mechanism == mutualTLS {
		settings = append(settings, "listener.security.protocol.map=CLIENT:SASL_SSL,BROKER:SSL,CONTROLLER:SSL",
			"ssl.client.auth=required", "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/")
	} else {
		settings = append(settings, "listener.security.protocol.map=CLIENT:SASL_SSL,BROKER:SASL_SSL,CONTROLLER:SASL_SSL",
			"sasl.enabled.mechanisms="+c.mechanism, "sasl.mechanism.inter.broker.protocol="+c.mechanism, nodeEntry(c.mechanism, "hunter2"))
	}
	m := c.machines[id]
	options := m.options(m.disk.Mount())
	options.Network, options.Topics = c.network.Host(simulatedIP(id)), nil
	options.Logger = slog.New(slog.NewTextHandler(c, &slog.HandlerOptions{Level: slog.LevelWarn}))
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	m.broker, err = broker.Start(ctx, must(config.Flags{Overrides: append(settings, more...)}.Load()), options)
	return err
}

// dialAs does not log in if user is empty.
func (c *securedCluster) dialAs(user string) auth.Dial {
	login := config.Login{TLS: &config.TLS{Trusted: c.authority.Pool(), CheckHost: true}}
	if user != "" {
		login.Mechanism, login.User, login.Password = config.Plain, user, "hunter2"
	}
	return auth.Secured(c.network.Host(simulatedIP(100)).Dial, login)
}

func (c *securedCluster) client(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.DefaultProduceTopic("t"),
		kgo.SeedBrokers(portAddress(1, forClients), portAddress(2, forClients), portAddress(3, forClients)),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return c.dialAs("node")(ctx, address) }))...))
}

func (c *securedCluster) awaitInSync(client *kgo.Client) (leader int32) {
	c.await("three in-sync replicas", func() bool {
		described, err := kadm.NewClient(client).Metadata(c.Context(), "t")
		p := described.Topics["t"].Partitions[0]
		leader = p.Leader
		return err == nil && len(p.ISR) == 3
	})
	return leader
}

func TestFailoverWithSecurityBetweenNodes(t *testing.T) {
	for _, test := range []struct{ layout, mechanism string }{
		{oneNodeListener, config.Plain}, {oneNodeListener, config.SCRAMSHA256}, {oneNodeListener, mutualTLS},
		{controllerListener, config.SCRAMSHA512}, {controllerListener, config.OAuthBearer},
		{controllerApart, config.SCRAMSHA256}, {controllerApart, mutualTLS},
	} {
		t.Run(test.layout+" and "+test.mechanism, func(t *testing.T) { simulateSecured(t, test.layout, test.mechanism, failOverSecured) })
	}
}

func failOverSecured(c *securedCluster) {
	ctx, writer, transactor := patient(c.T), c.client(), c.client(kgo.TransactionalID("x"))
	defer writer.Close()
	defer transactor.Close()
	must(kadm.NewClient(writer).CreateTopic(ctx, 3, 3, nil, "t"))
	want := map[string]int{}
	write := func(round string) {
		must(0, transactor.BeginTransaction())
		for i, client := range []*kgo.Client{writer, transactor} {
			var records []*kgo.Record
			for key := range 10 {
				value := fmt.Sprint(round, i, key)
				records, want[value] = append(records, kgo.KeyStringRecord(value, value)), 1
			}
			must(0, client.ProduceSync(ctx, records...).FirstErr())
		}
		must(0, transactor.EndTransaction(ctx, kgo.TryCommit))
	}
	write("first")
	leader := c.awaitInSync(writer)

	c.takeWarnings()
	time.Sleep(7 * time.Second)
	write("after the nodes' logins have twice run out")
	if warnings := c.takeWarnings(); warnings != "" {
		c.Error(warnings)
	}

	c.halt(leader)
	write("without the leader")
	must(0, c.boot(leader))
	c.awaitInSync(writer)
	reader, got := c.client(kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted())), map[string]int{}
	defer reader.Close()
	for len(got) < len(want) && ctx.Err() == nil {
		reader.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got[string(r.Value)]++ })
	}
	if !maps.Equal(got, want) {
		c.Errorf("read %v", got)
	}
}

func TestOnlyNodesActAsNodes(t *testing.T) {
	simulateSecured(t, oneNodeListener, config.Plain, func(c *securedCluster) {
		admin := c.client()
		defer admin.Close()
		must(kadm.NewClient(admin).CreateTopic(c.Context(), 1, 3, nil, "t"))
		leader := c.awaitInSync(admin)
		for _, test := range []struct {
			user    string
			port    int
			refusal string
		}{
			{"node", forBrokers, ""}, {"node", forClients, "is for clients"}, {"guest", forBrokers, "lacks ClusterAction"}, {"", forBrokers, "demands a login"},
		} {
			connect := func(ctx context.Context, _ int32, address string) (net.Conn, error) {
				return c.dialAs(test.user)(ctx, address)
			}
			address := portAddress(leader, test.port)
			socket, err := peer.NewNode(peer.Config{ID: 9, Dial: connect}).Network().Dial(c.Context(), leader, address)
			if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
				c.Errorf("%+v: Raft and the controller's calls get %v", test, err)
			}
			if err == nil {
				_ = socket.Close()
			}

			conn, req := wire.Over(must(connect(c.Context(), leader, address)), "test"), wire.Fetch("t", 0, 0, 1)
			req.ReplicaID = leader%3 + 1
			resp, err := req.RequestWith(c.Context(), conn)
			if _ = conn.Close(); (err != nil) != (test.user == "") {
				c.Errorf("%+v: following gets %v", test, err)
			} else if err == nil && (resp.Topics[0].Partitions[0].ErrorCode == kerr.TopicAuthorizationFailed.Code) != (test.refusal != "") {
				c.Errorf("%+v: following gets code %d", test, resp.Topics[0].Partitions[0].ErrorCode)
			}
		}
	})
}

func TestANodeThatCannotLogInSaysWhy(t *testing.T) {
	for _, test := range []struct {
		layout, mechanism string
		change            func(*securedCluster) []string
		want              string
	}{
		{oneNodeListener, config.Plain, func(*securedCluster) []string { return []string{nodeEntry(config.Plain, "hunter3")} }, "the login by PLAIN failed"},
		{controllerApart, config.SCRAMSHA256, func(*securedCluster) []string { return []string{nodeEntry(config.SCRAMSHA256, "hunter3")} }, "the login by SCRAM-SHA-256 failed"},
		{controllerListener, mutualTLS, func(*securedCluster) []string { return []string{keyOfNode(must(certs.NewAuthority("other")), 3)} }, "unknown certificate authority"},
		{controllerListener, config.Plain, func(*securedCluster) []string {
			return []string{"ssl.truststore.certificates=" + string(must(certs.NewAuthority("other")).CertificatePEM())}
		}, "signed by unknown authority"},
	} {
		t.Run(test.want, func(t *testing.T) {
			simulateSecured(t, test.layout, test.mechanism, func(c *securedCluster) {
				c.halt(3)
				got := fmt.Sprint(c.boot(3, test.change(c)...))
				if !strings.Contains(got, test.want) || strings.Contains(got+c.takeWarnings(), "hunter") {
					c.Error(got)
				}
			})
		})
	}
}

func TestANodeThatIsNotHeardSaysSo(t *testing.T) {
	for want, setting := range map[string]string{
		"same security protocol": "listener.security.protocol.map=CLIENT:SASL_SSL,BROKER:SASL_SSL,CONTROLLER:PLAINTEXT",
		"lacks ClusterAction":    "super.users=User:other",
	} {
		simulateSecured(t, controllerApart, config.Plain, func(c *securedCluster) {
			c.halt(3)
			err := c.boot(3, setting)
			if warnings := c.takeWarnings(); err == nil || !strings.Contains(warnings, want) {
				c.Error(err, warnings)
			}
		})
	}
}

func TestALoginRunsOutUnlessItIsRenewed(t *testing.T) {
	simulateSecured(t, oneNodeListener, config.SCRAMSHA256, func(c *securedCluster) {
		login := config.Login{TLS: &config.TLS{Trusted: c.authority.Pool()}, Mechanism: c.mechanism, User: "node", Password: "hunter2"}
		lasts := func(secure func(auth.Dial, config.Login) auth.Dial) (requests int) {
			conn := wire.Over(must(secure(c.network.Host(simulatedIP(100)).Dial, login)(c.Context(), portAddress(1, forBrokers))), "test")
			defer func() { _ = conn.Close() }()
			for ; requests < 5; requests++ {
				time.Sleep(1400 * time.Millisecond)
				if _, err := conn.Request(c.Context(), kmsg.NewPtrMetadataRequest()); err != nil {
					break
				}
			}
			return requests
		}
		if once, renewed := lasts(auth.Secured), lasts(auth.Renewing); once != 2 || renewed != 5 {
			c.Errorf("%d requests were answered after one login, and %d with renewals", once, renewed)
		}
		late := must(auth.Secured(c.network.Host(simulatedIP(100)).Dial, login)(c.Context(), portAddress(1, forBrokers)))
		defer func() { _ = late.Close() }()
		time.Sleep(5 * time.Second)
		const greeting = `{"from":9,"to":1}`
		must(late.Write(append([]byte{0, 0, 0, byte(2 + len(greeting)), protocol.PeerKey >> 8, protocol.PeerKey & 0xff}, greeting...)))
		if n, _ := late.Read(make([]byte, 1)); n > 0 {
			c.Error("a node's greeting is answered after its login has run out")
		}
	})
}

func TestAFailedLoginIsOneLineWithoutThePassword(t *testing.T) {
	simulateSecured(t, oneNodeListener, config.Plain, func(c *securedCluster) {
		for _, client := range []struct{ mechanism, message string }{
			{"X\nlevel=ERROR \x1b[2J", ""}, {config.Plain, "\x00guest\x00hunter3"}, {config.Plain, "\x00hunter2\x00guest"},
		} {
			time.Sleep(time.Minute) // such warnings are rationed
			c.takeWarnings()
			conn := wire.Over(must(c.dialAs("")(c.Context(), portAddress(1, forClients))), "id\nlevel=ERROR")
			handshake, login := kmsg.NewPtrSASLHandshakeRequest(), kmsg.NewPtrSASLAuthenticateRequest()
			handshake.Version, handshake.Mechanism, login.SASLAuthBytes = 1, client.mechanism, []byte(client.message)
			if must(handshake.RequestWith(c.Context(), conn)).ErrorCode == 0 {
				must(login.RequestWith(c.Context(), conn))
			}
			synctest.Wait()
			_ = conn.Close()
			if line := c.takeWarnings(); strings.Count(line, "\n") != 1 || strings.Contains(line, "\x1b") || strings.Contains(line, "hunter") {
				c.Errorf("%q", line)
			}
		}
	})
}
