package console

import (
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/interbroker"
	"github.com/ottla/ottla/broker/internal/observe"
	"github.com/ottla/ottla/protocol/batch"
)

// A draft is a record as the form has it. What is nil is null, or left to the partitioner.
type draft struct {
	Topic     string  `json:"topic"`
	Partition *int32  `json:"partition"`
	Key       *string `json:"key"`
	Value     *string `json:"value"`
	// Hex applies to the value.
	Hex     bool        `json:"hex"`
	Headers [][2]string `json:"headers"`
}

func (d *draft) record() (r batch.Record, err error) {
	r.Timestamp = time.Now().UnixMilli()
	if d.Key != nil {
		r.Key = []byte(*d.Key)
	}
	if d.Value != nil && d.Hex {
		if r.Value, err = hex.DecodeString(strings.Join(strings.Fields(*d.Value), "")); err != nil {
			return r, refuse(http.StatusBadRequest, "The value must be pairs of hexadecimal digits, such as 00 ff 1a.")
		}
	} else if d.Value != nil {
		r.Value = []byte(*d.Value)
	}
	var headers []batch.Header
	for _, h := range d.Headers {
		headers = append(headers, batch.Header{Key: []byte(h[0]), Value: []byte(h[1])})
	}
	r.SetHeaders(headers)
	return r, nil
}

// partitionAmong places a key where Java's producer would.
func (d *draft) partitionAmong(count int) int32 {
	switch {
	case d.Partition != nil:
		return *d.Partition
	case d.Key == nil:
		return rand.Int32N(int32(count))
	}
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic(d.Topic).Partition(&kgo.Record{Key: []byte(*d.Key)}, count))
}

func (v *view) send(r *http.Request) (any, error) {
	var d draft
	if err := readJSON(r, &d); err != nil {
		return nil, err
	}
	topic, err := v.findTopic(d.Topic, auth.Write)
	if err != nil {
		return nil, err
	}
	record, err := d.record()
	if err != nil {
		return nil, err
	}
	to := partition{topic.Name, d.partitionAmong(len(topic.Partitions))}
	if !topic.HasPartition(to.index) {
		return nil, refuse(http.StatusBadRequest, "The topic has partitions 0 to %d.", len(topic.Partitions)-1)
	}
	b := batch.Build(record)
	offset, err := v.produce(to, b)
	if n := v.local(v.leaderOf(to)); n != nil && err == nil { // any other has counted what came on its connection
		n.Observer.Count(observe.Produced, topic.ID, observe.Volume{Bytes: int64(len(b)), Records: 1})
	}
	return map[string]any{"partition": to.index, "offset": exact(offset)}, err
}

func (v *view) produce(to partition, b batch.Batch) (offset int64, err error) {
	req, t, p := kmsg.NewPtrProduceRequest(), kmsg.NewProduceRequestTopic(), kmsg.NewProduceRequestTopicPartition()
	p.Partition, p.Records = to.index, b
	t.Topic, t.Partitions = to.topic, append(t.Partitions, p)
	req.Version, req.Acks, req.Topics = 11, -1, append(req.Topics, t)
	req.TimeoutMillis = int32((interbroker.CallTimeout - time.Second).Milliseconds())
	once := interbroker.NewClient(clientID, v.server.connect) // with no idle connection, it repeats nothing
	defer once.Close()
	resp, err := askBy[*kmsg.ProduceResponse](v, once, v.leaderOf(to), req)
	if err != nil {
		return 0, refuse(http.StatusServiceUnavailable, "Partition %d did not acknowledge the record: %v.", to.index, err)
	}
	result := resp.Topics[0].Partitions[0]
	if failure := kerr.TypedErrorForCode(result.ErrorCode); failure != nil {
		detail := failure.Description
		if result.ErrorMessage != nil {
			detail = *result.ErrorMessage
		}
		return 0, refuse(http.StatusUnprocessableEntity, "The broker answered %s: %s", failure.Message, detail)
	}
	return result.BaseOffset, nil
}
