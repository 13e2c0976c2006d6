package protocol

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// ClusterResource is the one name of the cluster in ACLs.
	ClusterResource = "kafka-cluster"
	// Anonymous is the principal of a client that its listener asks for no proof.
	Anonymous = "User:ANONYMOUS"
	// Wildcard stands for any resource or host.
	Wildcard = "*"
	// LastACLOperation is TWO_PHASE_COMMIT, which kmsg has no name for.
	LastACLOperation kmsg.ACLOperation = 15
)

// An ACLFilter chooses ACLs to describe or delete. A nil name matches any.
type ACLFilter kmsg.DeleteACLsRequestFilter

// DescribedACLs returns the request's filter.
func DescribedACLs(req *kmsg.DescribeACLsRequest) ACLFilter {
	return ACLFilter{
		ResourceType: req.ResourceType, ResourceName: req.ResourceName, ResourcePatternType: req.ResourcePatternType,
		Principal: req.Principal, Host: req.Host, Operation: req.Operation, PermissionType: req.PermissionType,
	}
}

// Check refuses a code that Kafka does not know.
func (f *ACLFilter) Check() error {
	if uint8(f.ResourceType) > uint8(kmsg.ACLResourceTypeUser) || uint8(f.ResourcePatternType) > uint8(kmsg.ACLResourcePatternTypePrefixed) ||
		uint8(f.Operation) > uint8(LastACLOperation) || uint8(f.PermissionType) > uint8(kmsg.ACLPermissionTypeAllow) {
		return Errorf(kerr.InvalidRequest, "the resource type, pattern type, operation or permission is unknown")
	}
	return nil
}
