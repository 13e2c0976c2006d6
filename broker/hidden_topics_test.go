package broker_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestACollisionNamesNoTopicThatTheClientMayNotDescribe(t *testing.T) {
	cfg := loneConfig("authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")
	runLone(t, cfg, func(b *loneBroker) {
		admin, alice := b.dial(openDoor), b.logIn()
		must(admin.Request(b.Context(), creating("pay.roll", 1)))
		acl := kmsg.NewCreateACLsRequestCreation()
		acl.ResourceType, acl.ResourceName, acl.ResourcePatternType = kmsg.ACLResourceTypeTopic, "pay_", kmsg.ACLResourcePatternTypePrefixed
		acl.Principal, acl.Host, acl.Operation, acl.PermissionType = "User:alice", "*", kmsg.ACLOperationAll, kmsg.ACLPermissionTypeAllow
		must(admin.Request(b.Context(), &kmsg.CreateACLsRequest{Version: 1, Creations: []kmsg.CreateACLsRequestCreation{acl}}))
		for conn, named := range map[kmsg.Requestor]bool{admin: true, alice: false} {
			req := creating("pay_roll", 1)
			req.Version = 4
			got := must(req.RequestWith(b.Context(), conn)).Topics[0]
			if b.wantCode("a collision", got.ErrorCode, kerr.InvalidTopicException); strings.Contains(*got.ErrorMessage, "pay.roll") != named {
				b.Errorf("want the other topic named: %v, and got %q", named, *got.ErrorMessage)
			}
		}
	})
}
