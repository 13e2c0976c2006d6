package controls

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
)

const (
	moveTimeout = 10 * time.Second
	// newsTimeout is all that a move waits for brokers that may be cut off from the controller.
	newsTimeout = time.Second
)

// MoveLeader puts the new leader first among the replicas, so that it stays, and
// elects it. It returns once the brokers tell clients so.
func (c *Cluster) MoveLeader(ctx context.Context, move Move) (Move, error) {
	ctx, cancel := c.bounded(ctx, moveTimeout)
	defer cancel()
	if err := c.moving.take(ctx); err != nil {
		return move, err
	}
	defer c.moving.give()
	via, image, err := c.newest()
	if err != nil {
		return move, err
	}
	topic := image.Topic(move.Topic)
	if topic == nil {
		return move, refuse(http.StatusNotFound, "there is no topic %.300q", move.Topic)
	} else if !topic.HasPartition(move.Partition) {
		return move, refuse(http.StatusNotFound, "topic %q has no partition %d, only 0 to %d", move.Topic, move.Partition, len(topic.Partitions)-1)
	}
	partition := topic.Partitions[move.Partition]
	to, err := c.chooseLeader(partition, move.To)
	if move.To = &to; err != nil {
		return move, err
	}
	others := slices.DeleteFunc(slices.Clone(partition.Replicas), func(id int32) bool { return id == to })
	if err := c.reorder(ctx, via.id, move, append([]int32{to}, others...)); err != nil {
		return move, err
	}
	if err := c.elect(ctx, via.id, move); err != nil {
		return move, err
	}
	c.note("a leader is moved", "topic", move.Topic, "partition", move.Partition, "to", to)
	c.awaitNews(ctx)
	return move, nil
}

func (c *Cluster) chooseLeader(p metadata.Partition, wanted *int32) (int32, error) {
	isUp := func(id int32) bool {
		nodes, err := c.find([]int32{id})
		return err != nil || c.statusOf(nodes[0]) == Running
	}
	switch {
	case p.IsReassigning():
		return 0, refuse(http.StatusConflict, "the partition is being reassigned; wait for that to end")
	case wanted == nil:
		next := slices.Index(p.Replicas, p.Leader) + 1
		for _, id := range slices.Concat(p.Replicas[next:], p.Replicas[:next]) {
			if id != p.Leader && slices.Contains(p.ISR, id) && isUp(id) {
				return id, nil
			}
		}
		return 0, refuse(http.StatusConflict, "no other replica can lead: the partition has the replicas %v, of which %v are in sync", p.Replicas, p.ISR)
	case !slices.Contains(p.Replicas, *wanted):
		return 0, refuse(http.StatusConflict, "broker %d is no replica of the partition, which has %v", *wanted, p.Replicas)
	case !isUp(*wanted):
		return 0, refuse(http.StatusConflict, "broker %d is not running", *wanted)
	case !slices.Contains(p.ISR, *wanted):
		return 0, refuse(http.StatusConflict, "broker %d is not in sync, as %v are; let it catch up", *wanted, p.ISR)
	}
	return *wanted, nil
}

func (c *Cluster) reorder(ctx context.Context, via int32, move Move, replicas []int32) error {
	req, t, p := kmsg.NewPtrAlterPartitionAssignmentsRequest(), kmsg.NewAlterPartitionAssignmentsRequestTopic(), kmsg.NewAlterPartitionAssignmentsRequestTopicPartition()
	p.Partition, p.Replicas = move.Partition, replicas
	t.Topic, t.Partitions = move.Topic, append(t.Partitions, p)
	req.Topics = append(req.Topics, t)
	resp, err := ask[*kmsg.AlterPartitionAssignmentsResponse](ctx, c, via, req)
	if err != nil {
		return err
	} else if resp.ErrorCode != 0 {
		return controllerRefusal(resp.ErrorCode, resp.ErrorMessage)
	}
	return controllerRefusal(resp.Topics[0].Partitions[0].ErrorCode, resp.Topics[0].Partitions[0].ErrorMessage)
}

func (c *Cluster) elect(ctx context.Context, via int32, move Move) error {
	req, t := kmsg.NewPtrElectLeadersRequest(), kmsg.NewElectLeadersRequestTopic()
	t.Topic, t.Partitions = move.Topic, []int32{move.Partition}
	req.Topics = append(req.Topics, t)
	resp, err := ask[*kmsg.ElectLeadersResponse](ctx, c, via, req)
	if err != nil {
		return err
	} else if resp.ErrorCode != 0 {
		return controllerRefusal(resp.ErrorCode, nil)
	} else if p := resp.Topics[0].Partitions[0]; p.ErrorCode != kerr.ElectionNotNeeded.Code {
		return controllerRefusal(p.ErrorCode, p.ErrorMessage)
	}
	return nil
}

func controllerRefusal(code int16, message *string) error {
	if e := kerr.TypedErrorForCode(code); e != nil {
		return refuse(http.StatusConflict, "the controller has not moved the leader: %s: %s", errorName(e), *cmp.Or(message, &e.Description))
	}
	return nil
}

// awaitNews waits until every running broker has acted on what any has.
func (c *Cluster) awaitNews(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, newsTimeout)
	defer cancel()
	if _, newest, err := c.newest(); err == nil {
		_ = poll(ctx, func() error {
			for _, b := range c.Brokers() {
				if b.Image().Version < newest.Version {
					return errors.New("a broker is behind")
				}
			}
			return nil
		})
	}
}
