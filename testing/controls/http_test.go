package controls

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/broker"
)

func TestEachControlWorksOverHTTP(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		producer := r.client()
		produce := func() (time.Duration, error) {
			began := time.Now()
			err := producer.ProduceSync(t.Context(), kgo.StringRecord("x")).FirstErr()
			return time.Since(began), err
		}
		r.expect("GET /api/state", 200, `"status":"running","controller":true`)
		r.expect(`POST /api/leader {"topic": "t", "to": 2}`, 200, `{"topic":"t","partition":0,"to":2}`)
		must(produce())

		r.expect(`POST /api/rules {"api": "PRODUCE", "broker": 2, "action": "error", "error": 29}`, 200,
			`{"id":1,"api":"Produce","broker":2,"count":1,"action":"error","error":"TOPIC_AUTHORIZATION_FAILED","fired":0}`)
		if _, err := produce(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.Errorf("the producer got %v", err)
		}
		r.expect("GET /api/rules/1", 200, `"fired":1`)
		r.expect(`POST /api/rules {"api": "Produce", "action": "delay", "delayMs": 2000}`, 200, `"id":2`)
		r.expect(`POST /api/rules {"api": "Produce", "action": "drop-reply"}`, 200, `"id":3`)
		if took := must(produce()); took < 2*time.Second {
			t.Errorf("a delayed write took %v", took)
		}
		must(produce())
		r.expect("DELETE /api/rules/3", 200, `"fired":1`)
		r.expect("GET /api/rules", 200, `"delayMs":2000,"fired":1}]`)
		r.expect("DELETE /api/rules", 200, `"rules":[]`)

		r.expect(`POST /api/links/delay {"broker": 2, "delayMs": 500}`, 200, `"links":[{"broker":2,"delayMs":500}]`)
		if took := must(produce()); took < 500*time.Millisecond {
			t.Errorf("a write over a slow link took %v", took)
		}
		r.expect(`POST /api/links/cut {"broker": 3, "peer": 2}`, 200, `{"broker":2,"peer":3,"cut":true}]`)
		r.expect(`POST /api/links/mend {"broker": 2}`, 200, `"links":[{"broker":2,"peer":3,"cut":true}]`)
		time.AfterFunc(3*time.Second, func() { r.expect("DELETE /api/links", 200, `"links":[]`) })
		if took := must(produce()); took < 3*time.Second {
			t.Errorf("a write that needs a cut link took %v", took)
		}

		for _, step := range [][2]string{
			{"2/stop", "stopped"}, {"2/start", "running"}, {"2/crash", "crashed"}, {"2/cut-power", "powered-off"}, {"2/restart", "running"}, {"1,2/restart", "running"},
		} {
			r.expect("POST /api/brokers/"+step[0], 200, fmt.Sprintf(`"address":%q,"status":%q`, r.State().Brokers[1].Address, step[1]))
			must(produce())
		}

		r.expect(`POST /api/wait {"group": "g", "until": "stable", "timeoutMs": 100}`, 504, `group "g" is not stable after 100ms: it does not exist`)
		member := r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())
		r.expect(`POST /api/wait {"group": "g", "until": "stable", "members": 1}`, 200, `"state":"Stable","members":1}`)
		r.expect(`POST /api/wait {"group": "g", "until": "no-lag", "timeoutMs": 100}`, 504, "t-0 has a lag of 11")
		for read := 0; read < 11; {
			read += member.PollFetches(t.Context()).NumRecords()
		}
		must(0, member.CommitUncommittedOffsets(t.Context()))
		r.expect(`POST /api/wait {"group": "g", "until": "no-lag"}`, 200, `"group":"g"`)
		member.Close()

		r.expect("POST /api/brokers/all/crash", 200, "crashed")
		r.expect(`POST /api/leader {"topic": "t"}`, 409, "no broker is running")
		r.expect("POST /api/reset", 200, "running")
		if first := must(producer.ProduceSync(t.Context(), kgo.StringRecord("x")).First()); first.Offset != 0 {
			t.Errorf("the first record after a reset has offset %d", first.Offset)
		}
	})
}

func TestABadRequestIsToldItsCause(t *testing.T) {
	inBubble(t, 2, func(_ *testing.T, r rig) {
		for _, c := range []struct {
			request string
			status  int
			cause   string
		}{
			{"GET /api/nothing", 404, "/api/openapi.yaml lists them"},
			{"GET /api/reset", 405, "takes POST"},
			{`POST /api/reset {"topic": "t"}`, 400, `unknown field "topic"`},
			{"DELETE /api/rules?id=1", 400, "take no query"},
			{"POST /api/brokers/one/stop", 400, `"one" is no broker's id`},
			{"POST /api/brokers/1,7/crash", 404, "no broker 7 here, only 1 to 2"},
			{"POST /api/links/cut", 400, "broker is missing"},
			{"POST /api/links/cut broker=1", 400, "not JSON"},
			{"POST /api/links/cut [1]", 400, "must be a JSON object"},
			{`POST /api/links/cut {"broker": "1"}`, 400, "broker must be a whole number"},
			{`POST /api/links/cut {"broker": 1, "peer": 1}`, 400, "two ends"},
			{`POST /api/links/cut {"broker": 1, "peer": -1}`, 404, "no broker -1"},
			{`POST /api/links/cut {"broker": 1, "delayMs": 5}`, 400, "a cut has no delayMs"},
			{`POST /api/links/delay {"broker": 1}`, 400, "delayMs must be from 1 to 600000"},
			{`POST /api/leader {"topic": "u"}`, 404, `no topic "u"`},
			{`POST /api/leader {"topic": "t", "partition": -1}`, 404, "no partition -1"},
			{`POST /api/leader {"topic": "t", "to": 9}`, 409, "9 is no replica"},
			{`POST /api/rules {"api": "Publish", "action": "drop-reply"}`, 400, `"Publish" is none that the broker serves`},
			{`POST /api/rules {"api": "Produce", "action": "explode"}`, 400, "action must be"},
			{`POST /api/rules {"api": "Produce", "action": "error"}`, 400, `error "" is none`},
			{`POST /api/rules {"api": "Produce", "action": "error", "error": 0}`, 400, `error "0" is none`},
			{`POST /api/rules {"api": "Produce", "action": "error", "error": []}`, 400, "must be a name"},
			{`POST /api/rules {"api": "Produce", "action": "delay", "error": 1}`, 400, "takes no error"},
			{`POST /api/rules {"api": "Produce", "action": "drop-reply", "delayMs": 1}`, 400, "takes no delayMs"},
			{`POST /api/rules {"api": "Produce", "action": "drop-reply", "count": -2}`, 400, "count must be"},
			{`POST /api/rules {"api": "Produce", "action": "drop-reply", "group": "g"}`, 400, "name no group"},
			{`POST /api/rules {"api": "Heartbeat", "action": "drop-reply", "topic": "t"}`, 400, "name no topic"},
			{`POST /api/rules {"api": "Produce", "action": "drop-reply", "broker": 0}`, 404, "no broker 0"},
			{`POST /api/rules {"api": "` + strings.Repeat("x", maxBodyBytes) + `"}`, 400, "over 65536 bytes"},
			{"GET /api/rules/1", 404, "no rule 1"},
			{"DELETE /api/rules/first", 400, "no rule's id"},
			{`POST /api/wait {"group": "g", "until": "idle"}`, 400, "until must be"},
			{`POST /api/wait {"group": "g", "until": "stable", "timeoutMs": 600001}`, 400, "timeoutMs must be"},
		} {
			r.expect(c.request, c.status, c.cause)
		}
		r.expect("GET /api/state", 200, `"status":"running","controller":false}],"links":[],"rules":[]`)
	})
}

func TestRulesAndWaitsAreBounded(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, r rig) {
		const add = `POST /api/rules {"api": "Produce", "action": "delay", "delayMs": 1}`
		for range maxRules {
			r.expect(add, 200, "")
		}
		r.expect(add, 409, "remove some")
		must(0, r.client().ProduceSync(t.Context(), kgo.StringRecord("x")).FirstErr())
		r.expect(add, 200, "")
		r.expect("GET /api/rules/1", 404, "")

		const wait = `POST /api/wait {"group": "g", "until": "stable", "timeoutMs": 5}`
		var waits sync.WaitGroup
		for range maxWaits {
			waits.Go(func() { r.expect(wait, 504, "") })
		}
		synctest.Wait()
		r.expect(wait, 409, "under way")
		waits.Wait()
	})
}

func TestCallsMayOverlap(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, r rig) {
		calls := []string{
			"POST /api/brokers/#/stop", "POST /api/brokers/#/crash", "POST /api/brokers/#/cut-power", "POST /api/brokers/#/start",
			"POST /api/brokers/#/restart", "POST /api/brokers/all/start", "POST /api/reset", "GET /api/state", "DELETE /api/links",
			`POST /api/links/cut {"broker": #, "peer": 1}`, `POST /api/links/delay {"broker": #, "delayMs": 20}`, `POST /api/leader {"topic": "t"}`,
			`POST /api/rules {"api": "Produce", "action": "drop-reply"}`, `POST /api/wait {"group": "g", "until": "no-lag", "timeoutMs": 200}`,
		}
		client := r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())
		var callers sync.WaitGroup
		for seed := range uint64(4) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 25 {
					client.Produce(t.Context(), kgo.StringRecord("x"), nil)
					request := strings.ReplaceAll(calls[random.IntN(len(calls))], "#", fmt.Sprint(1+random.IntN(3)))
					if status, body := r.call(request); status == http.StatusInternalServerError {
						t.Errorf("%s: %s", request, body)
					}
					time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
				}
			})
		}
		callers.Wait()
		r.expect("POST /api/reset", 200, "")
		must(0, r.client().ProduceSync(t.Context(), kgo.StringRecord("x")).FirstErr())
	})
}

func TestANodeAmongSeparateProcessesRefusesOnlyWhatNeedsThemAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var processes []rig
		var starts sync.WaitGroup
		for id := 1; id <= 3; id++ {
			r := newRig(t, Options{Brokers: 1, InMemory: true, Topics: []broker.Topic{{Name: "t", Partitions: 1, Replicas: 3}}, Config: settings(
				fmt.Sprint("node.id=", id), fmt.Sprint("listeners=PLAINTEXT://127.0.0.1:900", id),
				"controller.quorum.voters=1@127.0.0.1:9001,2@127.0.0.1:9002,3@127.0.0.1:9003")})
			processes = append(processes, r)
			r.network.base = processes[0].network.base
			r.expect("POST /api/brokers/all/crash", 409, "still starting")
			starts.Go(func() { must(r.Begin(t.Context())) })
		}
		starts.Wait()
		r := processes[0]
		r.expect("POST /api/reset", 409, "part of a cluster of separate processes, and cannot be reset")
		r.expect(`POST /api/links/cut {"broker": 1}`, 409, "separate processes")
		r.expect("POST /api/brokers/2/crash", 404, "no broker 2 here, only 1")
		r.expect("POST /api/brokers/1/cut-power", 200, "powered-off")
		r.expect("POST /api/brokers/1/start", 200, "running")
		member := r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())
		must(0, member.ProduceSync(t.Context(), kgo.StringRecord("x")).FirstErr())
		for _, p := range processes {
			p.expect(`POST /api/wait {"group": "g", "until": "stable"}`, 200, `"members":1`)
			p.expect(`POST /api/wait {"group": "g", "until": "no-lag", "timeoutMs": 50}`, 504, "t-0 has a lag of 1")
		}
		r.expect(`POST /api/leader {"topic": "t"}`, 200, `"to":`)
	})
}
