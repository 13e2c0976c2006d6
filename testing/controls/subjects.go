package controls

import (
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A subject is a kind of thing that requests name. kmsg calls its fields alike in all of them.
type subject struct {
	fields []string
	// resourceTypes say that a ResourceName or a coordinator's key is one of these.
	resourceTypes []any
}

var (
	topics = subject{
		[]string{"Topic", "TopicID", "TopicNames", "SubscribedTopicNames", "ResourceName"},
		[]any{kmsg.ConfigResourceTypeTopic, kmsg.ACLResourceTypeTopic},
	}
	groups = subject{
		[]string{"Group", "Groups", "GroupID", "GroupIDs", "ResourceName", "CoordinatorKey", "CoordinatorKeys"},
		[]any{kmsg.ConfigResourceTypeGroupConfig, kmsg.ACLResourceTypeGroup, int8(0)},
	}
)

// canBeIn reports whether a request of that type has a place for the subject.
func (s subject) canBeIn(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.IsExported() && (slices.Contains(s.fields, field.Name) || s.canBeIn(field.Type)) {
				return true
			}
		}
	}
	return false
}

// isIn reports whether a request, or a part of one, has that name.
func (s subject) isIn(part reflect.Value, name string, image *metadata.Image) bool {
	for field, value := range part.Fields() {
		switch {
		case strings.HasPrefix(field.Name, "Forgotten"): // what a fetch no longer wants
		case isListOfParts(field.Type):
			for _, element := range value.Seq2() {
				if s.isIn(element, name, image) {
					return true
				}
			}
		case slices.Contains(s.fields, field.Name) && s.isMeantBy(part) && holdsName(value, name, image):
			return true
		}
	}
	return false
}

func (s subject) isMeantBy(part reflect.Value) bool {
	for _, field := range []string{"ResourceType", "CoordinatorType"} {
		if kind := part.FieldByName(field); kind.IsValid() {
			return slices.Contains(s.resourceTypes, kind.Interface())
		}
	}
	return true
}

func holdsName(field reflect.Value, name string, image *metadata.Image) bool {
	switch value := field.Interface().(type) {
	case string:
		return value == name
	case *string:
		return value != nil && *value == name
	case []string:
		return slices.Contains(value, name)
	case [16]byte:
		topic := image.TopicByID(protocol.UUID(value))
		return topic != nil && topic.Name == name
	}
	return false
}

func isListOfParts(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct
}
