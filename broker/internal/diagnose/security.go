package diagnose

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// SentTLS says that a client began a TLS handshake on a listener of that security protocol.
func (b *Board) SentTLS(c Client, securityProtocol string) {
	b.raise(finding{
		kind: TLSToPlaintext, key: key{c.subject(), c.Listener},
		text: fmt.Sprintf("%s began a TLS handshake on listener %s, which has no TLS.", c.named(), c.Listener),
		remedy: fmt.Sprintf("Give the client security.protocol=%s, or the port of a listener that is SSL or SASL_SSL in listener.security.protocol.map.",
			securityProtocol),
	})
}

// SentPlaintext says that a client sent a bare request to a listener of that security protocol.
func (b *Board) SentPlaintext(c Client, securityProtocol string) {
	b.raise(finding{
		kind: PlaintextToTLS, key: key{c.subject(), c.Listener},
		text:   fmt.Sprintf("%s sent a request without TLS to the listener named %s, which is %s.", c.named(), c.Listener, securityProtocol),
		remedy: fmt.Sprintf("Give the client security.protocol=%s, and the authority that signed the broker's certificate.", securityProtocol),
	})
}

// LoginFailed takes a cause that holds no secret, and has the client's words quoted.
func (b *Board) LoginFailed(c Client, cause error, remedy string) {
	b.raise(finding{
		kind: FailedLogin, key: key{c.subject(), c.Listener + " " + cause.Error()}, remedy: remedy,
		text: fmt.Sprintf("%s could not log in on listener %s: %s.", c.named(), c.Listener, strings.Join(strings.Fields(cause.Error()), " ")),
	})
}

// A Refusal is a request that failed for want of a right.
type Refusal struct {
	Principal string
	Operation kmsg.ACLOperation
	Type      kmsg.ACLResourceType
	Name      string
	// Denied means that an ACL forbids it, so that no further one would help.
	Denied bool
	Server string // this broker's advertised address
}

// Refused is not for a check that only filters a listing.
func (b *Board) Refused(c Client, r Refusal) {
	subject := c.subject()
	subject.Principal = r.Principal
	resource, flag := "the cluster", "--cluster"
	switch r.Type {
	case kmsg.ACLResourceTypeTopic:
		subject.Topic, resource, flag = r.Name, "topic "+quote(r.Name), "--topic "+shellWord(r.Name)
	case kmsg.ACLResourceTypeGroup:
		subject.Group, resource, flag = r.Name, "group "+quote(r.Name), "--group "+shellWord(r.Name)
	case kmsg.ACLResourceTypeTransactionalId:
		subject.TransactionalID, resource, flag = r.Name, "transactional id "+quote(r.Name), "--transactional-id "+shellWord(r.Name)
	default:
	}
	operation := operationName(r.Operation)
	why, acls := "no ACL allows it", command("acls", r.Server)
	remedy := fmt.Sprintf("If it should have that right, run as a super user: %s --add --allow-principal %s --operation %s %s", acls, shellWord(r.Principal), operation, flag)
	switch {
	case r.Denied:
		why, remedy = "an ACL denies it", "A denial outweighs any ACL that allows. Remove the one that this shows: "+acls+" --list --resource-pattern-type match "+flag
	case r.Operation == kmsg.ACLOperationIdempotentWrite:
		remedy = fmt.Sprintf("The right to write to any topic will do. Run as a super user: %s --add --allow-principal %s --producer --topic TOPIC", acls, shellWord(r.Principal))
	case r.Operation == kmsg.ACLOperationDescribe && r.Type != kmsg.ACLResourceTypeCluster:
		remedy = "A consumer needs Read and a producer Write, and either includes Describe. " + remedy
	}
	b.raise(finding{
		kind: RefusedACL, key: key{subject, operation + r.Type.String()}, remedy: remedy,
		text: fmt.Sprintf("%s, which is %s, was refused %s on %s: %s.", c.named(), quote(r.Principal), operation, resource, why),
	})
}

// operationName spells DESCRIBE_CONFIGS as Kafka's tool does, DescribeConfigs.
func operationName(operation kmsg.ACLOperation) string {
	var name strings.Builder
	for word := range strings.SplitSeq(operation.String(), "_") {
		name.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return name.String()
}
