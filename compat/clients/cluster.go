package clients

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/compat/upkeep"
)

// A cluster is the checks' own view of the target, apart from the client under test.
type cluster struct {
	kafka   *kgo.Client
	admin   *kadm.Client
	brokers []int32
	// prefix starts the names of topic and group, and of all else that the check makes.
	prefix, topic, group string
}

func connect(ctx context.Context, bootstrap string) (*cluster, error) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.MetadataMinAge(upkeep.PollInterval),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.GzipCompression()),
		kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	prefix := session.NewPrefix()
	audit.Own(ctx, prefix)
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
	return upkeep.Await(ctx, func() error {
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
	return upkeep.Await(ctx, func() error {
		if _, err := c.admin.FetchOffsets(ctx, group); !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		return nil
	})
}

func (c *cluster) classicGroup(ctx context.Context) (kadm.DescribedGroup, error) {
	groups, err := c.admin.DescribeGroups(ctx, c.group)
	return groups[c.group], errors.Join(err, groups.Error())
}

func (c *cluster) consumerGroup(ctx context.Context) (kadm.DescribedConsumerGroup, error) {
	groups, err := c.admin.DescribeConsumerGroups(ctx, c.group)
	return groups[c.group], errors.Join(err, groups.Error())
}

// confirmType asks the broker, since a library may fall back to the classic protocol without a word.
func (c *cluster) confirmType(ctx context.Context, want Protocol) error {
	listed, err := c.admin.ListGroups(ctx)
	group, found := listed[c.group]
	if !found { // the loss of another broker does not matter
		return errors.Join(err, errors.New("the group is not listed"))
	}
	if !strings.EqualFold(group.GroupType, string(want)) {
		return fmt.Errorf("the group's type is %q, want %q", group.GroupType, want)
	}
	return nil
}
