// Package api answers Kafka requests. Each handler adapts one API's versions
// to one domain call and maps its errors; the rules live in the packages it
// calls. A Handler is safe for concurrent use.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/quota"
	"github.com/ottla/ottla/broker/internal/replica"
	"github.com/ottla/ottla/broker/internal/share"
	"github.com/ottla/ottla/broker/internal/sharestate"
	"github.com/ottla/ottla/broker/internal/txn"
	"github.com/ottla/ottla/controller"
	"github.com/ottla/ottla/controller/metadata"
)

// A Handler serves every API of one broker.
type Handler struct {
	config     *config.Config
	controller *controller.Controller
	replicas   *replica.Set
	groups     *group.Coordinator
	authorizer *auth.Authorizer
	diagnoses  *diagnose.Board
	meters     *quota.Meters
	logger     *slog.Logger

	transactions *txn.Coordinator
	markers      *txn.Markers
	coordinators *txn.Brokers
	producerIDs  *txn.ProducerIDs

	shareStore *sharestate.Store
	shares     *share.Set

	sessions         fetchSessions
	creationFailures rate.Sometimes
}

// Transactions are the parts of a broker that serve them.
type Transactions struct {
	Coordinator  *txn.Coordinator
	Markers      *txn.Markers
	Coordinators *txn.Brokers // those of other brokers
	ProducerIDs  *txn.ProducerIDs
}

// NewHandler returns the handler of a registered broker.
func NewHandler(cfg *config.Config, ctrl *controller.Controller, replicas *replica.Set, groups *group.Coordinator,
	transactions Transactions, shareStore *sharestate.Store, shares *share.Set, authorizer *auth.Authorizer, diagnoses *diagnose.Board, logger *slog.Logger,
) *Handler {
	return &Handler{
		config: cfg, controller: ctrl, replicas: replicas, groups: groups, shareStore: shareStore, shares: shares, logger: logger,
		authorizer: authorizer, diagnoses: diagnoses, meters: quota.NewMeters(cfg.Limits.QuotaWindows, cfg.Limits.QuotaWindow),
		transactions: transactions.Coordinator, markers: transactions.Markers,
		coordinators: transactions.Coordinators, producerIDs: transactions.ProducerIDs,
		sessions:         fetchSessions{slots: cfg.FetchSessionSlots, byID: map[int32]*fetchSession{}},
		creationFailures: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// image returns the newest metadata that this broker has acted on.
func (h *Handler) image() *metadata.Image { return h.replicas.Image() }

// awaitImage makes a change that the controller has confirmed visible here.
func (h *Handler) awaitImage(ctx context.Context) {
	h.replicas.AwaitImage(ctx, h.controller.Image().Version)
}

// Handle is a conn.Handler.
func (h *Handler) Handle(ctx context.Context, from conn.Client, request kmsg.Request) conn.Reply {
	if !from.Trail.Working() {
		h.noteArrival(from, request)
	}
	if h.controller.Image().QuotaCount() > 0 && from.Principal != "" {
		return h.serveWithinQuotas(ctx, from, request)
	}
	return h.serve(ctx, from, request)
}

func (h *Handler) serve(ctx context.Context, from conn.Client, request kmsg.Request) conn.Reply {
	switch req := request.(type) {
	case *kmsg.ProduceRequest:
		return h.produce(ctx, from, req)
	case *kmsg.FetchRequest:
		return h.fetch(ctx, from, req)
	case *kmsg.ShareFetchRequest:
		return h.shareFetch(ctx, from, req)
	case *kmsg.ApiVersionsRequest:
		return conn.Reply{Response: h.apiVersions(from, req)} // may answer in another version
	}
	if err := checkRepeats(request); err != nil {
		return conn.Reply{Close: err}
	}
	resp := h.refuseOnCluster(from, request)
	if resp == nil {
		resp = h.answer(ctx, from, request)
	}
	if resp == nil {
		return conn.Reply{Close: fmt.Errorf("%s has no handler", kmsg.NameForKey(request.Key()))}
	}
	resp.SetVersion(request.GetVersion())
	return conn.Reply{Response: resp}
}

func (h *Handler) answer(ctx context.Context, from conn.Client, request kmsg.Request) (resp kmsg.Response) {
	switch req := request.(type) {
	case *kmsg.SASLHandshakeRequest, *kmsg.SASLAuthenticateRequest:
		resp = untimelyLogin(req)
	case *kmsg.DescribeACLsRequest:
		resp = h.describeACLs(req)
	case *kmsg.CreateACLsRequest:
		resp = h.createACLs(ctx, req)
	case *kmsg.DeleteACLsRequest:
		resp = h.deleteACLs(ctx, req)
	case *kmsg.DescribeUserSCRAMCredentialsRequest:
		resp = h.describeCredentials(req)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		resp = h.controller.AlterCredentials(ctx, req)
	case *kmsg.DescribeClientQuotasRequest:
		resp = h.describeClientQuotas(req)
	case *kmsg.AlterClientQuotasRequest:
		resp = h.controller.AlterQuotas(ctx, req)
	case *kmsg.MetadataRequest:
		resp = h.metadata(ctx, from, req)
	case *kmsg.DescribeClusterRequest:
		resp = h.describeCluster(from, req)
	case *kmsg.ListOffsetsRequest:
		resp = h.listOffsets(from, req)
	case *kmsg.OffsetForLeaderEpochRequest:
		resp = h.offsetForLeaderEpoch(from, req)
	case *kmsg.ShareAcknowledgeRequest:
		resp = h.shareAcknowledge(from, req)
	case *kmsg.DeleteRecordsRequest:
		resp = h.deleteRecords(ctx, from, req)
	case *kmsg.InitProducerIDRequest:
		resp = h.initProducerID(ctx, from, req)
	case *kmsg.AddPartitionsToTxnRequest:
		resp = h.addPartitionsToTxn(ctx, from, req)
	case *kmsg.AddOffsetsToTxnRequest:
		resp = h.addOffsetsToTxn(ctx, from, req)
	case *kmsg.EndTxnRequest:
		resp = h.endTxn(ctx, from, req)
	case *kmsg.WriteTxnMarkersRequest:
		resp = h.writeTxnMarkers(ctx, req)
	case *kmsg.DescribeTransactionsRequest:
		resp = h.describeTransactions(ctx, from, req)
	case *kmsg.ListTransactionsRequest:
		resp = h.listTransactions(ctx, from, req)
	case *kmsg.InitializeShareGroupStateRequest, *kmsg.ReadShareGroupStateRequest, *kmsg.WriteShareGroupStateRequest,
		*kmsg.DeleteShareGroupStateRequest, *kmsg.ReadShareGroupStateSummaryRequest:
		resp = h.shareGroupState(ctx, req)
	case *kmsg.CreateTopicsRequest:
		resp = h.createTopics(ctx, from, req)
	case *kmsg.DeleteTopicsRequest:
		resp = h.deleteTopics(ctx, from, req)
	case *kmsg.CreatePartitionsRequest:
		resp = h.createPartitions(ctx, from, req)
	case *kmsg.DescribeConfigsRequest:
		resp = h.describeConfigs(from, req)
	case *kmsg.AlterConfigsRequest:
		resp = h.alterConfigs(ctx, from, req)
	case *kmsg.IncrementalAlterConfigsRequest:
		resp = h.incrementalAlterConfigs(ctx, from, req)
	case *kmsg.ListConfigResourcesRequest:
		resp = h.listConfigResources(from, req)
	case *kmsg.UpdateFeaturesRequest:
		resp = h.updateFeatures(ctx, req)
	case *kmsg.FindCoordinatorRequest:
		resp = h.findCoordinator(ctx, from, req)
	case *kmsg.JoinGroupRequest:
		resp = h.joinGroup(ctx, from, req)
	case *kmsg.SyncGroupRequest:
		resp = h.syncGroup(ctx, from, req)
	case *kmsg.HeartbeatRequest:
		resp = h.heartbeat(ctx, from, req)
	case *kmsg.LeaveGroupRequest:
		resp = h.leaveGroup(ctx, from, req)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		resp = h.consumerGroupHeartbeat(ctx, from, req)
	case *kmsg.ConsumerGroupDescribeRequest:
		resp = h.consumerGroupDescribe(ctx, from, req)
	case *kmsg.ShareGroupHeartbeatRequest:
		resp = h.shareGroupHeartbeat(ctx, from, req)
	case *kmsg.ShareGroupDescribeRequest:
		resp = h.shareGroupDescribe(ctx, from, req)
	case *kmsg.DescribeShareGroupOffsetsRequest:
		resp = h.describeShareGroupOffsets(ctx, from, req)
	case *kmsg.AlterShareGroupOffsetsRequest:
		resp = h.alterShareGroupOffsets(ctx, from, req)
	case *kmsg.DeleteShareGroupOffsetsRequest:
		resp = h.deleteShareGroupOffsets(ctx, from, req)
	case *kmsg.OffsetCommitRequest:
		resp = h.offsetCommit(ctx, from, req)
	case *kmsg.TxnOffsetCommitRequest:
		resp = h.txnOffsetCommit(ctx, from, req)
	case *kmsg.OffsetFetchRequest:
		resp = h.offsetFetch(ctx, from, req)
	case *kmsg.OffsetDeleteRequest:
		resp = h.offsetDelete(ctx, from, req)
	case *kmsg.ListGroupsRequest:
		resp = h.listGroups(ctx, from, req)
	case *kmsg.DescribeGroupsRequest:
		resp = h.describeGroups(ctx, from, req)
	case *kmsg.DeleteGroupsRequest:
		resp = h.deleteGroups(ctx, from, req)
	case *kmsg.AlterPartitionAssignmentsRequest:
		resp = h.alterPartitionReassignments(ctx, req)
	case *kmsg.ListPartitionReassignmentsRequest:
		resp = h.listPartitionReassignments(ctx, req)
	case *kmsg.ElectLeadersRequest:
		resp = h.electLeaders(ctx, req)
	case *kmsg.UnregisterBrokerRequest:
		resp = h.unregisterBroker(ctx, req)
	case *kmsg.DescribeQuorumRequest:
		resp = h.describeQuorum(ctx, req)
	case *kmsg.DescribeProducersRequest:
		resp = h.describeProducers(from, req)
	case *kmsg.DescribeLogDirsRequest:
		resp = h.describeLogDirs(req)
	case *kmsg.DescribeTopicPartitionsRequest:
		resp = h.describeTopicPartitions(from, req)
	}
	return resp
}
