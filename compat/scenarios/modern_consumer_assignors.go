package scenarios

import (
	"fmt"
	"slices"
)

func consumerAssignorScenarios() []Scenario {
	return []Scenario{
		modernScenario("consumer-assignors/range", 5, func(s modernScript) {
			s.createTopic("u", 5)
			s.createTopic("v", 2)
			quiet := s.silently()
			members := []*consumer{quiet.consumer("c").join("t", "u", "v"), quiet.consumer("a").join("t", "u", "v"), quiet.consumer("b").join("t", "u", "v")}
			s.settle(members...)
			s.describe()
			s.Note("static members come first, by instance id")
			members = append(members, quiet.staticConsumer("y", "j").join("t", "v"), quiet.staticConsumer("z", "i").join("t"))
			s.settle(members...)
			s.describe()
		}),
		modernScenario("consumer-assignors/uniform", 7, func(s modernScript) {
			s.createTopic("u", 5)
			var members []*consumer
			var owners map[string]string
			for _, id := range []string{"a", "b", "c", "d"} {
				members = append(members, s.uniformConsumer(id, "t", "u"))
				owners = s.noteBalance(owners, members...)
			}
			members[1].leave(leaveForGood)
			members = slices.Delete(members, 1, 2)
			owners = s.noteBalance(owners, members...)
			s.growTopic("u", 5, 7)
			s.noteBalance(owners, members...)
		}),
		modernScenario("consumer-assignors/uniform-with-more-members-than-partitions", 2, func(s modernScript) {
			a, b := s.uniformConsumer("a", "t"), s.uniformConsumer("b", "t")
			s.noteBalance(s.noteBalance(nil, a, b), a, b, s.uniformConsumer("c", "t"))
		}),
		modernScenario("consumer-assignors/uniform-with-different-subscriptions", 4, func(s modernScript) {
			s.createTopic("u", 2)
			s.createTopic("v", 3)
			a, b := s.uniformConsumer("a", "t", "u", "v"), s.uniformConsumer("b", "t")
			s.noteBalance(nil, a, b)
			s.noteBalance(nil, a, b, s.uniformConsumer("c", "u"))
		}),
		modernScenario("consumer-assignors/the-most-wanted-one-is-used", 1, func(s modernScript) {
			note := func() {
				g := s.described()
				s.Note("%s in epoch %d", g.AssignorName, g.Epoch)
			}
			a := s.uniformConsumer("a", "t")
			note()
			a.with(func(req *consumerBeat) { req.ServerAssignor = new("uniform") })
			note()
			a.with(func(req *consumerBeat) { req.ServerAssignor = new("range") })
			note()
			b, c := s.silently().consumer("b").join("t"), s.uniformConsumer("c", "t")
			c.with(func(req *consumerBeat) { req.ServerAssignor = new("uniform") })
			note()
			b.with(func(req *consumerBeat) { req.ServerAssignor = new("uniform") })
			note()
		}),
	}
}

// uniformConsumer joins with no wish for an assignor. It leaves no lines, since
// which partitions Kafka gives it follows the hashes of topic ids.
func (s modernScript) uniformConsumer(id string, topics ...string) *consumer {
	c := s.silently().consumer(id)
	c.assignor = nil
	return c.join(topics...)
}

// noteBalance settles the group, and returns each partition's owner.
func (s modernScript) noteBalance(before map[string]string, members ...*consumer) map[string]string {
	s.settle(members...)
	owners, moved, unwanted := map[string]string{}, 0, 0
	var counts []int
	for _, m := range s.described().Members {
		count := 0
		for _, t := range m.Assignment.TopicPartitions {
			if count += len(t.Partitions); !slices.Contains(m.SubscribedTopics, t.Topic) {
				unwanted++
			}
			for _, partition := range t.Partitions {
				key := fmt.Sprint(t.Topic, ":", partition)
				if owners[key] = m.MemberID; before[key] != "" && before[key] != m.MemberID {
					moved++
				}
			}
		}
		counts = append(counts, count)
	}
	slices.Sort(counts)
	s.Note("the members have %v of %d partitions, and %d topics that they do not want", counts, len(owners), unwanted)
	if before != nil {
		s.Note("%d have moved", moved)
	}
	return owners
}
