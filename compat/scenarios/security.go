package scenarios

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

func securityScenarios() []Scenario {
	return slices.Concat(loginScenarios(), aclScenarios(), everyAPIScenarios(), rightsScenarios(),
		precedenceScenarios(), credentialScenarios(), quotaScenarios())
}

// A securedScript's own requests are a super user's. Its users are named under
// the session's prefix, so that no script sees another's ACLs.
type securedScript struct {
	*session.Session
	broker *secured.Broker
}

func securedScenario(name string, run func(securedScript)) Scenario {
	return Scenario{Name: name, ClusterWide: true, Secured: func(s *session.Session, b *secured.Broker) { run(securedScript{s, b}) }}
}

// A client is one connection of a script.
type client struct {
	s        securedScript
	conn     *wire.Conn
	listener secured.Listener
}

// connect shows the user's certificate, if the listener has TLS and the user has one.
func (s securedScript) connect(l secured.Listener, user string) client {
	if l.UsesTLS() {
		return client{s, s.ConnectTo(string(l), s.broker.Address(l), s.broker.TLS(user)), l}
	}
	return client{s, s.ConnectTo(string(l), s.broker.Address(l), nil), l}
}

func (c client) do(requests ...kmsg.Request) (last kmsg.Response) {
	for _, req := range requests {
		c.s.Check(c.conn.Send(req))
		last = c.s.Receive(c.conn, req)
	}
	return last
}

// ask leaves no line.
func (c client) ask(req kmsg.Request) kmsg.Response {
	c.s.Check(c.conn.Send(req))
	resp, err := c.conn.Receive(req)
	c.s.Check(err)
	return resp
}

func (s securedScript) principal(user string) string { return "User:" + s.Prefix() + user }

// user logs one in, and gives it the ACLs.
func (s securedScript) user(name string, acls ...acl) client {
	s.Note("%s", name)
	for i := range acls {
		acls[i].Principal = s.principal(name)
	}
	s.grant(acls...)
	c := s.connect(secured.SASLPlaintext, "")
	c.ask(handshake(1, config.OAuthBearer))
	resp := c.ask(authenticate(2, bearer("", s.broker.Secret(c.listener, config.OAuthBearer, s.Prefix()+name))))
	s.Check(kerr.ErrorForCode(resp.(*kmsg.SASLAuthenticateResponse).ErrorCode))
	return c
}

type acl kmsg.CreateACLsRequestCreation

// The codes of ACLs, under names short enough to list.
const (
	onTopic   = kmsg.ACLResourceTypeTopic
	onGroup   = kmsg.ACLResourceTypeGroup
	onTxn     = kmsg.ACLResourceTypeTransactionalId
	onCluster = kmsg.ACLResourceTypeCluster

	mayAll      = kmsg.ACLOperationAll
	mayRead     = kmsg.ACLOperationRead
	mayWrite    = kmsg.ACLOperationWrite
	mayCreate   = kmsg.ACLOperationCreate
	mayDescribe = kmsg.ACLOperationDescribe
)

func allow(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) acl {
	return acl{
		ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Host: protocol.Wildcard, Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
}

func allowOnCluster(operation kmsg.ACLOperation) acl {
	return allow(operation, onCluster, protocol.ClusterResource)
}

func (a acl) denied() acl {
	a.PermissionType = kmsg.ACLPermissionTypeDeny
	return a
}

func (a acl) prefixed() acl {
	a.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	return a
}

func (a acl) from(host string) acl {
	a.Host = host
	return a
}

func (a acl) to(principal string) acl {
	a.Principal = principal
	return a
}

// grant returns once the broker goes by the ACLs.
func (s securedScript) grant(acls ...acl) {
	if len(acls) == 0 {
		return
	}
	for _, result := range s.Ask(createACLs(3, acls...)).(*kmsg.CreateACLsResponse).Results {
		s.Check(kerr.ErrorForCode(result.ErrorCode))
	}
	s.awaitACLs(true, acls...)
}

func (s securedScript) awaitACLs(present bool, acls ...acl) {
	for _, a := range acls {
		s.Until("an ACL", func() bool {
			return present == (len(s.Ask(describeACLs(3, a.filter())).(*kmsg.DescribeACLsResponse).Resources) > 0)
		})
	}
}

// errorsIn returns every error in a response, each once.
func errorsIn(resp kmsg.Response) []string {
	var names []string
	var walk func(name string, v reflect.Value)
	walk = func(name string, v reflect.Value) {
		switch {
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				walk(field.Name, value)
			}
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				walk(name, v.Index(i))
			}
		case name == "ErrorCode" && v.Int() != 0:
			names = append(names, kerr.TypedErrorForCode(int16(v.Int())).Message)
		}
	}
	walk("", reflect.ValueOf(resp).Elem())
	slices.Sort(names)
	return slices.Compact(names)
}

// awaitMetadata returns once the broker has acted on every change so far, which it does in order.
func (s securedScript) awaitMetadata() {
	for range 2 { // Kafka may show an ACL before it has acted on all that came with it
		s.grant(allow(mayRead, onGroup, session.NewPrefix()).to(s.principal("barrier")))
	}
}
