package controls

import (
	"context"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// jostle has several callers make random requests at once. BROKER stands for a random id.
func (r rig) jostle(requests ...string) {
	var callers sync.WaitGroup
	for caller := range uint64(4) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(caller, 0))
			for range 15 {
				request := strings.ReplaceAll(requests[random.IntN(len(requests))], "BROKER", strconv.Itoa(1+random.IntN(3)))
				if status, body := r.call(request); status != http.StatusOK && status != http.StatusConflict && status != http.StatusGatewayTimeout {
					r.t.Errorf("%s: %d %s", request, status, body)
				}
				time.Sleep(time.Duration(random.IntN(3)*random.IntN(200)) * time.Millisecond)
			}
		})
	}
	callers.Wait()
}

func faults() []string {
	return []string{
		"POST /api/brokers/BROKER/stop", "POST /api/brokers/BROKER/crash", "POST /api/brokers/BROKER/cut-power", "POST /api/brokers/all/cut-power",
		"POST /api/brokers/BROKER/restart", "POST /api/brokers/all/start", "POST /api/brokers/all/start", "DELETE /api/links", "GET /api/state",
		`POST /api/links/cut {"broker": 1, "peer": 2}`, `POST /api/links/delay {"broker": BROKER, "delayMs": 20}`, `POST /api/leader {"topic": "t"}`,
		`POST /api/rules {"api": "Produce", "action": "drop-reply"}`, `POST /api/wait {"group": "g", "until": "stable", "timeoutMs": 50}`,
	}
}

func TestConcurrentFaultsLoseNoAcknowledgedRecord(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		producer, calm, acknowledged := r.client(), make(chan struct{}), map[int64]string{}
		go func() {
			defer close(calm)
			r.jostle(faults()...)
			r.expect("DELETE /api/links", http.StatusOK, "")
			r.expect("POST /api/brokers/all/start", http.StatusOK, "")
		}()
		for i, more := 0, true; more; i++ {
			// franz-go gives a record up if a broker dies during its handshake.
			if record, err := producer.ProduceSync(ctx, kgo.StringRecord(strconv.Itoa(i))).First(); err == nil {
				if earlier, taken := acknowledged[record.Offset]; taken {
					t.Errorf("offset %d is given to %s and to %d", record.Offset, earlier, i)
				}
				acknowledged[record.Offset] = string(record.Value)
			}
			select {
			case <-calm:
				more = false
			case <-time.After(200 * time.Millisecond):
			}
		}
		if len(acknowledged) == 0 {
			t.Fatal("no record was acknowledged")
		}
		for consumer := r.client(kgo.ConsumeTopics("t")); len(acknowledged) > 0 && ctx.Err() == nil; {
			for record := range consumer.PollFetches(ctx).RecordsAll() {
				if acknowledged[record.Offset] == string(record.Value) {
					delete(acknowledged, record.Offset)
				}
			}
		}
		if len(acknowledged) > 0 {
			t.Errorf("these records are lost: %v", acknowledged)
		}
	})
}

func TestResetsAmongConcurrentFaultsLeaveAWorkingCluster(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		r.jostle(append(faults(), "POST /api/reset", "POST /api/reset", "POST /api/reset")...)
		r.expect("POST /api/reset", http.StatusOK, `"links":[],"rules":[]`)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if record := must(r.client().ProduceSync(ctx, kgo.StringRecord("first")).First()); record.Offset != 0 || len(r.Brokers()) != 3 {
			t.Errorf("the first record is at %d, and %d brokers run", record.Offset, len(r.Brokers()))
		}
	})
}

func TestAControlIsTakenAsSoonAsABrokerShowsAsRunning(t *testing.T) {
	for range 20 {
		r := newRig(t, Options{Config: settings(), Brokers: 3, InMemory: true})
		var start sync.WaitGroup
		start.Go(func() { must(r.Begin(t.Context())) })
		for len(r.Brokers()) == 0 {
			runtime.Gosched()
		}
		if err := r.inTurn(t.Context(), nil, func([]*node) error { return nil }); err != nil {
			t.Error(err)
		}
		start.Wait()
	}
}
