package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/protocol"
)

// check returns Kafka's error if the client may not do that, and has it diagnosed
// if the request came by a connection.
func (h *Handler) check(from conn.Client, operation kmsg.ACLOperation, on auth.Resource) error {
	err := h.authorizer.Check(from.Identity, operation, on)
	if err != nil && from.Trail != nil {
		h.diagnoses.Refused(from.Diagnosed(), diagnose.Refusal{
			Principal: from.Principal, Operation: operation, Type: on.Type, Name: on.Name, Denied: h.authorizer.Denies(from.Identity, operation, on),
			Server: h.advertisedTo(from),
		})
	}
	return err
}

// allows is check for a listing, or where another right would do too.
func (h *Handler) allows(from conn.Client, operation kmsg.ACLOperation, on auth.Resource) bool {
	return h.authorizer.Allows(from.Identity, operation, on)
}

// checkTopicOrCluster is check for an operation that the right on the cluster allows on every topic.
func (h *Handler) checkTopicOrCluster(from conn.Client, operation kmsg.ACLOperation, topic string) error {
	if h.allows(from, operation, auth.Cluster()) {
		return nil
	}
	return h.check(from, operation, auth.Topic(topic))
}

// clusterOperations are the bits of KIP-430, which only a client that may describe the cluster is shown.
func (h *Handler) clusterOperations(from conn.Client) int32 {
	if !h.allows(from, auth.Describe, auth.Cluster()) {
		return 0
	}
	return h.authorizer.Operations(from.Identity, auth.Cluster())
}

// clusterOperation returns the right that a whole request needs on the cluster, if it needs one.
func (h *Handler) clusterOperation(from conn.Client, req kmsg.Request) (operation kmsg.ACLOperation, needed bool) {
	switch kmsg.Key(req.Key()) {
	case kmsg.DescribeACLs, kmsg.DescribeLogDirs, kmsg.DescribeQuorum, kmsg.DescribeUserSCRAMCredentials, kmsg.ListPartitionReassignments:
		return auth.Describe, true
	case kmsg.CreateACLs, kmsg.DeleteACLs, kmsg.AlterUserSCRAMCredentials, kmsg.AlterPartitionAssignments,
		kmsg.ElectLeaders, kmsg.UpdateFeatures, kmsg.UnregisterBroker:
		return auth.Alter, true
	case kmsg.DescribeClientQuotas, kmsg.ListConfigResources:
		return auth.DescribeConfigs, true
	case kmsg.AlterClientQuotas:
		return auth.AlterConfigs, true
	case kmsg.WriteTxnMarkers:
		return auth.ClusterAction, !h.allows(from, auth.Alter, auth.Cluster())
	case kmsg.InitializeShareGroupState, kmsg.ReadShareGroupState, kmsg.WriteShareGroupState,
		kmsg.DeleteShareGroupState, kmsg.ReadShareGroupStateSummary:
		return auth.ClusterAction, true
	case kmsg.AddPartitionsToTxn:
		return auth.ClusterAction, req.GetVersion() >= 4
	default:
		return 0, false
	}
}

// refuseOnCluster returns nil unless the client lacks such a right.
func (h *Handler) refuseOnCluster(from conn.Client, request kmsg.Request) kmsg.Response {
	operation, needed := h.clusterOperation(from, request)
	if !needed {
		return nil
	}
	err := h.check(from, operation, auth.Cluster())
	if err == nil {
		return nil
	}
	response, code := request.ResponseKind(), protocol.Code(err)
	switch resp := response.(type) {
	case *kmsg.DescribeACLsResponse:
		resp.ErrorCode, resp.ErrorMessage = code, protocol.Message(err)
	case *kmsg.DescribeClientQuotasResponse:
		resp.ErrorCode, resp.ErrorMessage = code, protocol.Message(err)
	case *kmsg.DescribeLogDirsResponse:
		resp.ErrorCode = code
	case *kmsg.ListConfigResourcesResponse:
		resp.ErrorCode = code
	case *kmsg.AddPartitionsToTxnResponse:
		resp.ErrorCode = code
	case *kmsg.DescribeUserSCRAMCredentialsResponse:
		return refuseDescribeCredentials(request.(*kmsg.DescribeUserSCRAMCredentialsRequest), err)
	case *kmsg.InitializeShareGroupStateResponse, *kmsg.ReadShareGroupStateResponse, *kmsg.WriteShareGroupStateResponse,
		*kmsg.DeleteShareGroupStateResponse, *kmsg.ReadShareGroupStateSummaryResponse:
		return refuseShareGroupState(request, err)
	case *kmsg.WriteTxnMarkersResponse:
		return refuseMarkers(request.(*kmsg.WriteTxnMarkersRequest), err)
	default:
		return controller.Refuse(request, err)
	}
	return response
}

// sift returns the items that check lets through, and hands it the others to answer for.
func sift[Item any](items []Item, check func(Item) error, refuse func(Item, error)) (allowed []Item) {
	for _, item := range items {
		if err := check(item); err != nil {
			refuse(item, err)
		} else {
			allowed = append(allowed, item)
		}
	}
	return allowed
}

// siftOnce is sift for a request that may name an item only once. The controller
// sees to that for those that are let through, and the others get the same answer.
func siftOnce[Item any, Key comparable](items []Item, key func(Item) Key, check func(Item) error, refuse func(Item, error)) []Item {
	mentions := map[Key]int{}
	for _, item := range items {
		mentions[key(item)]++
	}
	return sift(items, check, func(item Item, err error) {
		n := mentions[key(item)]
		if delete(mentions, key(item)); n > 1 {
			refuse(item, protocol.Errorf(kerr.InvalidRequest, "the request has this topic more than once; list it once"))
		} else if n == 1 {
			refuse(item, err)
		}
	})
}
