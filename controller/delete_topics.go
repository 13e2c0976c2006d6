package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// DeleteTopics deletes the topics that the request gives by name or by id.
func (c *Controller) DeleteTopics(ctx context.Context, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	return administer(ctx, c, req, req.TimeoutMillis, refuseDeleteTopics)
}

func (r topicRules) deleteTopics(image *metadata.Image, req *kmsg.DeleteTopicsRequest) ([]metadata.Record, *kmsg.DeleteTopicsResponse) {
	if !r.deleteEnabled {
		code := kerr.TopicDeletionDisabled
		if req.Version < 3 { // these clients do not know that code
			code = kerr.InvalidRequest
		}
		return nil, refuseDeleteTopics(req, protocol.Errorf(code, "deleting topics is switched off; set delete.topic.enable=true"))
	}
	d := newDeletion(req)
	names, ids := d.split(req)
	var records []metadata.Record
	for _, topic := range d.resolve(image, names, ids) {
		records = append(records, metadata.Record{DeleteTopic: &topic.ID})
		d.answer(new(topic.Name), topic.ID, nil)
	}
	if len(records) > maxRequestChanges {
		return nil, refuseDeleteTopics(req, errTooManyChanges())
	}
	return records, d.resp
}

// A deletion narrows a request down to the topics to delete, and answers for
// the others on the way.
type deletion struct{ resp *kmsg.DeleteTopicsResponse }

func newDeletion(req *kmsg.DeleteTopicsRequest) deletion {
	resp := kmsg.NewPtrDeleteTopicsResponse()
	resp.Version = req.Version
	return deletion{resp}
}

func (d deletion) answer(name *string, id protocol.UUID, err error) {
	result := kmsg.NewDeleteTopicsResponseTopic()
	result.Topic, result.TopicID = name, id
	result.ErrorCode, result.ErrorMessage = protocol.Code(err), protocol.Message(err)
	d.resp.Topics = append(d.resp.Topics, result)
}

// split returns the names and the ids that the request gives.
func (d deletion) split(req *kmsg.DeleteTopicsRequest) (names []string, ids []protocol.UUID) {
	names = slices.Clone(req.TopicNames)
	for _, topic := range req.Topics {
		switch hasName, hasID := topic.Topic != nil, topic.TopicID != (protocol.UUID{}); {
		case hasName == hasID:
			d.answer(topic.Topic, topic.TopicID, protocol.Errorf(kerr.InvalidRequest, "give either the topic's name or its id"))
		case hasName:
			names = append(names, *topic.Topic)
		default:
			ids = append(ids, topic.TopicID)
		}
	}
	return names, ids
}

// resolve returns the topics that exist and were given exactly once.
func (d deletion) resolve(image *metadata.Image, names []string, ids []protocol.UUID) (topics []*metadata.Topic) {
	givenByID := make(map[protocol.UUID]bool)
	for _, id := range ids {
		givenByID[id] = true
	}
	names, repeatedNames := distinct(names, func(name string) string { return name })
	ids, repeatedIDs := distinct(ids, func(id protocol.UUID) protocol.UUID { return id })
	for _, name := range repeatedNames {
		d.answer(&name, protocol.UUID{}, errRepeated(name))
	}
	for _, id := range repeatedIDs {
		d.answer(nil, id, errRepeated(id))
	}
	givenBothWays := make(map[protocol.UUID]bool)
	for _, name := range names {
		switch topic := image.Topic(name); {
		case topic == nil:
			d.answer(&name, protocol.UUID{}, errUnknownTopic(name))
		case givenByID[topic.ID]:
			givenBothWays[topic.ID] = true
			d.answer(&name, topic.ID, errRepeated(name))
		default:
			topics = append(topics, topic)
		}
	}
	for _, id := range ids {
		switch topic := image.TopicByID(id); {
		case topic == nil:
			d.answer(nil, id, protocol.Errorf(kerr.UnknownTopicID, "no topic has the id %s", id))
		case !givenBothWays[id]:
			topics = append(topics, topic)
		}
	}
	return topics
}

func refuseDeleteTopics(req *kmsg.DeleteTopicsRequest, err error) *kmsg.DeleteTopicsResponse {
	d := newDeletion(req)
	for _, name := range req.TopicNames {
		d.answer(&name, protocol.UUID{}, err)
	}
	for _, topic := range req.Topics {
		d.answer(topic.Topic, topic.TopicID, err)
	}
	return d.resp
}
