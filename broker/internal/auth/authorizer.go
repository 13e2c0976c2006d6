package auth

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

const (
	// maxRemembered and maxRememberedName bound what one connection keeps of its decisions.
	maxRemembered     = 32
	maxRememberedName = 249

	anyUser = userPrefix + protocol.Wildcard
)

// An Identity is who is at the other end of a connection.
type Identity struct {
	// Principal is empty until the client has logged in.
	Principal string
	Address   netip.Addr

	decidedAt uint64 // the ACLs' version
	decisions map[action]bool
}

// User is the principal without its type.
func (id *Identity) User() string { return strings.TrimPrefix(id.Principal, userPrefix) }

// A Resource is what an operation is done to.
type Resource struct {
	Type kmsg.ACLResourceType
	Name string
}

// Topic names a resource.
func Topic(name string) Resource { return Resource{kmsg.ACLResourceTypeTopic, name} }

// Group names a resource.
func Group(id string) Resource { return Resource{kmsg.ACLResourceTypeGroup, id} }

// TransactionalID names a resource.
func TransactionalID(id string) Resource { return Resource{kmsg.ACLResourceTypeTransactionalId, id} }

// Cluster names a resource.
func Cluster() Resource { return Resource{kmsg.ACLResourceTypeCluster, protocol.ClusterResource} }

// The operations, by shorter names.
const (
	Read            = kmsg.ACLOperationRead
	Write           = kmsg.ACLOperationWrite
	Create          = kmsg.ACLOperationCreate
	Delete          = kmsg.ACLOperationDelete
	Alter           = kmsg.ACLOperationAlter
	Describe        = kmsg.ACLOperationDescribe
	ClusterAction   = kmsg.ACLOperationClusterAction
	DescribeConfigs = kmsg.ACLOperationDescribeConfigs
	AlterConfigs    = kmsg.ACLOperationAlterConfigs
	IdempotentWrite = kmsg.ACLOperationIdempotentWrite
)

type action struct {
	Resource
	operation kmsg.ACLOperation
}

// An Authorizer decides as Kafka's StandardAuthorizer does. A nil one allows everything.
type Authorizer struct {
	config.Authorizer
	image func() *metadata.Image
}

// NewAuthorizer returns nil for nil settings.
func NewAuthorizer(settings *config.Authorizer, image func() *metadata.Image) *Authorizer {
	if settings == nil {
		return nil
	}
	return &Authorizer{*settings, image}
}

// Allows decides, and remembers the decision for the connection.
func (a *Authorizer) Allows(who *Identity, operation kmsg.ACLOperation, on Resource) bool {
	if a == nil {
		return true
	}
	acls, act := &a.image().ACLs, action{on, operation}
	if who.decisions == nil || who.decidedAt != acls.Version {
		who.decidedAt, who.decisions = acls.Version, map[action]bool{}
	}
	allowed, known := who.decisions[act]
	if known {
		return allowed
	}
	if allowed = a.decide(acls, who, act, a.AllowEveryone); len(who.decisions) == maxRemembered {
		clear(who.decisions)
	}
	if len(on.Name) <= maxRememberedName {
		who.decisions[act] = allowed
	}
	return allowed
}

// TopicFilter is Allows for any goroutine, even after the request is answered. It shares nothing with who.
func (a *Authorizer) TopicFilter(who *Identity, operation kmsg.ACLOperation) func(topic string) bool {
	if a == nil {
		return func(string) bool { return true }
	}
	own := &Identity{Principal: who.Principal, Address: who.Address}
	return func(topic string) bool {
		return a.decide(&a.image().ACLs, own, action{Topic(topic), operation}, a.AllowEveryone)
	}
}

// Check returns Kafka's error for a refusal. The error does not name
// the resource, which the client may know only by its id.
func (a *Authorizer) Check(who *Identity, operation kmsg.ACLOperation, on Resource) error {
	if a.Allows(who, operation, on) {
		return nil
	}
	code := map[kmsg.ACLResourceType]*kerr.Error{
		kmsg.ACLResourceTypeTopic: kerr.TopicAuthorizationFailed, kmsg.ACLResourceTypeGroup: kerr.GroupAuthorizationFailed,
		kmsg.ACLResourceTypeCluster: kerr.ClusterAuthorizationFailed, kmsg.ACLResourceTypeTransactionalId: kerr.TransactionalIDAuthorizationFailed,
	}[on.Type]
	return protocol.Errorf(code, "Authorization failed: %.100q needs %s on the %s", who.Principal, operation, on.Type)
}

// Denies reports whether a refusal is an ACL's doing, and not for the lack of one.
func (a *Authorizer) Denies(who *Identity, operation kmsg.ACLOperation, on Resource) bool {
	for _, resource := range a.image().ACLs.Covering(on.Type, on.Name) {
		for _, principal := range [...]string{who.Principal, anyUser} {
			for acl := range resource.Of(principal) {
				if acl.Principal == principal && isDenial(acl) && bearsOn(acl, who, operation) {
					return true
				}
			}
		}
	}
	return false
}

// CheckNode says why a client may not send Raft's messages. A node that has not
// caught up may lack the very ACLs that would refuse it, so there
// allow.everyone.if.no.acl.found counts only if no super user could be meant instead.
func (a *Authorizer) CheckNode(who *Identity, caughtUp bool) error {
	if a == nil {
		return nil
	}
	open := a.AllowEveryone && (caughtUp || a.SuperUsers == nil || who.Principal == protocol.Anonymous)
	if !a.decide(&a.image().ACLs, who, action{Cluster(), ClusterAction}, open) {
		return fmt.Errorf("%q lacks ClusterAction; add it to super.users on every node", who.Principal)
	}
	return nil
}

func (a *Authorizer) decide(acls *metadata.ACLs, who *Identity, act action, openByDefault bool) bool {
	if who.Principal == "" {
		return false
	} else if slices.Contains(a.SuperUsers, who.Principal) {
		return true
	}
	covering := acls.Covering(act.Type, act.Name)
	allowed := len(covering) == 0 && openByDefault
	for _, resource := range covering {
		for _, principal := range [...]string{who.Principal, anyUser} {
			for acl := range resource.Of(principal) {
				switch {
				case acl.Principal != principal || !bearsOn(acl, who, act.operation):
				case isDenial(acl):
					return false
				default:
					allowed = true
				}
			}
		}
	}
	return allowed
}

func isDenial(acl metadata.ACL) bool {
	return kmsg.ACLPermissionType(acl.Permission) == kmsg.ACLPermissionTypeDeny
}

// bearsOn knows that to be allowed to use a resource is to be allowed to describe it.
func bearsOn(acl metadata.ACL, who *Identity, operation kmsg.ACLOperation) bool {
	own := kmsg.ACLOperation(acl.Operation)
	implied := operation == Describe && (own == Read || own == Write || own == Delete || own == Alter) || operation == DescribeConfigs && own == AlterConfigs
	return (own == kmsg.ACLOperationAll || own == operation || implied && !isDenial(acl)) && coversHost(acl.Host, who.Address)
}

func coversHost(host string, address netip.Addr) bool {
	if host == protocol.Wildcard {
		return true
	}
	if network, err := netip.ParsePrefix(host); err == nil {
		return network.Contains(address)
	}
	single, err := netip.ParseAddr(host)
	return err == nil && single.Unmap().WithZone("") == address
}

// AllowsSomeWrite reports whether the client could write to any topic at all (KIP-679).
func (a *Authorizer) AllowsSomeWrite(who *Identity) bool {
	if a.Allows(who, Write, Topic("\x00")) { // a name that only a wildcard covers
		return true
	}
	acls, filter := &a.image().ACLs, protocol.ACLFilter{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	for _, principal := range [...]string{who.Principal, anyUser} {
		filter.Principal = &principal
		for acl := range acls.Matching(filter) {
			name := acl.Name
			if kmsg.ACLResourcePatternType(acl.PatternType) == kmsg.ACLResourcePatternTypePrefixed {
				name += "\x00"
			}
			if bearsOn(acl, who, Write) && a.decide(acls, who, action{Topic(name), Write}, false) {
				return true
			}
		}
	}
	return false
}

// Operations has a bit for each that the client may do to a topic, a group or the cluster (KIP-430).
func (a *Authorizer) Operations(who *Identity, on Resource) (bits int32) {
	supported := []kmsg.ACLOperation{Describe, DescribeConfigs, AlterConfigs, Read, Delete, Write, Create, Alter}
	switch on.Type {
	case kmsg.ACLResourceTypeGroup:
		supported = supported[:5]
	case kmsg.ACLResourceTypeCluster:
		supported = append(supported[:3], Create, Alter, ClusterAction, IdempotentWrite)
	default:
	}
	for _, operation := range supported {
		if a.Allows(who, operation, on) {
			bits |= 1 << operation
		}
	}
	return bits
}
