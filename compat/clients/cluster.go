package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/session"
)

const cleanTimeout = 30 * time.Second

// A cluster is the checks' own view of the target, apart from the client under test.
type cluster struct {
	kafka   *kgo.Client
	admin   *kadm.Client
	brokers []int32
	// prefix starts the names of topic and group, and of all else that clean removes.
	prefix, topic, group string
}

func connect(ctx context.Context, bootstrap string) (*cluster, error) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.MetadataMinAge(pollInterval),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.GzipCompression()),
		kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	prefix := session.NewPrefix()
	c := &cluster{kafka: kafka, admin: kadm.NewClient(kafka), prefix: prefix, topic: prefix + "topic", group: prefix + "group"}
	metadata, err := c.admin.BrokerMetadata(ctx)
	if err != nil {
		kafka.Close()
		return nil, fmt.Errorf("cannot reach %s: %w", bootstrap, err)
	}
	c.brokers = metadata.Brokers.NodeIDs()
	return c, nil
}

func (c *cluster) replicas() int16 { return int16(min(3, len(c.brokers))) }

// createTopic returns once any broker can tell a client about the topic.
func (c *cluster) createTopic(ctx context.Context, partitions int32) error {
	if _, err := c.admin.CreateTopic(ctx, partitions, c.replicas(), nil, c.topic); err != nil {
		return fmt.Errorf("creating the check's topic: %w", err)
	}
	return c.awaitTopic(ctx, partitions)
}

// awaitTopic waits until every broker shows that many partitions, and their
// leaders serve them. With none, it waits until the topic is gone.
func (c *cluster) awaitTopic(ctx context.Context, partitions int32) error {
	return await(ctx, func() error {
		for _, broker := range c.brokers {
			topic, err := c.describe(ctx, broker)
			if err != nil {
				return err
			}
			if len(topic.Partitions) != int(partitions) {
				return fmt.Errorf("broker %d shows %d partitions, want %d", broker, len(topic.Partitions), partitions)
			}
		}
		if partitions == 0 {
			return nil
		}
		ends, err := c.admin.ListEndOffsets(ctx, c.topic)
		return errors.Join(err, ends.Error())
	})
}

// describe asks one broker about the topic, past franz-go's cache.
func (c *cluster) describe(ctx context.Context, broker int32) (topic kmsg.MetadataResponseTopic, err error) {
	asked, req := kmsg.NewMetadataRequestTopic(), kmsg.NewPtrMetadataRequest()
	asked.Topic = &c.topic
	req.Topics = append(req.Topics, asked)
	resp, err := req.RequestWith(ctx, c.kafka.Broker(int(broker)))
	if err != nil {
		return topic, err
	}
	if len(resp.Topics) != 1 {
		return topic, fmt.Errorf("metadata has %d topics, want 1", len(resp.Topics))
	}
	return resp.Topics[0], nil
}

// awaitCoordinator waits until a group can be served. A new Kafka cluster can
// take longer to load its coordinator than some libraries keep trying.
func (c *cluster) awaitCoordinator(ctx context.Context, group string) error {
	return await(ctx, func() error {
		if _, err := c.admin.FetchOffsets(ctx, group); !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		return nil
	})
}

func (c *cluster) members(ctx context.Context, group string) ([]kadm.DescribedGroupMember, error) {
	groups, err := c.admin.DescribeGroups(ctx, group)
	return groups[group].Members, errors.Join(err, groups.Error())
}

// clean removes the groups and topics under the prefix.
func (c *cluster) clean(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cleanTimeout)
	defer cancel()
	if err := await(ctx, func() error { return errors.Join(c.deleteGroups(ctx), c.deleteTopic(ctx)) }); err != nil {
		return &session.CleanUpError{Prefix: c.prefix, Err: err}
	}
	return nil
}

func (c *cluster) deleteTopic(ctx context.Context) error {
	if _, err := c.admin.DeleteTopic(ctx, c.topic); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	return nil
}

func (c *cluster) deleteGroups(ctx context.Context) error {
	listed, err := c.admin.ListGroups(ctx)
	for _, group := range slices.DeleteFunc(listed.Groups(), func(g string) bool { return !strings.HasPrefix(g, c.prefix) }) {
		evictErr := c.evict(ctx, group)
		_, deleteErr := c.admin.DeleteGroup(ctx, group)
		err = errors.Join(err, evictErr, deleteErr)
	}
	return err
}

// evict removes killed clients from a group, where they would otherwise stay
// until their sessions end, and stop its deletion.
func (c *cluster) evict(ctx context.Context, group string) error {
	members, err := c.members(ctx, group)
	if err != nil || len(members) == 0 {
		return err
	}
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group = group
	for _, member := range members {
		leaving := kmsg.NewLeaveGroupRequestMember()
		leaving.MemberID = member.MemberID
		req.Members = append(req.Members, leaving)
	}
	_, err = req.RequestWith(ctx, c.kafka)
	return err
}
