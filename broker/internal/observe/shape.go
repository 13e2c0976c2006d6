package observe

import (
	"reflect"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A shape says where one of kmsg's structs has error codes and subjects. It is
// found from the names of the fields, so that it needs no code for each API.
type shape struct {
	codes []int
	names []nameField
	// topicID is a field's index, or -1. So is kind, which says what a name is of.
	topicID, kind int
	lists         []listField
}

type nameField struct {
	index int
	kind  SubjectKind // NoSubject if the struct's kind field decides
}

type listField struct {
	index int
	of    *shape
}

// shapes remembers a *shape for each type of message that has been seen.
var shapes sync.Map

func shapeOf(message reflect.Type) *shape {
	known, ok := shapes.Load(message)
	if !ok {
		known, _ = shapes.LoadOrStore(message, newShape(message))
	}
	return known.(*shape)
}

func newShape(t reflect.Type) *shape {
	s := &shape{topicID: -1, kind: -1}
	for i := range t.NumField() {
		field := t.Field(i)
		inner := field.Type
		if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch kind, isName := kindOfField(field.Name); {
		case strings.HasSuffix(field.Name, "ErrorCode"):
			s.codes = append(s.codes, i)
		case field.Name == "TopicID":
			s.topicID = i
		case field.Name == "CoordinatorType", field.Type == reflect.TypeFor[kmsg.ConfigResourceType]():
			s.kind = i
		case isName && inner.Kind() == reflect.String:
			s.names = append(s.names, nameField{i, kind})
		case field.Type.Kind() == reflect.Slice && inner.Kind() == reflect.Struct:
			if of := newShape(inner); len(of.codes)+len(of.names)+len(of.lists) > 0 || of.topicID >= 0 {
				s.lists = append(s.lists, listField{i, of})
			}
		}
	}
	return s
}

func kindOfField(name string) (kind SubjectKind, isName bool) {
	switch name {
	case "Topic", "Topics", "TopicNames":
		return Topic, true
	case "Group", "Groups", "GroupID", "GroupIDs":
		return Group, true
	case "TransactionalID", "TransactionalIDs":
		return TransactionalID, true
	case "CoordinatorKey", "CoordinatorKeys", "ResourceName":
		return NoSubject, true
	}
	return NoSubject, false
}

func (s *shape) kindIn(v reflect.Value) SubjectKind {
	if s.kind < 0 {
		return NoSubject
	}
	const groupKey, transactionKey = 0, 1
	field := v.Field(s.kind)
	isConfig := field.Type() == reflect.TypeFor[kmsg.ConfigResourceType]()
	switch kind := field.Int(); {
	case isConfig && kind == int64(kmsg.ConfigResourceTypeTopic):
		return Topic
	case isConfig && kind == int64(kmsg.ConfigResourceTypeGroupConfig), !isConfig && kind == groupKey:
		return Group
	case !isConfig && kind == transactionKey:
		return TransactionalID
	}
	return NoSubject
}

// mention returns what the struct itself names.
func (s *shape) mention(v reflect.Value) (m Mention) {
	for _, name := range s.names {
		field, kind := v.Field(name.index), name.kind
		if kind == NoSubject {
			kind = s.kindIn(v)
		}
		if field.Kind() == reflect.Slice && field.Len() > 0 {
			field = field.Index(0)
		}
		if field = reflect.Indirect(field); kind != NoSubject && field.Kind() == reflect.String && field.Len() > 0 {
			return Mention{Subject: Subject{kind, field.String()}}
		}
	}
	if s.topicID >= 0 && !v.Field(s.topicID).IsZero() {
		m.Kind = Topic
		copy(m.TopicID[:], v.Field(s.topicID).Bytes())
	}
	return m
}

func (s *shape) firstMention(v reflect.Value) Mention {
	m := s.mention(v)
	for _, l := range s.lists {
		if list := v.Field(l.index); m.Kind == NoSubject && list.Len() > 0 {
			m = l.of.firstMention(list.Index(0))
		}
	}
	return m
}

func (s *shape) firstError(v reflect.Value) Error {
	for _, index := range s.codes {
		if code := v.Field(index).Int(); code != 0 {
			return Error{int16(code), s.mention(v)}
		}
	}
	for _, l := range s.lists {
		list := v.Field(l.index)
		for i := range list.Len() {
			if found := l.of.firstError(list.Index(i)); found.Code != 0 {
				if found.About.Kind == NoSubject {
					found.About = s.mention(v)
				}
				return found
			}
		}
	}
	return Error{}
}
