package chaos

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
)

const (
	faultsPerSchedule = 12
	simulatedPace     = 100 * time.Millisecond
)

// A simulation is one schedule of faults on one cluster.
type simulation struct {
	shape
	random   *rand.Rand
	history  *history
	totals   Totals
	network  *memnet.Network
	machines []*node
	lives    sync.WaitGroup
	clients  *workload
	// syncBegins tells the schedule, if it is listening, of a node that starts a sync.
	syncBegins chan *node
	// open are the faults that have yet to be mended.
	open []openFault
}

type openFault struct {
	name string
	mend func()
}

// Simulate runs the schedule of that seed, and fails the test if a promise is broken.
func Simulate(t *testing.T, seed uint64) Totals {
	totals := Totals{"schedules": 1}
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &simulation{shape: newShape(random), random: random, history: newHistory(), totals: totals}
		s.history.note("seed %d, %+v", seed, s.shape)
		if err := s.build(); err != nil {
			t.Fatal(err)
		}
		s.run()
		judge(t, s.history)
	})
	return totals
}

func (s *simulation) build() error {
	s.network, s.syncBegins = memnet.New(s.latency()), make(chan *node)
	s.clients = &workload{history: s.history, dial: s.network.Host(ipOf(clientsID)).Dial, pace: simulatedPace, commitBegins: make(chan string)}
	for _, id := range s.nodes("bx") {
		s.clients.brokers = append(s.clients.brokers, addressOf(id, brokerPort))
	}
	for _, id := range s.nodes("bcx") {
		cfg, err := s.config(id)
		if err != nil {
			return err
		}
		s.machines = append(s.machines, &node{id: id, config: cfg, disk: faultfs.New(), stores: quorum.MemoryStores()})
	}
	return nil
}

func (s *simulation) run() {
	for _, n := range s.machines {
		s.start(n)
	}
	if s.clients.start(s.replicas) {
		s.injectFaults()
	}
	s.history.note("the faults are over")
	final := s.clients.finish(s.totals)
	s.noteMetadataLog()
	for _, n := range s.machines {
		s.crash(n)
		readReplicas(s.history, final, n.id, n.disk.Mount())
	}
	s.lives.Wait()
	s.history.countCompaction(s.totals)
	s.totals["simulated seconds"] += int(s.history.now().Seconds())
	time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
}

func (s *simulation) injectFaults() {
	const maxOpen = 3
	for injected := 0; injected < faultsPerSchedule; {
		s.linger()
		if s.random.IntN(maxOpen) < len(s.open) {
			s.mend(s.random.IntN(len(s.open)))
			continue
		}
		f := s.pickFault()
		if f.losesCopy && !s.healForGood() {
			return
		}
		if !s.inject(f) {
			continue
		}
		if injected++; f.losesCopy && s.minISR == 1 {
			if s.linger(); !s.heal() {
				return
			}
		}
	}
	s.linger()
	s.heal()
}

// linger waits for about a sync, a few heartbeats, or a session's timeout.
func (s *simulation) linger() {
	ms := pick(s.random, s.random.IntN(50), s.random.IntN(600), s.random.IntN(600), 1500+s.random.IntN(2500))
	time.Sleep(time.Duration(ms) * time.Millisecond)
}

// aim waits for a moment when a write is under way, and returns a node that has
// just taken it. That is mostly a leader, with records that no other has yet.
// Or it is a coordinator, somewhere between a commit's request and its last marker.
func (s *simulation) aim() *node {
	if s.random.IntN(2) == 0 {
		select {
		case address := <-s.clients.commitBegins:
			time.Sleep(time.Duration(s.random.Float64() * float64(pick(s.random, 4*s.latency(), 12*s.latency(), simulatedPace))))
			return s.machines[s.nodes("bx")[slices.Index(s.clients.brokers, address)]-1]
		case <-time.After(10 * simulatedPace):
		}
	}
	select {
	case n := <-s.syncBegins:
		time.Sleep(time.Duration(s.random.Float64() * float64(pick(s.random, 0, 4, 8)) * float64(s.latency())))
		return n
	case <-time.After(3 * simulatedPace):
		return pick(s.random, s.machines...)
	}
}

func (s *simulation) inject(f fault) bool {
	what, mend := f.inject()
	if what == "" {
		return false
	}
	s.history.note("%s: %s", f.kind, what)
	if s.totals["faults: "+f.kind]++; mend != nil {
		s.open = append(s.open, openFault{f.kind + ": " + what, mend})
	}
	return true
}

func (s *simulation) mend(i int) {
	s.history.note("end of %s", s.open[i].name)
	s.open[i].mend()
	s.open = slices.Delete(s.open, i, i+1)
}

// heal mends every fault, and reports whether the cluster then became whole.
func (s *simulation) heal() bool {
	for len(s.open) > 0 {
		s.mend(0)
	}
	for _, n := range s.machines {
		if !await(n.life.ready.Load) {
			s.history.complain("no progress: node %d does not start", n.id)
			return false
		}
	}
	return s.clients.awaitHealth() != nil
}

// healForGood is heal, before a copy is lost. A shrink that an earlier fault set
// off may still be on its way to the controller, and leave that copy the only one
// in sync. From min.insync.replicas of 2 on, another stays eligible even then.
func (s *simulation) healForGood() bool {
	const settling = 3 * time.Second // outlasts a session, and one attempt to reach the controller
	if healed := s.heal(); !healed || s.minISR > 1 {
		return healed
	}
	time.Sleep(settling)
	return s.heal()
}
