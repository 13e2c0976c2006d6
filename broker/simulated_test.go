package broker_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/memnet"
	"github.com/ottla/ottla/testing/wire"
)

// syncTime is the only thing that takes time in a simulated cluster.
const syncTime = 10 * time.Millisecond

// A simulated cluster has brokers 1 to 3, on the clock of testing/synctest.
type simulated struct {
	*testing.T
	network  *memnet.Network
	machines map[int32]*machine
}

type machine struct {
	*node
	config *config.Config
	disk   *faultfs.Disk
	broker *broker.Broker // nil while it is down
}

func simulatedIP(id int32) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(id)}) }

func simulatedAddress(id int32) string { return netip.AddrPortFrom(simulatedIP(id), 9092).String() }

func simulate(t *testing.T, settings []config.Setting, test func(*simulated)) {
	simulateVoters(t, 3, settings, test)
}

// simulateVoters makes the first brokers voters, and starts only those.
func simulateVoters(t *testing.T, count int32, settings []config.Setting, test func(*simulated)) {
	var ids []int32
	var voters []string
	for id := int32(1); id <= count; id++ {
		ids, voters = append(ids, id), append(voters, fmt.Sprintf("%d@%s", id, simulatedAddress(id)))
	}
	synctest.Test(t, func(t *testing.T) {
		s := &simulated{T: t, network: memnet.New(0), machines: map[int32]*machine{}}
		for id := int32(1); id <= 3; id++ {
			m := &machine{node: newNode(), disk: faultfs.New(), config: must(config.Load(append([]config.Setting{
				{Key: "node.id", Value: fmt.Sprint(id)},
				{Key: "listeners", Value: "PLAINTEXT://" + simulatedAddress(id)},
				{Key: "controller.quorum.voters", Value: strings.Join(voters, ",")},
			}, settings...)))}
			m.disk.SetHook(func(step faultfs.Step) error {
				if step.Op == "sync" {
					time.Sleep(syncTime)
				}
				return nil
			})
			s.machines[id] = m
		}
		defer time.Sleep(time.Minute) // Raft leaves goroutines asleep in its backoffs
		defer s.halt(1, 2, 3)
		s.start(ids...)
		test(s)
	})
}

func (s *simulated) start(ids ...int32) {
	var starts sync.WaitGroup
	for _, id := range ids {
		m := s.machines[id]
		options := m.options(m.disk.Mount())
		options.Network, options.Topics = s.network.Host(simulatedIP(id)), nil
		starts.Go(func() { m.broker = must(broker.Start(s.Context(), m.config, options)) })
	}
	starts.Wait()
}

func (s *simulated) halt(ids ...int32) {
	for _, id := range ids {
		if m := s.machines[id]; m.broker != nil {
			must(0, m.broker.Halt())
			m.broker = nil
		}
	}
}

// isolate cuts a broker off from the others, though not from clients.
func (s *simulated) isolate(id int32) (mend func()) {
	var mends []func()
	for other := range s.machines {
		if other != id {
			mends = append(mends, s.network.Cut(simulatedIP(id), simulatedIP(other)), s.network.Cut(simulatedIP(other), simulatedIP(id)))
		}
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

// A brokerAt is a kmsg.Requestor that makes a connection for each request.
type brokerAt struct {
	host *memnet.Host
	id   int32
}

func (s *simulated) at(id int32) brokerAt { return brokerAt{s.network.Host(simulatedIP(100)), id} }

func (b brokerAt) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	socket, err := b.host.Dial(ctx, simulatedAddress(b.id))
	if err != nil {
		return nil, err
	}
	conn := wire.Over(socket, "test")
	defer func() { _ = conn.Close() }()
	return conn.Request(ctx, req)
}

func (s *simulated) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}
