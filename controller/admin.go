package controller

import (
	"context"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// An adminCall holds a client's request, or the response to it. Between nodes
// either travels in Kafka's own encoding.
type adminCall struct {
	request  kmsg.Request
	response kmsg.Response
	wire     adminWire
}

type adminWire struct {
	Key, Version int16
	Body         []byte
}

func (a *adminCall) MarshalJSON() ([]byte, error) {
	if a.request != nil {
		return json.Marshal(adminWire{a.request.Key(), a.request.GetVersion(), a.request.AppendTo(nil)})
	}
	return json.Marshal(adminWire{Body: a.response.AppendTo(nil)})
}

func (a *adminCall) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &a.wire) }

// administer has the leader answer a client's request. When it returns, this
// node's image shows what was changed.
func administer[Req kmsg.Request, Resp kmsg.Response](ctx context.Context, c *Controller, req Req, timeoutMillis int32, refuse func(Req, error) Resp) Resp {
	ctx, cancel := withTimeout(ctx, timeoutMillis)
	defer cancel()
	a, err := c.askAndSee(ctx, call{Admin: &adminCall{request: req}})
	if err != nil {
		return refuse(req, err)
	}
	if a.Admin.response == nil {
		a.Admin.response = req.ResponseKind()
		if err := a.Admin.response.ReadFrom(a.Admin.wire.Body); err != nil {
			return refuse(req, err)
		}
	}
	return a.Admin.response.(Resp)
}

func (c *Controller) carryOutAdmin(ctx context.Context, a *adminCall) (*adminCall, error) {
	request := a.request
	if request == nil {
		if request = kmsg.RequestForKey(a.wire.Key); request == nil {
			return nil, kerr.InvalidRequest
		}
		request.SetVersion(a.wire.Version)
		if err := request.ReadFrom(a.wire.Body); err != nil {
			return nil, err
		}
	}
	resp, err := c.answerAdmin(ctx, request)
	if err != nil {
		return nil, err
	}
	resp.SetVersion(request.GetVersion())
	return &adminCall{response: resp}, nil
}

func (c *Controller) answerAdmin(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	switch req := request.(type) {
	case *kmsg.CreateTopicsRequest:
		return decide(ctx, c, req, c.rules.createTopics)
	case *kmsg.DeleteTopicsRequest:
		return decide(ctx, c, req, c.rules.deleteTopics)
	case *kmsg.CreatePartitionsRequest:
		return decide(ctx, c, req, c.rules.createPartitions)
	case *kmsg.AlterPartitionAssignmentsRequest:
		return decide(ctx, c, req, c.alterReassignments)
	case *kmsg.ListPartitionReassignmentsRequest:
		return decide(ctx, c, req, listReassignments)
	case *kmsg.ElectLeadersRequest:
		return decide(ctx, c, req, c.electLeaders)
	case *kmsg.UpdateFeaturesRequest:
		return decide(ctx, c, req, c.updateFeatures)
	case *kmsg.CreateACLsRequest:
		return decide(ctx, c, req, createACLs)
	case *kmsg.DeleteACLsRequest:
		return decide(ctx, c, req, deleteACLs)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return decide(ctx, c, req, alterCredentials)
	case *kmsg.AlterClientQuotasRequest:
		return decide(ctx, c, req, alterQuotas)
	case *kmsg.UnregisterBrokerRequest:
		return c.unregisterBroker(ctx, req)
	case *kmsg.DescribeQuorumRequest:
		return c.describeQuorum(req), nil
	}
	return nil, protocol.Errorf(kerr.InvalidRequest, "the controller does not answer %s", kmsg.NameForKey(request.Key()))
}

// Refuse returns the response that fails a whole request of the kinds that need a right on the cluster.
func Refuse(request kmsg.Request, err error) kmsg.Response {
	switch req := request.(type) {
	case *kmsg.AlterPartitionAssignmentsRequest:
		return refuseReassignments(req, err)
	case *kmsg.ListPartitionReassignmentsRequest:
		return refuseListReassignments(req, err)
	case *kmsg.ElectLeadersRequest:
		return refuseElections(req, err)
	case *kmsg.UpdateFeaturesRequest:
		return featuresResult(req, err)
	case *kmsg.CreateACLsRequest:
		return refuseCreateACLs(req, err)
	case *kmsg.DeleteACLsRequest:
		return refuseDeleteACLs(req, err)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return refuseCredentials(req, err)
	case *kmsg.AlterClientQuotasRequest:
		return refuseQuotas(req, err)
	case *kmsg.UnregisterBrokerRequest:
		return unregisterResult(req, err)
	case *kmsg.DescribeQuorumRequest:
		return refuseDescribeQuorum(req, err)
	}
	panic("the controller does not answer " + kmsg.NameForKey(request.Key()))
}

// IsMetadataTopic reports whether the name is the one that Kafka keeps for its own log.
func IsMetadataTopic(name string) bool { return name == metadataTopic }

// decide submits a decision about a client's request.
func decide[Req kmsg.Request, Resp kmsg.Response](ctx context.Context, c *Controller, req Req,
	decision func(*metadata.Image, Req) ([]metadata.Record, Resp),
) (kmsg.Response, error) {
	return submit(ctx, c, func(image *metadata.Image) ([]metadata.Record, kmsg.Response) {
		records, resp := decision(image, req)
		c.setMinISR(image, records)
		return records, resp
	})
}

// setMinISR completes the partitions that the records create.
func (c *Controller) setMinISR(image *metadata.Image, records []metadata.Record) {
	set := func(configs map[string]string, partitions []metadata.Partition) {
		replicas := len(partitions[0].Replicas)
		minISR := min(c.config.Policy(image, configs, replicas).MinISR, replicas)
		for i := range partitions {
			partitions[i].MinISR = minISR
		}
	}
	for _, record := range records {
		if topic := record.CreateTopic; topic != nil {
			set(topic.Configs, topic.Partitions)
		} else if added := record.AddPartitions; added != nil {
			set(image.TopicByID(added.Topic).Configs, added.Partitions)
		}
	}
}
