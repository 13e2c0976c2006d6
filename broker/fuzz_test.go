package broker_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
	"github.com/ottla/ottla/testing/wire"
)

// Who sends a fuzzed input.
const (
	asSuperUser = iota
	asUserWithSomeRights
	asStranger
	senders
)

// frameBreak parts the frames of an input. They get their lengths afterwards, or few mutations would pass.
const frameBreak = "\xfe|\xfe"

// FuzzRequests gives each input a new broker on a simulated clock, so that
// state never builds up, waits cost nothing, and a failing input fails alone.
func FuzzRequests(f *testing.F) {
	seedRequests(f)
	cfg := loneConfig(
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER", "connections.max.reauth.ms=60000",
		"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config="+
			`org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="t";`,
		"connections.max.idle.ms=5000", "ottla.max.partitions=100",
	)
	f.Fuzz(func(t *testing.T, sender byte, framed bool, input []byte) {
		runLone(t, cfg, func(b *loneBroker) {
			admin := b.dial(openDoor)
			b.loadCoordinators(admin)
			b.wantCode("the first record", produce(b.T, admin, "t", 0, batchOf("first")).ErrorCode, nil)
			connect := func() *wire.Conn { return b.dial(openDoor) }
			switch sender % senders {
			case asUserWithSomeRights:
				must(admin.Request(b.Context(), rightsOnT()))
				connect = b.logIn
			case asStranger:
				connect = func() *wire.Conn { return b.dial(loginDoor) }
			}
			if framed {
				b.converse(connect, input)
			} else if conn := connect(); conn.SendFrame(input) == nil {
				closesWithin(conn, time.Second)
			}
			bystander := b.dial(openDoor)
			for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.ListTransactions, kmsg.CreateTopics} {
				if _, err := bystander.Request(b.Context(), wire.Filled(key, 0, 1)); err != nil {
					b.Fatalf("a bystander's %s: %v", key.Name(), err)
				}
			}
		})
	})
}

// converse wants an answer or a close for each frame, unless the protocol lets it go unanswered.
func (b *loneBroker) converse(connect func() *wire.Conn, input []byte) {
	const maxFrames = 16
	conn := connect()
	for _, frame := range bytes.SplitN(input, []byte(frameBreak), maxFrames) {
		key, wait := kmsg.Key(binary.BigEndian.Uint16(append(slices.Clip(frame), 0, 0))), time.Minute
		mayWait := key == kmsg.Produce || key == kmsg.JoinGroup || key == kmsg.SyncGroup
		if mayWait {
			wait = time.Second / 10
		}
		switch err := exchangeFrame(conn, frame, wait); {
		case errors.Is(err, os.ErrDeadlineExceeded) && !mayWait:
			b.Fatalf("%s got no answer: %q", key.Name(), frame)
		case err != nil:
			conn = connect()
		}
	}
}

func exchangeFrame(conn *wire.Conn, frame []byte, wait time.Duration) error {
	length := binary.BigEndian.AppendUint32(nil, uint32(len(frame)))
	if err := errors.Join(conn.SendFrame(append(length, frame...)), conn.SetReadDeadline(time.Now().Add(wait))); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn.Conn, length); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, conn.Conn, int64(binary.BigEndian.Uint32(length)))
	return err
}

func rightsOnT() kmsg.Request {
	req := &kmsg.CreateACLsRequest{Version: 1}
	for _, kind := range []kmsg.ACLResourceType{kmsg.ACLResourceTypeTopic, kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTransactionalId} {
		req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: kind, ResourceName: "t", ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
			Principal: "User:alice", Host: "*", Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	return req
}

func inputOf(requests ...kmsg.Request) []byte {
	var frames [][]byte
	for _, req := range requests {
		frames = append(frames, wire.Over(nil, "t").Frame(nil, req)[protocol.LengthSize:])
	}
	return bytes.Join(frames, []byte(frameBreak))
}

func seedRequests(f *testing.F) {
	for api := range protocol.APIs() {
		oldest, newest := wire.Filled(api.Key, api.Min, 1), wire.Filled(api.Key, api.Max, 2)
		f.Add(byte(asSuperUser), true, inputOf(oldest, newest))
		f.Add(byte(asUserWithSomeRights), true, inputOf(wire.Filled(api.Key, (api.Min+api.Max+1)/2, 1)))
	}
	for _, story := range stories() {
		f.Add(byte(asSuperUser), true, inputOf(story...))
	}
	for mechanism, message := range map[string]string{
		"PLAIN":         "\x00alice\x00secret",
		"SCRAM-SHA-256": "n,,n=alice,r=nonce",
		"OAUTHBEARER":   "n,,\x01auth=Bearer eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbGljZSIsImV4cCI6OTk5OTk5OTk5OX0.\x01\x01",
	} {
		versions, then := kmsg.NewPtrApiVersionsRequest(), wire.Fetch("t", 0, 0, 100)
		f.Add(byte(asStranger), true, inputOf(versions, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism},
			&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(message)}, then))
		f.Add(byte(asStranger), true, slices.Concat(inputOf(&kmsg.SASLHandshakeRequest{Mechanism: mechanism}), []byte(frameBreak+message+frameBreak), inputOf(then)))
	}
	var pipelined []byte
	for _, req := range append(plainLogin(), wire.Produce("t", 0, -1, seedBatch(batch.None)), wire.Fetch("t", 0, 0, 100)) {
		pipelined = append(pipelined, wire.Over(nil, "t").Frame(nil, req)...)
	}
	for sender := range byte(senders) {
		f.Add(sender, false, pipelined)
	}
}

// seedBatch has no time, since the simulated clock is not the real one.
func seedBatch(codec batch.Codec) batch.Batch {
	return must(new(batch.Codecs).Rewrite(batch.Build(batch.Record{Timestamp: protocol.NoTimestamp, Key: []byte("k"), Value: []byte("v")}), codec))
}

// stories are requests that succeed, and so reach what filled ones do not.
func stories() (all [][]kmsg.Request) {
	for codec := range batch.Zstd + 1 {
		all = append(all, []kmsg.Request{wire.Produce("t", 0, -1, seedBatch(codec)), wire.Fetch("t", 0, 0, 1000)})
	}
	session := wire.Fetch("t", 0, 0, 1000)
	session.SessionEpoch = 0
	commit := wire.Filled(kmsg.OffsetCommit, 5, 1).(*kmsg.OffsetCommitRequest)
	commit.Generation, commit.MemberID, commit.Topics[0].Partitions[0].Partition = -1, "", 0
	add := &kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: "t", Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	configs := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "compression.type", Value: new("lz4")}},
	}}}
	quotas := &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: new("t")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 1}, {Key: "consumer_byte_rate", Value: 1}},
	}}}
	credentials := &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: "t", Mechanism: 1, Iterations: 4096, Salt: []byte("salt"), SaltedPassword: make([]byte, 32)},
	}}
	return append(all,
		[]kmsg.Request{session, wire.Filled(kmsg.ListOffsets, 1, 1)},
		[]kmsg.Request{joining("t", 3), joining("t", 5), wire.Filled(kmsg.DescribeGroups, 5, 1), wire.Filled(kmsg.LeaveGroup, 3, 1)},
		[]kmsg.Request{commit, wire.Filled(kmsg.OffsetFetch, 8, 1), wire.Filled(kmsg.DeleteGroups, 1, 1)},
		[]kmsg.Request{initializing("t"), add, &kmsg.AddOffsetsToTxnRequest{TransactionalID: "t", Group: "t"}, &kmsg.EndTxnRequest{TransactionalID: "t", Commit: true}},
		[]kmsg.Request{creating("u", 2), &kmsg.DeleteTopicsRequest{TopicNames: []string{"u", "t"}, TimeoutMillis: 1000}},
		[]kmsg.Request{configs, all[batch.Gzip][0]},
		[]kmsg.Request{quotas, all[batch.None][0], session, &kmsg.DescribeClientQuotasRequest{}},
		[]kmsg.Request{credentials, wire.Filled(kmsg.DescribeUserSCRAMCredentials, 0, 1)},
		[]kmsg.Request{rightsOnT(), wire.Filled(kmsg.DescribeACLs, 1, 1), wire.Filled(kmsg.DeleteACLs, 1, 1)},
	)
}

func joining(group string, version int16) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: version, Group: group, SessionTimeoutMillis: 10_000, RebalanceTimeoutMillis: 10_000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
	}
}

func initializing(transactionalID string) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{Version: 2, TransactionalID: &transactionalID, TransactionTimeoutMillis: 1000}
}

func creating(topic string, partitions int32) *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Version: 4, TimeoutMillis: 1000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}}}
}
