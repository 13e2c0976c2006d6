package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

const (
	shareGroup    = "sharers"
	deliveryLimit = 5
	recordLock    = time.Second
)

func sharedTopics() []string { return []string{topic, copiesTopic} }

// A sharer is a share consumer. It goes where its home partition's leader is, and
// fetches all that this broker leads and has been assigned to anybody, so that it has rivals.
type sharer struct {
	*client
	id   string
	home target
	// led has the leader epoch of each partition that the broker has just said it leads.
	led     map[target]int32
	session shareSession
}

// A shareSession ends with its connection, and the broker then releases what it holds.
type shareSession struct {
	epoch      int32
	partitions []target
	held       map[target][]acquired
}

// An acquired is a range of offsets under one lock.
type acquired struct {
	first int64
	// isRecord is false for each offset that is a gap, such as a transaction's marker.
	isRecord []bool
}

// share lets no lock lapse once the faults are over.
func (w *workload) share(home target) {
	s := sharer{client: w.leaderClient(home.topic, home.partition), id: protocol.NewUUID().String(), home: home}
	defer s.close()
	w.members.Go(func() { w.stayInShareGroup(s.id) })
	for s.takesPart() {
		switch {
		case !s.round():
			s.session = shareSession{}
			s.retreat()
		case w.finishing.Load() && len(s.session.held) > 0: // last deliveries come one at a time, so a backlog takes many rounds
			s.rest(w.pace / 4)
		default:
			s.rest(7 * w.pace)
		}
	}
}

// round reports whether the session goes on.
func (s *sharer) round() bool {
	if !s.askWhatIsLed() {
		return false
	}
	holds := len(s.session.held) > 0
	switch dice := rand.N(30); {
	case !holds || dice >= 12 || s.finishing.Load():
		return s.fetch(s.decide())
	case dice < 8:
		return s.acknowledge(s.decide(), false) && s.fetch(nil)
	case dice < 10:
		s.history.did("sharers: renewals")
		return s.acknowledge(s.renewals(), true)
	case dice < 11:
		s.history.did("sharers: locks held until they may lapse")
		quorum.Sleep(s.running, recordLock/2+rand.N(recordLock))
		return true
	}
	s.history.did("sharers: connections dropped")
	return false
}

// askWhatIsLed reports whether the broker still takes itself for the home partition's leader.
func (s *sharer) askWhatIsLed() bool {
	req := kmsg.NewPtrMetadataRequest()
	req.Version = 12
	for _, name := range sharedTopics() {
		t := kmsg.NewMetadataRequestTopic()
		t.Topic = &name
		req.Topics = append(req.Topics, t)
	}
	resp, ok := only[*kmsg.MetadataResponse](s.exchange(req))
	if !ok {
		return false
	}
	described := layoutOf(resp)
	s.led = map[target]int32{}
	for _, t := range partitionsOf(sharedTopics()) {
		if p := described[partitionName(t.topic, t.partition)]; p.leaderAddress == s.address && partitionSet(s.assigned.Load())&setOf(t.topic, t.partition) != 0 {
			s.led[t] = p.leaderEpoch
		}
	}
	_, ok = s.led[s.home]
	return ok && !slices.ContainsFunc(s.session.partitions, func(t target) bool { _, led := s.led[t]; return !led })
}

func (s *sharer) fetch(acks acknowledgements) bool {
	req, asked := s.fetchRequest(acks), s.history.now()
	resp, ok := only[*kmsg.ShareFetchResponse](s.exchange(req))
	if !ok {
		for _, from := range s.session.partitions {
			add(s.history, &s.history.lostFetches, lostFetch{from, asked})
		}
		s.settle(acks, nil)
		return false
	} else if !s.sessionGoesOn(req, resp.ErrorCode) {
		return false
	}
	codes := map[target]int16{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			from := target{s.topicName(t.TopicID), p.Partition}
			codes[from] = p.AcknowledgeErrorCode
			s.expectRetriable(req, s.id, p.ErrorCode)
			s.take(from, &p, asked)
		}
	}
	s.settle(acks, codes)
	return true
}

func (s *sharer) fetchRequest(acks acknowledgements) *kmsg.ShareFetchRequest {
	req := kmsg.NewPtrShareFetchRequest()
	req.Version, req.GroupID, req.MemberID, req.ShareSessionEpoch = 2, new(shareGroup), &s.id, s.session.epoch
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = 20, 1, 1<<20
	req.MaxRecords, req.BatchSize, req.ShareAcquireMode = 10+rand.Int32N(200), 10, int8(rand.N(2))
	s.session.partitions = nil
	for _, name := range sharedTopics() {
		t := kmsg.NewShareFetchRequestTopic()
		t.TopicID = s.topicIDs[name]
		for _, from := range partitionsOf([]string{name}) {
			if _, led := s.led[from]; !led {
				continue
			}
			p := kmsg.NewShareFetchRequestTopicPartition()
			p.Partition = from.partition
			for _, a := range acks[from] {
				p.AcknowledgementBatches = append(p.AcknowledgementBatches, kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch(a))
			}
			t.Partitions, s.session.partitions = append(t.Partitions, p), append(s.session.partitions, from)
		}
		if len(t.Partitions) > 0 {
			req.Topics = append(req.Topics, t)
		}
	}
	return req
}

func (s *sharer) sessionGoesOn(req kmsg.Request, code int16) bool {
	s.expectRetriable(req, s.id, code)
	s.session.epoch++
	return code == 0
}

// take notes the records that the response has acquired. Its batches may hold others too.
func (s *sharer) take(from target, p *kmsg.ShareFetchResponseTopicPartition, asked time.Duration) {
	values := map[int64]value{}
	err := eachBatch(p.Records, func(b batch.Batch) error {
		if b.IsControl() {
			return nil
		}
		return s.codecs.Walk(b, func(r batch.Record) (err error) {
			values[offsetOf(b, r)], err = parseValue(from.topic, string(r.Value))
			return err
		})
	})
	if err != nil {
		s.history.complain("a share fetch from %v gave what nobody wrote: %v", from, err)
	}
	for _, r := range p.AcquiredRecords {
		a := acquired{first: r.FirstOffset}
		for offset := r.FirstOffset; offset <= r.LastOffset; offset++ {
			v, isRecord := values[offset]
			if a.isRecord = append(a.isRecord, isRecord); isRecord {
				add(s.history, &s.history.deliveries, delivery{sharedRecord{from, offset}, v, s.id, r.DeliveryCount, s.led[from], asked})
			}
		}
		if s.session.held == nil {
			s.session.held = map[target][]acquired{}
		}
		s.session.held[from] = append(s.session.held[from], a)
	}
}

func parseValue(from, text string) (v value, err error) {
	if from == topic {
		_, err = fmt.Sscanf(text, valueFormat, &v.producer, &v.number)
	} else {
		_, err = fmt.Sscanf(text, copyFormat, new(int), new(int), &v.producer, &v.number)
	}
	return v, err
}
