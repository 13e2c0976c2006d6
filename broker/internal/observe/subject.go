package observe

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A SubjectKind is the type of thing that a request is about.
type SubjectKind string

// The kinds of subject.
const (
	NoSubject       SubjectKind = ""
	Topic           SubjectKind = "topic"
	Group           SubjectKind = "group"
	TransactionalID SubjectKind = "transactional id"
)

// A Subject is the first topic, group or transactional id that a request names.
// A topic whose id is unknown has that for its name.
type Subject struct {
	Kind SubjectKind
	Name string
}

// A Mention is a subject as a message gives it, which for a topic may be by id alone.
type Mention struct {
	Subject
	TopicID protocol.UUID
}

func mentionOfTopic(name string, id protocol.UUID) Mention { return Mention{Subject{Topic, name}, id} }

// Resolve returns the subject with its name, as bounded text.
func (m Mention) Resolve(image *metadata.Image) Subject {
	return m.resolve(func() *metadata.Image { return image })
}

func (m Mention) resolve(image func() *metadata.Image) Subject {
	if m.Name != "" || m.TopicID == (protocol.UUID{}) {
		return Subject{m.Kind, Text(m.Name)}
	}
	if known := image(); known != nil {
		if topic := known.TopicByID(m.TopicID); topic != nil {
			return Subject{Topic, topic.Name}
		}
	}
	return Subject{Topic, m.TopicID.String()}
}

func mentionedBy(request kmsg.Request) Mention {
	switch req := request.(type) {
	case *kmsg.ProduceRequest:
		if len(req.Topics) > 0 {
			return mentionOfTopic(req.Topics[0].Topic, req.Topics[0].TopicID)
		}
	case *kmsg.FetchRequest:
		if len(req.Topics) > 0 {
			return mentionOfTopic(req.Topics[0].Topic, req.Topics[0].TopicID)
		}
	default:
		v := reflect.ValueOf(request).Elem()
		return shapeOf(v.Type()).firstMention(v)
	}
	return Mention{}
}

// An Error is an error code in a response.
type Error struct {
	Code int16
	// About is the innermost subject around the code, if the response names one.
	About Mention
}

// FirstError returns the first error anywhere in a response, which may be nil. Its code is 0 if there is none.
func FirstError(response kmsg.Response) Error {
	switch resp := response.(type) {
	case nil:
	case *kmsg.ProduceResponse:
		for i := range resp.Topics {
			t := &resp.Topics[i]
			for j := range t.Partitions {
				if code := t.Partitions[j].ErrorCode; code != 0 {
					return Error{code, mentionOfTopic(t.Topic, t.TopicID)}
				}
			}
		}
	default:
		v := reflect.ValueOf(response).Elem()
		return shapeOf(v.Type()).firstError(v)
	}
	return Error{}
}
