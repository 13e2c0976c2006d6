package session

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// names stands in for the ids that a broker draws at random. Each gets a name by
// its first appearance, so a transcript still shows which are the same.
type names struct {
	cluster  string
	topicIDs map[string][16]byte
	known    map[any]string
	counts   map[string]int
}

func newNames(cluster string) names {
	return names{cluster, map[string][16]byte{}, map[any]string{}, map[string]int{}}
}

func (n *names) of(kind string, id any) string {
	if n.known[id] == "" {
		n.counts[kind]++
		n.known[id] = fmt.Sprintf("<%s %d>", kind, n.counts[kind])
	}
	return n.known[id]
}

// learn names a topic's id after the topic, since responses list topics in any order.
func (s *Session) learn(req kmsg.Request, response kmsg.Response) {
	note := func(topic string, id [16]byte) {
		if short, ours := strings.CutPrefix(topic, s.prefix); ours && id != [16]byte{} {
			s.names.topicIDs[topic] = id
			s.names.of("id of "+short, id)
		}
	}
	s.learnGroups(req, response)
	switch resp := response.(type) {
	case *kmsg.MetadataResponse:
		for _, t := range resp.Topics {
			if t.Topic != nil {
				note(*t.Topic, t.TopicID)
			}
		}
	case *kmsg.CreateTopicsResponse:
		for _, t := range resp.Topics {
			note(t.Topic, t.TopicID)
		}
	case *kmsg.FetchResponse:
		if resp.SessionID != 0 {
			s.fetchSessions[resp.SessionID] = true
		}
	case *kmsg.JoinGroupResponse:
		s.normalise(resp.MemberID)
		if group := req.(*kmsg.JoinGroupRequest).Group; resp.ErrorCode == kerr.MemberIDRequired.Code {
			s.offeredIDs[group] = append(s.offeredIDs[group], resp.MemberID)
		}
	}
}

// memberSuffix is the random part of a member id.
var memberSuffix = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (s *Session) normalise(text string) string {
	for _, id := range s.drawnIDs {
		if strings.Contains(text, id) {
			text = strings.ReplaceAll(text, id, s.names.of("member", id))
		}
	}
	text = strings.NewReplacer(s.prefix, "~", s.names.cluster, "<cluster>").Replace(text)
	return memberSuffix.ReplaceAllStringFunc(text, func(id string) string { return s.names.of("member", id) })
}
