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
	"github.com/ottla/ottla/broker/internal/conn"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/broker/internal/replica"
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
	logger     *slog.Logger

	transactions *txn.Coordinator
	markers      *txn.Markers
	coordinators *txn.Brokers
	producerIDs  *txn.ProducerIDs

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
	transactions Transactions, logger *slog.Logger,
) *Handler {
	return &Handler{
		config: cfg, controller: ctrl, replicas: replicas, groups: groups, logger: logger,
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
	var resp kmsg.Response
	switch req := request.(type) {
	case *kmsg.ProduceRequest:
		return h.produce(ctx, from, req)
	case *kmsg.FetchRequest:
		return h.fetch(ctx, from, req)
	case *kmsg.ApiVersionsRequest:
		return conn.Reply{Response: h.apiVersions(req)} // may answer in another version
	case *kmsg.MetadataRequest:
		resp = h.metadata(ctx, from, req)
	case *kmsg.DescribeClusterRequest:
		resp = h.describeCluster(from, req)
	case *kmsg.ListOffsetsRequest:
		resp = h.listOffsets(req)
	case *kmsg.OffsetForLeaderEpochRequest:
		resp = h.offsetForLeaderEpoch(req)
	case *kmsg.DeleteRecordsRequest:
		resp = h.deleteRecords(ctx, req)
	case *kmsg.InitProducerIDRequest:
		resp = h.initProducerID(ctx, req)
	case *kmsg.AddPartitionsToTxnRequest:
		resp = h.addPartitionsToTxn(ctx, req)
	case *kmsg.AddOffsetsToTxnRequest:
		resp = h.addOffsetsToTxn(ctx, req)
	case *kmsg.EndTxnRequest:
		resp = h.endTxn(ctx, req)
	case *kmsg.WriteTxnMarkersRequest:
		resp = h.writeTxnMarkers(ctx, req)
	case *kmsg.DescribeTransactionsRequest:
		resp = h.describeTransactions(ctx, req)
	case *kmsg.ListTransactionsRequest:
		resp = h.listTransactions(ctx, req)
	case *kmsg.CreateTopicsRequest:
		resp = h.createTopics(ctx, req)
	case *kmsg.DeleteTopicsRequest:
		resp = h.deleteTopics(ctx, req)
	case *kmsg.CreatePartitionsRequest:
		resp = h.createPartitions(ctx, req)
	case *kmsg.DescribeConfigsRequest:
		resp = h.describeConfigs(req)
	case *kmsg.AlterConfigsRequest:
		resp = h.alterConfigs(ctx, req)
	case *kmsg.IncrementalAlterConfigsRequest:
		resp = h.incrementalAlterConfigs(ctx, req)
	case *kmsg.ListConfigResourcesRequest:
		resp = h.listConfigResources(from, req)
	case *kmsg.UpdateFeaturesRequest:
		resp = h.updateFeatures(ctx, req)
	case *kmsg.FindCoordinatorRequest:
		resp = h.findCoordinator(ctx, from, req)
	case *kmsg.JoinGroupRequest:
		resp = h.joinGroup(ctx, from, req)
	case *kmsg.SyncGroupRequest:
		resp = h.syncGroup(ctx, req)
	case *kmsg.HeartbeatRequest:
		resp = h.heartbeat(ctx, req)
	case *kmsg.LeaveGroupRequest:
		resp = h.leaveGroup(ctx, req)
	case *kmsg.OffsetCommitRequest:
		resp = h.offsetCommit(ctx, req)
	case *kmsg.TxnOffsetCommitRequest:
		resp = h.txnOffsetCommit(ctx, req)
	case *kmsg.OffsetFetchRequest:
		resp = h.offsetFetch(ctx, req)
	case *kmsg.OffsetDeleteRequest:
		resp = h.offsetDelete(ctx, req)
	case *kmsg.ListGroupsRequest:
		resp = h.listGroups(ctx, req)
	case *kmsg.DescribeGroupsRequest:
		resp = h.describeGroups(ctx, req)
	case *kmsg.DeleteGroupsRequest:
		resp = h.deleteGroups(ctx, req)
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
		resp = h.describeProducers(req)
	case *kmsg.DescribeLogDirsRequest:
		resp = h.describeLogDirs(req)
	case *kmsg.DescribeTopicPartitionsRequest:
		resp = h.describeTopicPartitions(from, req)
	default:
		return conn.Reply{Close: fmt.Errorf("%s has no handler", kmsg.NameForKey(request.Key()))}
	}
	resp.SetVersion(request.GetVersion())
	return conn.Reply{Response: resp}
}
