package scenarios

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/generate"
	"github.com/ottla/ottla/testing/wire"
)

func connectionScenarios() []Scenario {
	return []Scenario{
		logScenario("connection/replies-and-effects-keep-request-order", pipelinedRequests),
		logScenario("connection/unserved-versions-close-it", func(s logScript) {
			for key, versions := range [][]int16{kmsg.Produce: {0, 2, 14}, kmsg.Fetch: {0, 3, 19}, kmsg.ListOffsets: {0, 12}, kmsg.Metadata: {-1, 14}} {
				for _, version := range versions {
					req := kmsg.RequestForKey(int16(key))
					req.SetVersion(version)
					s.Do(req)
				}
			}
			req := kmsg.NewPtrOffsetForLeaderEpochRequest()
			req.Version = 1
			s.Do(req)
		}),
		logScenario("connection/bad-frames-close-it", func(s logScript) {
			s.sendFrame("a negative size", "\xff\xff\xff\xff")
			s.sendFrame("a size over 100 MiB", "\x06\x40\x00\x01")
			s.sendFrame("an empty frame", framed(""))
			s.sendFrame("half a header", framed(deleteRecordsHeader[:5]))
			s.sendFrame("an unknown key", framed("\x03\xe7"+deleteRecordsHeader[2:]+"\xff\xff"))
			s.sendFrame("no body", framed(deleteRecordsHeader+"\xff\xff"))
			s.sendFrame("a client id longer than the frame", framed(deleteRecordsHeader+"\x01\x00"+noTopicsBody))
			s.sendFrame("more topics than bytes", framed(deleteRecordsHeader+"\xff\xff\x7f\xff\xff\xff\x00\x00\x00\x00"))
		}),
		logScenario("connection/odd-frames-are-answered", func(s logScript) {
			s.sendFrame("a null client id", framed(deleteRecordsHeader+"\xff\xff"+noTopicsBody))
			s.sendFrame("an empty client id", framed(deleteRecordsHeader+"\x00\x00"+noTopicsBody))
			s.sendFrame("bytes after the body", framed(deleteRecordsHeader+"\xff\xff"+noTopicsBody+"more"))
			req := kmsg.NewPtrDeleteRecordsRequest()
			req.Version = 2
			req.UnknownTags.Set(77, []byte("a field of the future"))
			s.Do(req)
		}),
	}
}

// A DeleteRecords v0 request of no topics, before and after its client id.
const (
	deleteRecordsHeader = "\x00\x15\x00\x00\x00\x00\x00\x15"
	noTopicsBody        = "\x00\x00\x00\x00\x00\x00\x00\x00"
)

func framed(request string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(request)))) + request
}

func (s logScript) sendFrame(what, frame string) {
	conn := s.Connect()
	s.Note("%s", what)
	s.Check(conn.SendFrame([]byte(frame)))
	s.Receive(conn, kmsg.NewPtrDeleteRecordsRequest())
}

// A request that waits holds up those behind it, and each sees what the earlier ones did.
func pipelinedRequests(s logScript) {
	topic, conn := s.CreateTopic("t", 1), s.Connect()
	requests := []kmsg.Request{
		generate.Fetch{Version: 12, MinBytes: 1, MaxWaitMs: 50, Reads: logReads{{Topic: "t"}}}.Request(s.State),
		wire.Produce(topic, 0, -1, recordsAt(1).Bytes()),
		wire.Produce(topic, 1, 1, recordsAt(2).Bytes()),
		wire.Produce(topic, 0, 1, recordsAt(3).Bytes()),
		wire.Produce(topic, 0, -1, recordsAt(4).Bytes()),
		wire.Fetch(topic, 0, 0, 1000),
	}
	var frames []byte
	for _, req := range requests {
		frames = slices.Concat(frames, conn.Frame(nil, req))
	}
	s.Check(conn.SendFrame(frames))
	for _, req := range requests {
		s.Receive(conn, req)
	}
}
