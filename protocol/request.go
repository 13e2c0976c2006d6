package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// LengthSize is the size of the length that precedes every frame.
	LengthSize = 4
	// PrefixSize covers a frame's length, key and version: enough to refuse it.
	PrefixSize = LengthSize + 4
	// minHeaderSize is key, version, correlation id and a null client id.
	minHeaderSize = 10
)

// A Request is one decoded frame. Byte slices in it alias the frame.
type Request struct {
	CorrelationID int32
	ClientID      []byte
	// Body is empty for an ApiVersions request of a version that is not served,
	// which is the one kind that still gets an answer (KIP-511).
	Body kmsg.Request
}

// FrameSize checks the length that starts a frame, and returns it.
func FrameSize(length []byte, maxBytes int) (int, error) {
	size := int(int32(binary.BigEndian.Uint32(length)))
	if size < minHeaderSize || size > maxBytes {
		return 0, fmt.Errorf("a request of %d bytes is outside %d to %d (socket.request.max.bytes): is this a Kafka client, without TLS?",
			size, minHeaderSize, maxBytes)
	}
	return size, nil
}

// PeerKey is no Kafka API's. A frame with it opens a connection between Ottla nodes.
const PeerKey = 0x7f4f

// Admit checks the key and version that start a frame of the given size.
func Admit(start []byte, size int) (API, error) {
	key, version := kmsg.Key(binary.BigEndian.Uint16(start)), int16(binary.BigEndian.Uint16(start[2:]))
	api, ok := Lookup(key)
	switch {
	case !ok:
		return API{}, fmt.Errorf("API %d (%s) is not served", key, key.Name())
	case !api.Serves(version) && key != kmsg.ApiVersions:
		return API{}, fmt.Errorf("%s v%d is not served, only v%d to v%d", key.Name(), version, api.Min, api.Max)
	case size > api.MaxFrameBytes:
		return API{}, fmt.Errorf("a %s request of %d bytes exceeds its limit of %d", key.Name(), size, api.MaxFrameBytes)
	}
	return api, nil
}

// Serves reports whether the version is in the API's range.
func (a API) Serves(version int16) bool { return a.Min <= version && version <= a.Max }

// ParseRequest decodes a frame, without its length, that Admit has accepted. Before
// it decodes a large one, it tells reserve how much memory that takes.
func ParseRequest(api API, frame []byte, reserve func(bytes int) error) (Request, error) {
	r := kbin.Reader{Src: frame}
	r.Int16()
	body := api.Key.Request()
	body.SetVersion(r.Int16())
	req := Request{CorrelationID: r.Int32(), Body: body}
	// The client id is never a compact string, even in a flexible header.
	if n := r.Int16(); n > 0 {
		req.ClientID = r.Span(int(n))
	}
	if r.Ok() && !api.Serves(body.GetVersion()) {
		return req, nil
	}
	if body.IsFlexible() {
		skipTags(&r)
	}
	if !r.Ok() {
		return Request{}, errors.New("the request header is cut short")
	}
	if err := decodeBody(body, r.Src, reserve); err != nil {
		return Request{}, fmt.Errorf("cannot take a %s v%d request: %w", api.Key.Name(), body.GetVersion(), err)
	}
	return req, nil
}

func decodeBody(body kmsg.Request, src []byte, reserve func(bytes int) error) error {
	if len(src) > unmeasuredBytes {
		memory, err := measure(layoutOf(kmsg.Key(body.Key()), body.GetVersion()), body.IsFlexible(), src)
		if err == nil {
			err = reserve(memory)
		}
		if err != nil {
			return err
		}
	}
	if body.ReadFrom(src) != nil { // kmsg has no other complaint
		return errCutShort
	}
	if fetch, ok := body.(*kmsg.FetchRequest); ok && hasLaterTag(fetch) {
		return errors.New("it has a tagged field of a later version")
	}
	applyDefaults(body)
	return checkACLCodes(body)
}

// checkACLCodes refuses a type, pattern, operation or permission of 0, as Kafka's parser does.
func checkACLCodes(body kmsg.Request) error {
	var filters []ACLFilter
	switch req := body.(type) {
	case *kmsg.DescribeACLsRequest:
		filters = append(filters, DescribedACLs(req))
	case *kmsg.DeleteACLsRequest:
		for _, f := range req.Filters {
			filters = append(filters, ACLFilter(f))
		}
	case *kmsg.CreateACLsRequest:
		for _, c := range req.Creations {
			filters = append(filters, ACLFilter{
				ResourceType: c.ResourceType, ResourcePatternType: c.ResourcePatternType, Operation: c.Operation, PermissionType: c.PermissionType,
			})
		}
	}
	for _, f := range filters {
		if f.ResourceType == 0 || f.ResourcePatternType == 0 || f.Operation == 0 || f.PermissionType == 0 {
			return errors.New("a resource type, pattern type, operation or permission is UNKNOWN")
		}
	}
	return nil
}

// hasLaterTag finds what kmsg reads at any flexible version, and Kafka refuses
// below the one that brought it.
func hasLaterTag(req *kmsg.FetchRequest) bool {
	unset := kmsg.NewFetchRequestTopicPartition()
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if req.Version < 17 && p.ReplicaDirectoryID != unset.ReplicaDirectoryID || req.Version < 18 && p.HighWatermark != unset.HighWatermark {
				return true
			}
		}
	}
	return req.Version < 15 && (req.ReplicaState.ID != -1 || req.ReplicaState.Epoch != -1)
}

// applyDefaults gives fields that a version lacks the meaning that they have in
// Kafka, so that handlers need not look at the version.
func applyDefaults(body kmsg.Request) {
	switch req := body.(type) {
	case *kmsg.MetadataRequest:
		if req.Version < 4 {
			req.AllowAutoTopicCreation = true
		}
		if req.Version == 0 && len(req.Topics) == 0 {
			req.Topics = nil
		}
	case *kmsg.FetchRequest:
		if req.Version >= 15 {
			req.ReplicaID = req.ReplicaState.ID
		}
	}
}
