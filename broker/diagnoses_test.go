package broker_test

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/certs"
	"github.com/ottla/ottla/testing/wire"
)

const elsewhere = "kafka:29092"

func advertisingElsewhere() []string {
	return []string{"advertised.listeners=PLAINTEXT://" + elsewhere + ",SASL_PLAINTEXT://" + loginDoor}
}

func sized(bytes int) *kgo.Record { return &kgo.Record{Value: make([]byte, bytes)} }

func TestAWrongAdvertisedListenerIsDiagnosed(t *testing.T) {
	for name, stick := range map[string]func(*clinic){
		"producer":       func(c *clinic) { _ = c.produce(c.client(), sized(1)) },
		"plain producer": func(c *clinic) { _ = c.produce(c.client(kgo.DisableIdempotentWrite()), sized(1)) },
		"consumer":       func(c *clinic) { c.poll(c.client(kgo.ConsumeTopics("t")), 30*time.Second) },
		"group": func(c *clinic) {
			c.poll(c.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit()), 30*time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runClinic(t, advertisingElsewhere(), func(c *clinic) {
				stick(c)
				c.want(diagnose.UnreachableListener, `"app" at 192.0.2.100`, "advertised.listeners", "PLAINTEXT://"+elsewhere, openDoor)
				produce(c.T, c.dial(openDoor), "t", 0, batchOf("v"))
				c.wantOver()
			})
		})
	}
}

func TestSaramaIsDiagnosedAsItGivesUp(t *testing.T) {
	for name, run := range map[string]struct {
		id            string
		asks          int
		pause, linger time.Duration
		isStuck       bool
	}{
		"its retries":       {"sarama", 3, 100 * time.Millisecond, 0, true},
		"another library":   {"app", 3, 100 * time.Millisecond, 0, false},
		"two questions":     {"sarama", 2, time.Second, 0, false},
		"no backoff":        {"sarama", 3, 0, 0, false},
		"a later departure": {"sarama", 3, 100 * time.Millisecond, time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			runClinic(t, advertisingElsewhere(), func(c *clinic) {
				client := c.client(kgo.ClientID(run.id))
				req := kmsg.NewPtrMetadataRequest()
				req.Topics = []kmsg.MetadataRequestTopic{{Topic: new("t")}}
				for range run.asks {
					time.Sleep(run.pause)
					must(client.SeedBrokers()[0].Request(c.Context(), req))
				}
				time.Sleep(run.linger)
				client.Close()
				if time.Sleep(time.Second); run.isStuck {
					c.want(diagnose.UnreachableListener, "3 times")
				} else {
					c.wantNone()
				}
			})
		})
	}
}

func TestClientsThatOnlyLookAreNotTakenForStuck(t *testing.T) {
	topic := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}}}
	everySecond := func(do func()) {
		for range 60 {
			do()
			time.Sleep(time.Second)
		}
	}
	asks := func(c *clinic, conn *wire.Conn, req kmsg.Request) {
		everySecond(func() { must(conn.Request(c.Context(), req)) })
	}
	for name, behave := range map[string]func(*clinic){
		"a check that opens and closes a socket": func(c *clinic) { everySecond(func() { must(0, c.dial(openDoor).Close()) }) },
		"a tool that is run again and again": func(c *clinic) {
			everySecond(func() {
				client := c.client()
				must(client.Request(c.Context(), topic))
				client.Close()
			})
		},
		"a monitor of all topics": func(c *clinic) { asks(c, c.dial(openDoor), &kmsg.MetadataRequest{Version: 12}) },
		"a monitor that follows the address": func(c *clinic) {
			client := c.client()
			everySecond(func() { must(client.Request(c.Context(), topic)) })
		},
		"a wait for a missing topic": func(c *clinic) {
			asks(c, c.dial(openDoor), &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}, {Topic: new("later")}}})
		},
		"a producer with nothing to send": func(c *clinic) {
			client := c.client()
			must(client.Request(c.Context(), topic))
			_, _, err := client.ProducerID(c.Context())
			must(0, err)
			time.Sleep(time.Hour)
		},
		"a client that stays on its first connection": func(c *clinic) {
			conn := c.dial(openDoor)
			must(conn.Request(c.Context(), topic))
			produce(c.T, conn, "t", 0, batchOf("v"))
			asks(c, conn, topic)
		},
		"a client that leaves the work to another process": func(c *clinic) {
			must(0, c.produce(c.client(), sized(1)))
			asks(c, c.dial(openDoor), topic)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runClinic(t, advertisingElsewhere(), func(c *clinic) {
				c.routes[elsewhere] = openDoor
				behave(c)
				c.wantNone()
			})
		})
	}
	t.Run("a monitor at the advertised address", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			asks(c, c.dial(openDoor), topic)
			c.wantNone()
		})
	})
}

func TestTLSToAPlaintextPortIsDiagnosed(t *testing.T) {
	runClinic(t, nil, func(c *clinic) {
		_ = c.produce(c.client(kgo.SeedBrokers(loginDoor), kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			socket := tls.Client(must(c.connect(context.WithoutCancel(ctx), network, address)), &tls.Config{ServerName: "ottla"})
			return nil, errors.Join(socket.HandshakeContext(ctx), socket.Close())
		})), sized(1))
		c.want(diagnose.TLSToPlaintext, "192.0.2.100", "security.protocol=SASL_PLAINTEXT")
	})
}

func TestPlaintextToATLSPortIsDiagnosed(t *testing.T) {
	pair := must(must(certs.NewAuthority("test")).Issue(pkix.Name{CommonName: "ottla"}, "ottla"))
	settings := []string{"listener.security.protocol.map=PLAINTEXT:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT", "ssl.keystore.type=PEM",
		"ssl.keystore.key=" + string(pair.PEM()), "ssl.keystore.certificate.chain=" + string(pair.CertificatePEM())}
	runClinic(t, settings, func(c *clinic) {
		must(0, c.dial(openDoor).Close())
		c.wantNone()
		_ = c.produce(c.client(), sized(1))
		c.want(diagnose.PlaintextToTLS, "named PLAINTEXT, which is SSL", "security.protocol=SSL")
	})
}

func loggingIn(user, password string) []kgo.Opt {
	return []kgo.Opt{kgo.SeedBrokers(loginDoor), kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism())}
}

func TestAFailedLoginIsDiagnosed(t *testing.T) {
	for want, options := range map[string][]kgo.Opt{
		`the password of "alice"`: loggingIn("alice", "hunter2"),
		"no such user":            loggingIn("hunter2", "alice"),
		"security.protocol=SASL_PLAINTEXT, sasl.mechanism=PLAIN": {kgo.SeedBrokers(loginDoor)},
	} {
		t.Run(want, func(t *testing.T) {
			runClinic(t, nil, func(c *clinic) {
				must(0, c.produce(c.client(loggingIn("alice", "secret")...), sized(1)))
				c.wantNone()
				client := c.client(append(options, kgo.ClientID("app\nlevel=ERROR"))...)
				for range 3 {
					_, _ = client.Request(c.Context(), kmsg.NewPtrMetadataRequest())
				}
				if d := c.want(diagnose.FailedLogin, want, `"app\nlevel=ERROR"`); d.Count < 3 || strings.Contains(d.Text+d.Remedy+c.logged(), "hunter2") {
					c.Errorf("want three failures and no password: %+v", d)
				}
				client.Close()
				time.Sleep(2 * time.Minute)
				c.wantOver()
			})
		})
	}
}

func TestARefusedACLIsDiagnosed(t *testing.T) {
	settings := []string{"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS"}
	onTopic := func(operation kadm.ACLOperation) *kadm.ACLBuilder {
		return kadm.NewACLs().Topics("t").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation)
	}
	for want, acls := range map[string][]*kadm.ACLBuilder{
		"ottla acls --bootstrap-server " + loginDoor + " --add --allow-principal User:alice --operation Write --topic t": {onTopic(kadm.OpRead).Allow("User:alice")},
		"an ACL denies it": {onTopic(kadm.OpAll).Allow("User:alice"), onTopic(kadm.OpWrite).Deny("User:*")},
	} {
		t.Run(want, func(t *testing.T) {
			runClinic(t, settings, func(c *clinic) {
				admin, alice := kadm.NewClient(c.client()), c.client(append(loggingIn("alice", "secret"), kgo.DisableIdempotentWrite())...)
				if len(must(kadm.NewClient(alice).ListTopics(c.Context()))) > 0 {
					c.Error("the listing is not filtered")
				}
				must(kadm.NewClient(alice).ListGroups(c.Context()))
				c.wantNone()
				for _, acl := range acls {
					must(admin.CreateACLs(c.Context(), acl))
				}
				if err := c.produce(alice, sized(1)); !errors.Is(err, kerr.TopicAuthorizationFailed) {
					c.Fatal(err)
				}
				if d := c.want(diagnose.RefusedACL, want); d.Topic != "t" || d.Principal != "User:alice" {
					c.Errorf("its subject is %+v", d.Subject)
				}
			})
		})
	}
}

func TestARightThatIsLostAfterItsClientHasGoneIsNoDiagnosis(t *testing.T) {
	runClinic(t, []string{"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS"}, func(c *clinic) {
		admin := kadm.NewClient(c.client())
		right := kadm.NewACLs().Topics("t").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead).Allow("User:alice").AllowHosts("*")
		must(admin.CreateACLs(c.Context(), right))
		alice := c.client(append(loggingIn("alice", "secret"), kgo.ConsumeTopics("t"), kgo.FetchMaxWait(time.Minute), kgo.DisableFetchSessions())...)
		c.poll(alice, 10*time.Second)
		alice.Close()
		if deleted := must(admin.DeleteACLs(c.Context(), right)); len(deleted[0].Deleted) != 1 {
			c.Fatal(deleted)
		}
		time.Sleep(time.Minute)
		c.wantNone()
	})
}

func TestTooManyReplicasAreDiagnosed(t *testing.T) {
	runClinic(t, nil, func(c *clinic) {
		admin := kadm.NewClient(c.client())
		must(admin.ValidateCreateTopics(c.Context(), 1, 3, nil, "orders"))
		must(admin.CreateTopics(c.Context(), 1, 0, nil, "orders"))
		c.wantNone()
		must(admin.CreateTopics(c.Context(), 1, 3, nil, "orders"))
		c.want(diagnose.TooManyReplicas, `"orders" with 3 replicas`, "only one broker", "at most 1")
	})
	runClinic(t, []string{"offsets.topic.replication.factor=3"}, func(c *clinic) {
		c.log.Reset() // of the warning at the start
		c.poll(c.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit()), 10*time.Second)
		c.want(diagnose.TooManyReplicas, "offsets.topic.replication.factor is 3", "offsets.topic.replication.factor=1")
	})
}

func TestAnOversizedRecordIsDiagnosed(t *testing.T) {
	large := []kgo.Opt{kgo.ProducerBatchMaxBytes(8 << 20), kgo.ProducerLinger(time.Second)}
	t.Run("a record", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			_ = c.produce(c.client(large...), sized(2<<20))
			c.want(diagnose.OversizedRecord, "a record", "1048588", "ottla configs --bootstrap-server "+openDoor+" --alter --topic t --add-config max.message.bytes=3145728")
		})
	})
	t.Run("without acks", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			_ = c.produce(c.client(append(large, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))...), sized(2<<20))
			c.want(diagnose.OversizedRecord, "a record")
		})
	})
	t.Run("a batch that is given up", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			client := c.client(large...)
			_ = c.produce(client, sized(600<<10), sized(600<<10))
			time.Sleep(time.Second)
			must(0, c.produce(client, sized(1)))
			time.Sleep(10 * time.Second)
			c.want(diagnose.OversizedRecord, "a batch of 2 records", "batch.size")
		})
	})
	t.Run("a batch that is split", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			conn, record := c.dial(openDoor), batch.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, 600<<10)}
			c.wantCode("four", produce(c.T, conn, "t", 0, batch.Build(record, record, record, record)).ErrorCode, kerr.MessageTooLarge)
			c.wantCode("two", produce(c.T, conn, "t", 0, batch.Build(record, record)).ErrorCode, kerr.MessageTooLarge)
			c.wantCode("one", produce(c.T, conn, "t", 0, batch.Build(record)).ErrorCode, nil)
			must(0, conn.Close())
			time.Sleep(time.Minute)
			c.wantNone()
		})
	})
	t.Run("a frame", func(t *testing.T) {
		runClinic(t, []string{"socket.request.max.bytes=100000"}, func(c *clinic) {
			_ = c.produce(c.client(kgo.DisableIdempotentWrite()), sized(200_000))
			c.want(diagnose.OversizedRecord, `"app"`, "socket.request.max.bytes is 100000", "socket.request.max.bytes=1048576")
		})
	})
}

func TestATransactionThatHoldsReadersBackIsDiagnosed(t *testing.T) {
	runClinic(t, nil, func(c *clinic) {
		producer := c.client(kgo.TransactionalID("billing"), kgo.TransactionTimeout(10*time.Minute))
		begin := func() {
			must(0, producer.BeginTransaction())
			must(0, c.produce(producer, sized(1)))
		}
		begin()
		c.poll(c.client(kgo.ConsumeTopics("t")), 2*time.Minute)
		c.wantNone() // nobody waits for it

		reader := c.client(kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		for range 5 {
			c.poll(reader, 20*time.Second)
			must(0, producer.EndTransaction(c.Context(), kgo.TryCommit))
			begin()
		}
		c.wantNone() // each has ended soon enough

		c.poll(reader, time.Minute)
		if d := c.want(diagnose.BlockingTransaction, `"billing"`, `offset 10 of topic "t", partition 0`, "transaction.timeout.ms, 10m"); d.TransactionalID != "billing" {
			c.Errorf("its subject is %+v", d.Subject)
		}
		must(0, producer.EndTransaction(c.Context(), kgo.TryAbort))
		c.wantOver()
	})
}

func TestATransactionThatHoldsShareConsumersBackIsDiagnosed(t *testing.T) {
	runClinic(t, nil, func(c *clinic) {
		reader := c.client(kgo.ShareGroup("g"), kgo.ConsumeTopics("t"))
		c.poll(reader, 20*time.Second)
		producer := c.client(kgo.TransactionalID("billing"), kgo.TransactionTimeout(10*time.Minute))
		must(0, producer.BeginTransaction())
		must(0, c.produce(producer, sized(1)))
		c.poll(reader, time.Minute)
		c.wantNone() // it reads what is not committed

		isolation := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: "share.isolation.level", Value: new("read_committed")}
		alter := kmsg.NewPtrIncrementalAlterConfigsRequest()
		alter.Resources = []kmsg.IncrementalAlterConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "g", Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{isolation}},
		}
		c.wantCode("the isolation level", must(alter.RequestWith(c.Context(), c.dial(openDoor))).Resources[0].ErrorCode, nil)
		must(0, c.produce(producer, sized(1)))
		c.poll(reader, time.Minute)
		c.want(diagnose.BlockingTransaction, `"billing"`, `offset 0 of topic "t", partition 0`)
		must(0, producer.EndTransaction(c.Context(), kgo.TryAbort))
		c.wantOver()
	})
}
