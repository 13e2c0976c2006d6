package auth

import (
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// The scenarios compare all else with Kafka, on a broker that is closed by default.

func openByDefault(t *testing.T, superUsers []string, acls ...metadata.ACL) *Authorizer {
	t.Helper()
	acls = append(acls, alicesACL(Group("unrelated"), kmsg.ACLResourcePatternTypeLiteral))
	image, err := new(metadata.Image).Apply(metadata.Entry{Records: []metadata.Record{{AddACLs: acls}}})
	if err != nil {
		t.Fatal(err)
	}
	settings := &config.Authorizer{SuperUsers: superUsers, AllowEveryone: true}
	return NewAuthorizer(settings, func() *metadata.Image { return image })
}

func alicesACL(on Resource, pattern kmsg.ACLResourcePatternType) metadata.ACL {
	return metadata.ACL{
		ResourceType: int8(on.Type), PatternType: int8(pattern), Name: on.Name, Principal: "User:alice", Host: protocol.Wildcard,
		Operation: int8(Read), Permission: int8(kmsg.ACLPermissionTypeAllow),
	}
}

func localIdentity(principal string) *Identity {
	return &Identity{Principal: principal, Address: netip.MustParseAddr("127.0.0.1")}
}

func TestAnyACLOnAResourceClosesItToOthers(t *testing.T) {
	a := openByDefault(t, []string{"User:admin"},
		alicesACL(Topic("one"), kmsg.ACLResourcePatternTypeLiteral), alicesACL(Topic("all-"), kmsg.ACLResourcePatternTypePrefixed))
	for _, c := range []struct {
		principal string
		operation kmsg.ACLOperation
		on        Resource
		want      bool
	}{
		{"User:bob", Write, Topic("one-more"), true},
		{"User:bob", Read, Group("one"), true},
		{"User:bob", Read, Topic("one"), false},
		{"User:bob", Read, Topic("all-of-them"), false},
		{"User:alice", Read, Topic("all-of-them"), true},
		{"User:alice", Write, Topic("one"), false},
		{"User:admin", Write, Topic("one"), true},
		{"", Read, Topic("one-more"), false},
	} {
		if got := a.Allows(localIdentity(c.principal), c.operation, c.on); got != c.want {
			t.Errorf("%q may %s %v: %t", c.principal, c.operation, c.on, got)
		}
	}
}

func TestATopicFilterSharesNothingWithItsConnection(t *testing.T) {
	a := openByDefault(t, nil, alicesACL(Topic("one"), kmsg.ACLResourcePatternTypeLiteral))
	who := localIdentity("User:bob")
	mayRead := a.TopicFilter(who, Read)
	who.Principal = "User:alice"
	if mayRead("one") || !mayRead("two") {
		t.Errorf("bob may read alice's topic: %t, and an open one: %t", mayRead("one"), mayRead("two"))
	}
	if who.decisions != nil {
		t.Error("the filter wrote to the connection's decisions")
	}
}

func TestANodeThatLagsDoesNotTakeMissingACLsForNone(t *testing.T) {
	supers := []string{"User:admin"}
	open, closed := openByDefault(t, supers), openByDefault(t, supers, alicesACL(Cluster(), kmsg.ACLResourcePatternTypeLiteral))
	for _, c := range []struct {
		authorizer     *Authorizer
		principal      string
		caughtUp, want bool
	}{
		{open, "User:bob", true, true},
		{open, "User:bob", false, false},
		{open, "User:admin", false, true},
		{openByDefault(t, nil), "User:bob", false, true},
		{closed, "User:bob", true, false},
		{closed, "User:admin", true, true},
	} {
		if err := c.authorizer.CheckNode(localIdentity(c.principal), c.caughtUp); (err == nil) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
