package console

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/auth"
)

// A description is what the three types of group have in common.
type description struct {
	Assignor string
	Members  []member
}

type member struct {
	ID         string     `json:"id"`
	InstanceID *string    `json:"instanceId"`
	ClientID   string     `json:"clientId"`
	Host       string     `json:"host"`
	Assignment []assigned `json:"assignment"`
}

type assigned struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
}

// describe leaves out the topics that the user may not know of.
func (v *view) describe(g listing) (d description, err error) {
	switch g.Type {
	case "consumer":
		d, err = v.describeConsumers(g)
	case "share":
		d, err = v.describeSharers(g)
	default:
		d, err = v.describeClassic(g)
	}
	for i := range d.Members {
		m := &d.Members[i]
		m.Assignment = listOf(slices.DeleteFunc(m.Assignment, func(a assigned) bool { return !v.may(auth.Describe, auth.Topic(a.Topic)) }))
		slices.SortFunc(m.Assignment, func(a, b assigned) int { return cmp.Compare(a.Topic, b.Topic) })
	}
	slices.SortFunc(d.Members, func(a, b member) int { return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.ID, b.ID)) })
	return d, err
}

func (m *member) assign(topic string, partitions []int32) {
	if len(partitions) > 0 {
		m.Assignment = append(m.Assignment, assigned{topic, slices.Sorted(slices.Values(partitions))})
	}
}

func (v *view) describeClassic(g listing) (description, error) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Version, req.Groups = 5, []string{g.ID}
	resp, err := ask[*kmsg.DescribeGroupsResponse](v, g.Coordinator, req)
	if err != nil {
		return description{}, err
	}
	answer := resp.Groups[0]
	d := description{Assignor: answer.Protocol}
	for _, m := range answer.Members {
		row, assignment := member{ID: m.MemberID, InstanceID: m.InstanceID, ClientID: m.ClientID, Host: m.ClientHost}, kmsg.NewConsumerMemberAssignment()
		if answer.ProtocolType == "consumer" && assignment.ReadFrom(m.MemberAssignment) == nil {
			for _, t := range assignment.Topics {
				row.assign(t.Topic, t.Partitions)
			}
		}
		d.Members = append(d.Members, row)
	}
	return d, kerr.ErrorForCode(answer.ErrorCode)
}

func (v *view) describeConsumers(g listing) (description, error) {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Version, req.Groups = 1, []string{g.ID}
	resp, err := ask[*kmsg.ConsumerGroupDescribeResponse](v, g.Coordinator, req)
	if err != nil {
		return description{}, err
	}
	answer := resp.Groups[0]
	d := description{Assignor: answer.AssignorName}
	for _, m := range answer.Members {
		row := member{ID: m.MemberID, InstanceID: m.InstanceID, ClientID: m.ClientID, Host: m.ClientHost}
		for _, t := range m.Assignment.TopicPartitions {
			row.assign(t.Topic, t.Partitions)
		}
		d.Members = append(d.Members, row)
	}
	return v.screen(d, answer.ErrorCode)
}

func (v *view) describeSharers(g listing) (description, error) {
	req := kmsg.NewPtrShareGroupDescribeRequest()
	req.Version, req.GroupIDs = 1, []string{g.ID}
	resp, err := ask[*kmsg.ShareGroupDescribeResponse](v, g.Coordinator, req)
	if err != nil {
		return description{}, err
	}
	answer := resp.Groups[0]
	d := description{Assignor: answer.Assignor}
	for _, m := range answer.Members {
		row := member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
		for _, t := range m.Assignment.TopicPartitions {
			row.assign(t.Topic, t.Partitions)
		}
		d.Members = append(d.Members, row)
	}
	return v.screen(d, answer.ErrorCode)
}

// screen refuses what a broker of another process would have, had it known the user.
func (v *view) screen(d description, code int16) (description, error) {
	for _, m := range d.Members {
		if slices.ContainsFunc(m.Assignment, func(a assigned) bool { return !v.may(auth.Describe, auth.Topic(a.Topic)) }) {
			return description{}, kerr.TopicAuthorizationFailed
		}
	}
	return d, kerr.ErrorForCode(code)
}
