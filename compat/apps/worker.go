package apps

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/reference"
)

// restInterval spares a worker that is starting, for which a request is much work.
const restInterval = 500 * time.Millisecond

// A worker is Kafka Connect in distributed mode.
type worker struct {
	*program
	trial *trial
	url   string
}

// workerSettings are those that MirrorMaker 2 shares with any other worker.
func (t *trial) workerSettings() map[string]string {
	settings := map[string]string{
		"bootstrap.servers": t.servers(), "group.id": t.prefix + "workers", "plugin.discovery": "service_load",
		"offset.flush.interval.ms": "1000", "scheduled.rebalance.max.delay.ms": "0",
	}
	for _, store := range []string{"config", "offset", "status"} {
		settings[store+".storage.topic"] = t.prefix + store
		settings[store+".storage.replication.factor"] = strconv.Itoa(t.replicas())
	}
	return settings
}

func (t *trial) startWorker(ctx context.Context, name string, more map[string]string) (*worker, error) {
	addresses, err := reference.FreeAddresses(ctx, 1)
	if err != nil {
		return nil, err
	}
	w, settings := &worker{trial: t, url: "http://" + addresses[0]}, t.workerSettings()
	settings["listeners"] = w.url
	maps.Copy(settings, more)
	if w.program, err = t.startJava(ctx, name, "org.apache.kafka.connect.cli.ConnectDistributed", settings); err != nil {
		return nil, err
	}
	return w, w.await(ctx, "starting "+name, func(ctx context.Context) error { return w.call(ctx, http.MethodGet, "/health", nil, new(any)) })
}

// create returns once the connector is stored. Its tasks start later.
func (w *worker) create(ctx context.Context, connector string, config map[string]string) error {
	return w.await(ctx, "creating "+connector, func(ctx context.Context) error {
		return w.call(ctx, http.MethodPut, "/connectors/"+connector+"/config", config, new(any))
	})
}

// await also gives up once a connector or a task has failed.
func (w *worker) await(ctx context.Context, step string, attempt func(context.Context) error) error {
	return w.trial.await(ctx, step, func(ctx context.Context) error {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		time.Sleep(restInterval)
		if failure := w.failedTask(ctx); failure != nil {
			return upkeep.Final(failure)
		}
		return err
	})
}

func (w *worker) failedTask(ctx context.Context) error {
	type status struct{ State, Trace string }
	var connectors map[string]struct {
		Status struct {
			Connector status
			Tasks     []status
		}
	}
	_ = w.call(ctx, http.MethodGet, "/connectors?expand=status", nil, &connectors) // a worker that is busy knows of no failure
	for name, c := range connectors {
		for _, s := range append(c.Status.Tasks, c.Status.Connector) {
			if s.State == "FAILED" {
				return fmt.Errorf("%s has failed: %s", name, s.Trace)
			}
		}
	}
	return nil
}

func (w *worker) call(ctx context.Context, method, path string, config map[string]string, answer any) (err error) {
	var body []byte
	if config != nil {
		if body, err = json.Marshal(config); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, w.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, body)
	}
	return json.Unmarshal(body, answer)
}
