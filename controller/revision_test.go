package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ottla/ottla/controller/metadata"
	"github.com/ottla/ottla/protocol"
)

// A story is one partition on brokers 1 to 3, led by the first.
type story struct {
	image  *metadata.Image
	policy Policy
}

var storyID = protocol.PartitionID{Topic: protocol.UUID{1}}

func newStory(policy Policy, replicas ...int32) *story {
	s := &story{new(metadata.Image), policy}
	s.do(func(r *revision) {
		for id := range int32(3) {
			r.putBroker(metadata.Broker{ID: id + 1, Epoch: int64(id + 1), LiveEpoch: int64(id + 1)})
		}
		r.records = append(r.records, metadata.Record{CreateTopic: &metadata.Topic{Name: "t", ID: storyID.Topic, Partitions: []metadata.Partition{
			{Leader: replicas[0], Replicas: replicas, ISR: replicas, MinISR: min(policy.MinISR, len(replicas))},
		}}})
	})
	return s
}

func (s *story) do(change func(*revision)) {
	r := newRevision(s.image, func(*metadata.Image, map[string]string, int) Policy { return s.policy })
	change(r)
	image, err := s.image.Apply(metadata.Entry{Base: s.image.Version, Records: r.records})
	if err != nil {
		panic(err)
	}
	s.image = image
}

func (s *story) partition() *metadata.Partition {
	_, p := s.image.Partition(storyID)
	return p
}

func (s *story) life(id int32) Life { return Life{id, s.image.Broker(id).Epoch} }

// tell takes one event: a verb, a broker, and for "crash" its log's last epoch and end.
func (s *story) tell(event string) {
	var verb string
	var id int32
	end := LogEnd{ID: storyID}
	_, _ = fmt.Sscan(event, &verb, &id, &end.Epoch, &end.End)
	broker, p := *s.image.Broker(id), s.partition()
	s.do(func(r *revision) {
		switch verb {
		case "fence", "unfence":
			broker.Fenced = verb == "fence"
			r.putBroker(broker)
			r.settleHosted(id)
		case "restart", "crash", "tear", "wipe", "restore":
			registration := Registration{Broker: broker, LastEpoch: broker.Epoch, Lossy: verb == "crash"}
			switch verb {
			case "crash", "tear":
				registration.Ends = []LogEnd{end}
			case "wipe":
				registration.Broker.DirectoryID = protocol.NewUUID()
			case "restore":
				registration.LastEpoch--
			}
			r.register(&registration, nil)
		case "damage":
			(&damageCall{s.life(id), []protocol.PartitionID{storyID}}).apply(r)
		case "add", "drop", "add-predecessor":
			change := ISRChange{ID: storyID, PartitionEpoch: p.PartitionEpoch}
			for _, member := range without(p.ISR, id) {
				change.ISR = append(change.ISR, s.life(member))
			}
			if verb != "drop" {
				change.ISR = append(change.ISR, Life{id, broker.Epoch - int64(strings.Count(verb, "predecessor"))})
			}
			(&isrCall{Life{ID: p.Leader}, []ISRChange{change}}).apply(r)
		case "minimum":
			s.policy.MinISR = int(id)
			r.followPolicy(s.image.TopicByID(storyID.Topic))
		case "prefer":
			r.preferLeaders()
		default:
			panic(event)
		}
	})
}

func TestElections(t *testing.T) {
	safe, three := Policy{MinISR: 2}, []int32{1, 2, 3}
	for name, test := range map[string]struct {
		policy       Policy
		replicas     []int32
		events, want string
	}{
		"the next in sync takes over":                 {safe, three, "fence 1", "2 [2 3] []"},
		"the preferred leader returns":                {safe, three, "fence 1, unfence 1, add 1, prefer 1", "1 [1 2 3] []"},
		"but not before it is in sync":                {safe, three, "fence 1, unfence 1, prefer 1", "2 [2 3] []"},
		"who leaves below min ISR stays eligible":     {safe, three, "drop 3, drop 2, fence 1", "2 [2] [1]"},
		"who left above it is never elected":          {safe, three, "drop 3, fence 2, fence 1", "-1 [] [1 2]"},
		"unless the topic allows that":                {Policy{2, true}, three, "drop 3, fence 2, fence 1", "3 [3] []"},
		"a full ISR ends eligibility":                 {safe, three, "drop 3, drop 2, add 3", "1 [1 3] []"},
		"a synced log is eligible after a power cut":  {safe, three, "restart 1, restart 2, restart 3, unfence 1, unfence 2", "2 [2] [3]"},
		"a wiped last leader is not":                  {safe, three, "drop 3, fence 2, wipe 1, unfence 1", "-1 [] [2]"},
		"nor one that lost unsynced writes":           {safe, three, "drop 3, fence 2, crash 1 0 9, unfence 1", "-1 [] [2]"},
		"until all the eligible have said their ends": {safe, three, "drop 3, crash 1 0 9, crash 2 0 5, unfence 2, unfence 1", "1 [1] []"},
		"where the epoch counts before the length":    {safe, three, "crash 1 0 9, crash 2 1 5, crash 3 1 4, unfence 1, unfence 3, unfence 2", "2 [2] []"},
		"nor one from a backup":                       {safe, three, "drop 3, fence 2, restore 1, unfence 1", "-1 [] [2]"},
		"nor one whose end was torn":                  {safe, three, "drop 3, fence 2, tear 1 0 9, unfence 1", "-1 [] [2]"},
		"nor one that the others went on without":     {safe, three, "crash 3 0 9, unfence 3, wipe 2, wipe 1", "-1 [] []"},
		"a sole replica always leads":                 {safe, []int32{1}, "wipe 1, unfence 1", "1 [1] []"},
		"a fenced follower is not let in":             {safe, three, "fence 3, add 3", "1 [1 2] []"},
		"nor one on its predecessor's progress":       {safe, three, "restart 3, unfence 3, add-predecessor 3", "1 [1 2] []"},
		"a lower minimum can end eligibility":         {safe, three, "drop 3, drop 2, minimum 1, fence 1", "-1 [] [1]"},
		"but not while nothing is committed":          {Policy{MinISR: 3}, three, "drop 3, drop 2, minimum 2, fence 1", "2 [2] [1 3]"},
		"and it outdates those that lost writes":      {safe, three, "drop 3, crash 2 0 5, unfence 2, minimum 1, wipe 1", "-1 [] []"},
		"a higher minimum starts eligibility":         {Policy{MinISR: 1}, three, "drop 3, minimum 2, drop 2, fence 1", "2 [2] [1]"},
		"a damaged leader gives way":                  {safe, three, "drop 3, damage 1", "2 [2] []"},
		"unless it is the only one":                   {Policy{MinISR: 1}, three, "drop 3, drop 2, damage 1", "1 [1] []"},
	} {
		s := newStory(test.policy, test.replicas...)
		for event := range strings.SplitSeq(test.events, ", ") {
			s.tell(event)
		}
		if p := s.partition(); fmt.Sprint(p.Leader, p.ISR, p.Eligible) != test.want {
			t.Errorf("%s: got %+v, want %s", name, p, test.want)
		}
	}
}

func TestAProposalAppliesOnceAndOnlyToTheStateItWasMadeFor(t *testing.T) {
	s := newStory(Policy{MinISR: 2}, 1, 2, 3)
	s.tell("fence 3")
	late := isrCall{s.life(1), []ISRChange{{storyID, s.partition().PartitionEpoch, []Life{s.life(2), s.life(3)}}}}
	s.do(late.apply)
	s.tell("unfence 3")
	if s.do(late.apply); len(s.partition().ISR) != 2 {
		t.Errorf("a refused proposal's copy was taken: %+v", s.partition())
	}
}

// The model commits whenever a leader may, and knows who has everything.
func TestOnlyACompleteReplicaIsEverElected(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStory(Policy{MinISR: rapid.IntRange(1, 3).Draw(t, "min ISR")}, 1, 2, 3)
		complete := []int32{1, 2, 3}
		for range 40 {
			verb := rapid.SampledFrom([]string{"fence", "unfence", "unfence", "restart", "wipe", "damage", "add", "add", "drop", "prefer", "minimum"}).Draw(t, "verb")
			id, before := rapid.Int32Range(1, 3).Draw(t, "broker"), *s.partition()
			if verb == "damage" && !CanDoWithout(&before, id) || (verb == "add" || verb == "drop") && before.Leader == metadata.NoLeader {
				continue
			}
			switch verb {
			case "wipe", "damage":
				complete = without(complete, id)
			case "add":
				complete = append(complete, id)
			}
			s.tell(fmt.Sprint(verb, " ", id))
			p := s.partition()
			if len(without(slices.Concat(p.ISR, p.Eligible), complete...)) > 0 || (p.Leader == metadata.NoLeader) == slices.Contains(p.ISR, p.Leader) ||
				p.Leader != before.Leader && p.LeaderEpoch <= before.LeaderEpoch {
				t.Fatalf("%s %d led from %+v to %+v, and only %v are complete", verb, id, before, p, complete)
			}
			if len(p.ISR) >= p.MinISR {
				complete = slices.Clone(p.ISR)
			}
		}
	})
}
