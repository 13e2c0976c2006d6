package chaos

import (
	"fmt"
	"slices"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/faultfs"
)

// A fault is one kind of trouble.
type fault struct {
	kind      string
	weight    int
	losesCopy bool
	// inject says what it did, or nothing if it cannot be done now. Mend may be nil.
	inject func() (what string, mend func())
}

func (s *simulation) pickFault() fault {
	var choices []fault
	for _, f := range []fault{
		{"kill", 4, false, s.onOne(s.kill)},
		{"kill of all", 1, false, s.onAll(s.kill)},
		{"power loss", 3, !s.fsync, s.onOne(s.cutPower)},
		{"power loss on all", 2, false, s.cutAllPower},
		{"clean restart", 2, false, s.onOne(s.restart)},
		{"pause", 3, false, s.onOne(s.pause)},
		{"full disk", 2, false, s.fillDisk},
		{"wiped disk", 1, true, s.wipe},
		{"damaged replica", 1, true, s.damage},
		{"two-way partition", 3, false, s.partition},
		{"one-way partition", 3, false, s.partitionOneWay},
		{"isolation", 2, false, s.onOne(s.isolate)},
		{"delay", 2, false, s.delay},
		{"connections reset", 1, false, s.reset},
		{"reassignment", 2, false, s.reassign},
		{"preferred election", 1, false, s.elect},
	} {
		choices = append(choices, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(s.random, choices...)
}

func (n *node) isRunning() bool { return n.life != nil && !n.paused }

func (s *simulation) onOne(strike func(*node) (mend func())) func() (string, func()) {
	return func() (string, func()) {
		if n := pick(s.random, s.aim(), pick(s.random, s.machines...)); n.isRunning() {
			return fmt.Sprint("node ", n.id), strike(n)
		}
		return "", nil
	}
}

// onAll has the nodes come back in any order, each in its own time.
func (s *simulation) onAll(strike func(*node) (mend func())) func() (string, func()) {
	return func() (what string, _ func()) {
		s.aim()
		for _, n := range s.machines {
			if n.isRunning() {
				name := fmt.Sprint("node ", n.id)
				what, s.open = what+name+"; ", append(s.open, openFault{"the outage of " + name, strike(n)})
			}
		}
		return what, nil
	}
}

func (s *simulation) kill(n *node) (mend func()) {
	s.crash(n)
	return func() { s.start(n) }
}

// cutPower leaves the node's peers with silence, where a kill closes their connections.
func (s *simulation) cutPower(n *node) (mend func()) {
	others := s.hostsBut(n.id)
	reconnect := s.cut([]int32{n.id}, others)
	s.crash(n)
	n.disk.CutPower(s.random.Uint64(), pick(s.random, 0, 0, 0.5, 0.9))
	return func() {
		s.network.Reset(ipOf(n.id))
		reconnect()
		s.start(n)
	}
}

func (s *simulation) cutAllPower() (string, func()) {
	if !s.fsync {
		return "", nil
	}
	return s.onAll(s.cutPower)()
}

func (s *simulation) restart(n *node) (mend func()) {
	s.stop(n)
	return func() { s.start(n) }
}

// pause stops a node's network and syncs. Its timers run on, as if they had all come due at its return.
func (s *simulation) pause(n *node) (mend func()) {
	resume := n.life.host.Pause()
	n.paused = true
	return func() { resume(); n.paused = false }
}

func (s *simulation) anyBroker() *node { return s.machines[pick(s.random, s.nodes("bx")...)-1] }

// fillDisk spares the Raft stores, which are not on the simulated disk.
func (s *simulation) fillDisk() (string, func()) {
	n, free := s.anyBroker(), s.random.Int64N(500)
	if n.isFull {
		return "", nil
	}
	if n.isFull = true; n.life != nil {
		n.life.metFullDisk.Store(true)
	}
	n.disk.SetFree(free)
	return fmt.Sprintf("node %d has %d bytes left", n.id, free), func() { n.disk.SetFree(-1); n.isFull = false }
}

func (s *simulation) wipe() (string, func()) {
	n := pick(s.random, s.machines...)
	if slices.Equal(s.nodes("cx"), []int32{n.id}) { // it has the only copy of the metadata that counts
		return "", nil
	}
	mend := s.kill(n)
	n.disk, n.stores = faultfs.New(), quorum.MemoryStores()
	return fmt.Sprint("node ", n.id), mend
}

func (s *simulation) damage() (string, func()) {
	n := s.anyBroker()
	mend := s.kill(n)
	n.disk.SetHook(nil)
	how, err := damageSegment(n.disk.Mount(), s.random)
	if err != nil {
		s.history.complain("cannot damage node %d: %v", n.id, err)
	}
	return fmt.Sprintf("node %d, %s", n.id, how), mend
}

func (s *simulation) reassign() (string, func()) {
	name, index := pick(s.random, allTopics()...), s.random.Int32N(partitions)
	replicas := s.shuffled(s.nodes("bx"))[:s.replicas]
	if !s.clients.reassign(name, index, replicas) {
		s.history.note("no word of moving %s to %v", partitionName(name, index), replicas)
		return "", nil
	}
	return fmt.Sprint(partitionName(name, index), " to ", replicas), nil
}

func (s *simulation) elect() (string, func()) {
	if !s.clients.electPreferred() {
		return "", nil
	}
	return "all partitions", nil
}

func (s *simulation) shuffled(ids []int32) []int32 {
	s.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids
}
