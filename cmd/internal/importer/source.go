package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/ottla/ottla/protocol"
)

const (
	fetchBytes = 1 << 20
	// maxResponseBytes is the most that the client allows. A fetch is this large only if one batch is.
	maxResponseBytes = 1 << 30
	// lastFetchByName is the last version of Fetch that needs no topic id, which an upgraded cluster may lack.
	lastFetchByName = 12
	// A leader that moves or is away is waited for so many times.
	fetchAttempts, fetchPause = 120, 250 * time.Millisecond
)

// A source is the cluster that is copied.
type source struct {
	*kgo.Client
	admin *kadm.Client
}

func dial(options []kgo.Opt) (*source, error) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), lastFetchByName)
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.MaxVersions(versions), kgo.BrokerMaxReadBytes(maxResponseBytes), kgo.MetadataMinAge(10 * time.Millisecond),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	return &source{client, kadm.NewClient(client)}, nil
}

// metadata describes those topics, or with none all. It is never cached, and creates nothing.
func (s *source) metadata(ctx context.Context, topics ...string) (*kmsg.MetadataResponse, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = false
	for _, name := range topics {
		topic := kmsg.NewMetadataRequestTopic()
		topic.Topic = &name
		req.Topics = append(req.Topics, topic)
	}
	return req.RequestWith(ctx, s)
}

// fetch returns the bytes from the batch that holds offset on, of which the last
// batch may be cut short. They are none only if the log has none.
func (s *source) fetch(ctx context.Context, p *partition, offset protocol.Offset) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		records, err := s.fetchOnce(ctx, p, offset)
		if code, ok := errors.AsType[*kerr.Error](err); err == nil || ok && !code.Retriable || attempt == fetchAttempts {
			return records, err
		}
		if errors.Is(err, errThrottled) { // the client waits as it was told to
			attempt = 0
			continue
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(fetchPause):
		}
		if resp, err := s.metadata(ctx, p.topic.name); err == nil && len(resp.Topics) == 1 {
			for _, described := range resp.Topics[0].Partitions {
				if described.Partition == p.id.Index && described.Leader >= 0 {
					p.leader = described.Leader
				}
			}
		}
	}
}

var errThrottled = errors.New("a quota holds the fetch back")

func (s *source) fetchOnce(ctx context.Context, p *partition, offset protocol.Offset) ([]byte, error) {
	req, topic, wanted := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.id.Index, int64(offset), fetchBytes
	topic.Topic, topic.Partitions = p.topic.name, append(topic.Partitions, wanted)
	req.ReplicaID, req.MaxBytes, req.Topics = -1, fetchBytes, append(req.Topics, topic)
	resp, err := req.RequestWith(ctx, s.Broker(int(p.leader)))
	switch {
	case err != nil:
		return nil, fmt.Errorf("fetching from broker %d: %w", p.leader, err)
	case resp.ErrorCode != 0:
		return nil, kerr.ErrorForCode(resp.ErrorCode)
	case len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1:
		if resp.ThrottleMillis > 0 {
			return nil, errThrottled
		}
		return nil, errors.New("the source's answer to a fetch leaves the partition out")
	}
	switch answer := &resp.Topics[0].Partitions[0]; {
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code:
		return nil, fmt.Errorf("the source has removed offset %d meanwhile; run this again: %w", offset, kerr.OffsetOutOfRange)
	case answer.ErrorCode != 0:
		return nil, kerr.ErrorForCode(answer.ErrorCode)
	case len(answer.RecordBatches) > 0:
		return answer.RecordBatches, nil
	case resp.ThrottleMillis > 0:
		return nil, errThrottled
	case protocol.Offset(answer.HighWatermark) < p.end: // a new leader's lags
		return nil, fmt.Errorf("the source's log now ends at offset %d, and ended at %d", answer.HighWatermark, p.end)
	}
	return nil, nil
}
