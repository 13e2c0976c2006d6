package generate

import "iter"

// Zero stands for 0 in a field that is said to be usually something else. There,
// 0 itself gives the usual value, so that a script states only what is unusual.
const Zero = -99

func usually[T int8 | int16 | int32 | int64](given, usual T) T {
	switch given {
	case 0:
		return usual
	case Zero:
		return 0
	}
	return given
}

type logState struct {
	sequences               map[sequenceKey]int32
	sessionID, sessionEpoch int32
}

// LogTopic creates a topic on the home broker. Configs are "name=value".
type LogTopic struct {
	Name       string
	Partitions int32
	Configs    []string
}

// Run implements Op.
func (op LogTopic) Run(s *State) { s.CreateTopic(op.Name, op.Partitions, op.Configs...) }

// idOrMadeUp gives a topic that never existed an id all the same, but "" none.
func (s *State) idOrMadeUp(name string) [16]byte {
	id := s.TopicID(s.Topic(name))
	if id == [16]byte{} {
		copy(id[:8], name)
	}
	return id
}

// runsByTopic joins neighbours only, so that a request can list a topic twice.
func runsByTopic[T any](items []T, topic func(T) string) iter.Seq2[string, []T] {
	return func(yield func(string, []T) bool) {
		for len(items) > 0 {
			n := 1
			for n < len(items) && topic(items[n]) == topic(items[0]) {
				n++
			}
			if !yield(topic(items[0]), items[:n]) {
				return
			}
			items = items[n:]
		}
	}
}
