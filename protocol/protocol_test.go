package protocol_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/testing/wire"
)

func frameOf(req kmsg.Request, version int16) []byte {
	req.SetVersion(version)
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("me")).AppendRequest(nil, req, 77)
}

// parse takes a frame through the same checks as a connection does.
func parse(frame []byte) (protocol.Request, error) {
	size, err := protocol.FrameSize(frame, len(frame)-protocol.LengthSize)
	if err != nil {
		return protocol.Request{}, err
	}
	frame = frame[protocol.LengthSize:][:size]
	api, err := protocol.Admit(frame, size)
	if err != nil {
		return protocol.Request{}, err
	}
	return protocol.ParseRequest(api, frame, func(int) error { return nil })
}

func produceWith(topic string, partitions int) *kmsg.ProduceRequest {
	req, t := kmsg.NewPtrProduceRequest(), kmsg.NewProduceRequestTopic()
	t.Topic, t.Partitions = topic, make([]kmsg.ProduceRequestTopicPartition, partitions)
	t.Partitions[0].Records = []byte("records")
	req.Topics = append(req.Topics, t)
	return req
}

func TestEveryServedVersionParsesAndNoOther(t *testing.T) {
	for api := range protocol.APIs() {
		if api.Max > api.Key.Request().MaxVersion() {
			t.Errorf("kmsg lacks %s v%d", api.Key.Name(), api.Max)
		}
		for version := api.Min - 1; version <= api.Max+1; version++ {
			req, err := parse(frameOf(wire.Filled(api.Key, version, 2), version))
			if want := api.Serves(version) || api.Key == kmsg.ApiVersions; (err == nil) != want {
				t.Errorf("%s v%d: %v", api.Key.Name(), version, err)
			} else if want && (req.CorrelationID != 77 || string(req.ClientID) != "me" || req.Body.GetVersion() != version) {
				t.Errorf("%s v%d parsed as %+v", api.Key.Name(), version, req)
			}
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	long := strings.Repeat("x", math.MaxInt16)
	lengthened := func(frame []byte) []byte { // kmsg will not encode the 32,768th byte
		frame = bytes.Replace(frame, []byte("\x80\x80\x02x"), []byte("\x81\x80\x02xx"), 1)
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		return frame
	}
	join := kmsg.NewPtrJoinGroupRequest()
	join.Protocols = append(join.Protocols, kmsg.NewJoinGroupRequestProtocol())
	join.Protocols[0].Name = long
	big := kmsg.NewPtrListGroupsRequest()
	big.StatesFilter = make([]string, 300_000)
	tagged := kmsg.NewPtrFetchRequest()
	tagged.ReplicaState.ID = 1
	for key := range uint32(500_000) {
		tagged.ReplicaState.UnknownTags.Set(key, nil)
	}
	short := frameOf(produceWith("t", 1), 3)
	short = short[:len(short)-1]
	binary.BigEndian.PutUint32(short, uint32(len(short)-4))
	for _, test := range []struct {
		frame []byte
		want  string
	}{
		{[]byte("GET / HTTP/1.1\r\n"), "is this a Kafka client"},
		{[]byte("\xff\xff\xff\xff........"), "-1 bytes"},
		{frameOf(kmsg.NewPtrLeaderAndISRRequest(), 0), "API 4 (LeaderAndISR) is not served"},
		{lengthened(frameOf(join, 9)), "longer than 32767"},
		{lengthened(frameOf(produceWith(long, 1), 9)), "longer than 32767"},
		{frameOf(produceWith("t", 100_001), 9), "more than 100000"},
		{frameOf(big, 4), "exceeds its limit"},
		{short, "cut short"},
		{frameOf(tagged, 15), "more than 100000"},
		{frameOf(produceWith(long, 2000), 9), "counted once for each element"},
		{frameOf(kmsg.NewPtrDescribeACLsRequest(), 1), "UNKNOWN"},
	} {
		if _, err := parse(test.frame); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestOldMetadataRequestsMeanWhatKafkaTakesThemFor(t *testing.T) {
	for version, wantAll := range []bool{true, false} {
		body := kmsg.NewPtrMetadataRequest()
		body.Topics = []kmsg.MetadataRequestTopic{}
		req, err := parse(frameOf(body, int16(version)))
		if err != nil {
			t.Fatal(err)
		}
		if got := req.Body.(*kmsg.MetadataRequest); (got.Topics == nil) != wantAll || !got.AllowAutoTopicCreation {
			t.Errorf("v%d parsed as %+v", version, got)
		}
	}
}

func randomFetchResponse(random *rand.Rand, version int16) *kmsg.FetchResponse {
	resp := kmsg.NewPtrFetchResponse()
	resp.Version = version
	for range random.IntN(4) {
		topic := kmsg.NewFetchResponseTopic()
		topic.Topic, topic.TopicID = "\x00\x01"[:random.IntN(3)], protocol.UUID{byte(random.IntN(3))}
		for range random.IntN(4) {
			p := kmsg.NewFetchResponseTopicPartition()
			p.HighWatermark, p.DivergingEpoch.Epoch = random.Int64N(3), random.Int32N(2)-1
			p.RecordBatches = bytes.Repeat([]byte{byte(random.IntN(3))}, []int{0, 1, 126, 127, 20_000}[random.IntN(5)])
			topic.Partitions = append(topic.Partitions, p)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func TestFillingHolesGivesKmsgsOwnEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fetch, _ := protocol.Lookup(kmsg.Fetch)
	for range 2000 {
		resp := randomFetchResponse(random, fetch.Min+int16(random.IntN(int(fetch.Max-fetch.Min+1))))
		want, _ := protocol.AppendResponse([]byte("earlier"), 5, resp, nil)
		var holes []protocol.Hole
		var fillings [][]byte
		for _, topic := range resp.Topics {
			for i, p := range topic.Partitions {
				if random.IntN(4) > 0 {
					holes = append(holes, protocol.Hole{Field: &topic.Partitions[i].RecordBatches, Size: len(p.RecordBatches)})
					fillings = append(fillings, p.RecordBatches)
				}
			}
		}
		frame, err := protocol.AppendResponse([]byte("earlier"), 5, resp, holes)
		var got []byte
		from := 0
		for i, hole := range holes {
			got, from = append(append(got, frame[from:hole.At]...), fillings[i]...), hole.At
		}
		if got = append(got, frame[from:]...); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("v%d with %d holes differs: %v", resp.Version, len(holes), err)
		}
	}
}

func TestUnencodableResponseIsAnError(t *testing.T) {
	resp := kmsg.NewPtrFindCoordinatorResponse()
	resp.Host = strings.Repeat("x", math.MaxInt16+1)
	if frame, err := protocol.AppendResponse(nil, 1, resp, nil); err == nil {
		t.Errorf("encoded %d bytes", len(frame))
	}
}

func FuzzFrame(f *testing.F) {
	for api := range protocol.APIs() {
		f.Add(frameOf(api.Key.Request(), api.Min))
		f.Add(frameOf(api.Key.Request(), api.Max))
	}
	f.Add(frameOf(produceWith("t", 3), 12))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if len(frame) < protocol.LengthSize {
			return
		}
		req, err := parse(frame)
		if err != nil {
			return
		}
		// Whatever is accepted can be said again, and is accepted again.
		if _, err := parse(frameOf(req.Body, req.Body.GetVersion())); err != nil {
			t.Fatalf("%+v: %v", req.Body, err)
		}
	})
}
