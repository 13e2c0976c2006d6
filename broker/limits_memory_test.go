package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/testing/faultfs"
	"github.com/ottla/ottla/testing/wire"
)

const (
	// With this budget, a request of over 512 KiB is a large one.
	smallBudget  = "queued.max.request.bytes=4194304"
	usualBytes   = 500_000
	evictionNote = "queued.max.request.bytes"
)

func produceOf(size int) *kmsg.ProduceRequest {
	return wire.Produce("t", 0, -1, batchOf(strings.Repeat("x", size)))
}

// timeProduce returns how long a new client waits for a write.
func (b *loneBroker) timeProduce(size int) time.Duration {
	began := time.Now()
	b.wantStored(b.dial(openDoor).Request(b.Context(), produceOf(size)))
	return time.Since(began)
}

func (b *loneBroker) wantStored(resp kmsg.Response, err error) {
	if err != nil {
		b.Errorf("a produce failed: %v\n%s", err, b.logged())
	} else {
		b.wantCode("a produce", resp.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode, nil)
	}
}

func (b *loneBroker) wantEvictions(want bool) {
	b.Helper()
	if strings.Contains(b.logged(), evictionNote) != want {
		b.Errorf("want evictions: %v; the log has:\n%s", want, b.logged())
	}
}

// stall has clients send all of a request but its last byte.
func (b *loneBroker) stall(clients, size int) (conns []*wire.Conn) {
	frame := wire.Over(nil, "test").Frame(nil, produceOf(size))
	for range clients {
		conn := b.dial(openDoor)
		conns = append(conns, conn)
		go func() { _ = conn.SendFrame(frame[:len(frame)-1]) }() // the broker may close it
	}
	synctest.Wait()
	return conns
}

func TestUnfinishedRequestsGiveUpTheirMemoryAndStoreNothing(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		stalled := b.stall(12, usualBytes)
		if wait := b.timeProduce(100); wait > 0 {
			b.Errorf("a small request waited %v", wait)
		}
		if wait := b.timeProduce(usualBytes); wait < time.Second || wait > 2*time.Second {
			b.Errorf("waited %v for memory, and the grace is a second", wait)
		}
		b.wantEvictions(true)
		for _, conn := range stalled {
			closesWithin(conn, time.Minute)
		}
		b.stall(6, usualBytes) // these fit only if all the memory is back
		if wait, stored := b.timeProduce(usualBytes), readAll(b.T, b.dial(openDoor)); wait > 0 || len(stored) != 3 {
			b.Errorf("afterwards a request waited %v, and %d records are stored", wait, len(stored))
		}
	})
}

func TestLargeRequestsDoNotHoldUpOthers(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		b.stall(20, 6<<20)
		if wait := b.timeProduce(usualBytes); wait > 0 {
			b.Errorf("waited %v", wait)
		}
	})
}

func TestConsumersThatDoNotReadGiveUpTheirMemory(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		b.timeProduce(usualBytes)
		for range 20 {
			must(0, b.dial(openDoor).Send(wire.Fetch("t", 0, 0, 1<<20)))
		}
		synctest.Wait()
		began := time.Now()
		if got := readAll(b.T, b.dial(openDoor)); len(got) != 1 || time.Since(began) > 2*time.Second {
			b.Errorf("read %d records in %v", len(got), time.Since(began))
		}
		b.wantEvictions(true)
	})
}

func TestSlowProducersThatNeedMoreThanAllTheMemoryTakeTurns(t *testing.T) {
	runLone(t, loneConfig(smallBudget, "message.max.bytes=10000000"), func(b *loneBroker) {
		var producers sync.WaitGroup
		for _, size := range append(slices.Repeat([]int{usualBytes}, 24), 6<<20, 6<<20) {
			producers.Go(func() {
				conn, req := b.dial(openDoor), produceOf(size)
				for piece := range slices.Chunk(conn.Frame(nil, req), size/10) {
					time.Sleep(300 * time.Millisecond)
					_ = conn.SendFrame(piece) // the receive would fail too
				}
				b.wantStored(conn.Receive(req))
			})
		}
		producers.Wait()
		b.wantEvictions(false)
	})
}

func TestRepliesThatWaitForTheDiskTakeLittleMemory(t *testing.T) {
	const pipelined, syncTime = 20, 3 * time.Second
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		b.timeProduce(100)
		b.disk.SetHook(func(step faultfs.Step) error {
			if step.Op == "sync" {
				time.Sleep(syncTime)
			}
			return nil
		})
		conn, req, began := b.dial(openDoor), produceOf(usualBytes), time.Now()
		for range pipelined {
			must(0, conn.Send(req))
		}
		if wait := time.Since(began); wait > 0 {
			b.Errorf("sending took %v", wait)
		}
		for range pipelined {
			b.wantStored(conn.Receive(req))
		}
		b.disk.SetHook(nil)
	})
}

func TestAWaitingFetchIsAnsweredEarlyWhenItsMemoryIsNeeded(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		fetch := wire.Fetch("t", 0, 0, 1<<20)
		fetch.MaxWaitMillis, fetch.MinBytes = 20_000, 1<<30
		fetch.Topics[0].Partitions = slices.Repeat(fetch.Topics[0].Partitions, 500)
		var consumers sync.WaitGroup
		for range 20 {
			consumers.Go(func() {
				if _, err := b.dial(openDoor).Request(b.Context(), fetch); err != nil {
					b.Error(err)
				}
			})
		}
		synctest.Wait()
		if wait := b.timeProduce(usualBytes); wait == 0 || wait > 2*time.Second {
			b.Errorf("waited %v", wait)
		}
		consumers.Wait()
		b.wantEvictions(false)
	})
}

func TestARequestOfTheLargestSizeIsStoredWithAllOtherMemoryTaken(t *testing.T) {
	const largest = 10 << 20
	runLone(t, loneConfig(smallBudget, fmt.Sprint("socket.request.max.bytes=", largest), fmt.Sprint("message.max.bytes=", largest)), func(b *loneBroker) {
		b.stall(12, usualBytes)
		for range 10 {
			must(0, b.dial(openDoor).SendFrame(promising(kmsg.Produce, 9, largest)))
		}
		b.stall(3, largest-200)
		if wait := b.timeProduce(largest - 200); wait > 4*time.Second {
			b.Errorf("waited %v behind three that have a second each", wait)
		}
	})
}

func TestAClosingBrokerAnswersWhatItHasStored(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		b.timeProduce(100)
		b.disk.SetHook(func(step faultfs.Step) error {
			if step.Op == "sync" {
				time.Sleep(100 * time.Millisecond)
			}
			return nil
		})
		conn, req := b.dial(openDoor), produceOf(usualBytes)
		must(0, conn.Send(req))
		synctest.Wait()
		b.stall(12, usualBytes)
		go func() { b.wantStored(conn.Receive(req)) }() // while runLone closes the broker
	})
}

func TestUnfinishedLoginsDoNotHoldUpClients(t *testing.T) {
	runLone(t, loneConfig(smallBudget), func(b *loneBroker) {
		client := b.logIn()
		login := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: make([]byte, usualBytes)}
		frame := wire.Over(nil, "test").Frame(nil, login)
		for range 12 {
			stranger := b.dial(loginDoor)
			must(stranger.Request(b.Context(), plainLogin()[0]))
			go func() { _ = stranger.SendFrame(frame[:len(frame)-1]) }() // the broker may close it
		}
		synctest.Wait()
		began := time.Now()
		if b.wantStored(client.Request(b.Context(), produceOf(usualBytes))); time.Since(began) > 0 {
			b.Errorf("waited %v", time.Since(began))
		}
		b.stall(12, usualBytes)
		if b.wantStored(client.Request(b.Context(), produceOf(usualBytes))); time.Since(began) == 0 {
			b.Error("a client that has logged in does not share the memory of requests")
		}
	})
}
