// Package driver is what the Go programs share: it reads the checks' requests
// and writes the events that answer them. The clients package defines both.
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

// A Request is one thing to do with the library.
type Request struct {
	Verb, Bootstrap, Topic, Group string
	Login                         Login

	Protocol, Pattern, Instance string
	Stay, Hold                  string

	Batches    [][]Record
	Codec      string
	Idempotent bool
	Brake      string

	TransactionalID string
	Transactions    []Transaction
	Committed       bool

	Time  int64
	Until string

	Partitions int32
	Replicas   int16
	Configs    map[string]string
}

// A Transaction is records and an offset, and what becomes of them.
type Transaction struct {
	Records []Record
	Offset  int64
	Hold    string
	Commit  bool
}

// AwaitRelease returns once the transaction may end.
func (t Transaction) AwaitRelease() { AwaitRemoval(t.Hold) }

// AwaitRemoval returns once a file is gone.
func AwaitRemoval(file string) {
	for Exists(file) {
		time.Sleep(20 * time.Millisecond)
	}
}

// Exists reports whether a file does.
func Exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// A Delivery is a record in the hands of a share member.
type Delivery struct {
	Offset int64  `json:"offset"`
	Count  int32  `json:"count"`
	Value  string `json:"value"`
}

// Delivered reports that a record has arrived.
func Delivered(d Delivery) { emit("delivered", d) }

// Accepted reports that the broker has confirmed a record's acceptance.
func Accepted(d Delivery) { emit("accepted", d) }

// A Record is a Kafka record whose bytes are text.
type Record struct {
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Timestamp int64    `json:"timestamp"`
	Key       *string  `json:"key"`
	Value     *string  `json:"value"`
	Headers   []Header `json:"headers"`
}

// A Header is one header of a record.
type Header struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Verbs holds the function that carries out each verb.
type Verbs map[string]func(context.Context, Request) error

// Serve answers requests until its input ends, and exits at the first error.
func Serve(verbs Verbs) {
	for input := json.NewDecoder(os.Stdin); ; {
		var req Request
		if err := input.Decode(&req); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := verbs[req.Verb](context.Background(), req); err != nil {
			log.Fatal(fmt.Errorf("%s: %w", req.Verb, err))
		}
		emit("done", true)
	}
}

// Pause waits a moment if the brake is on.
func (req Request) Pause() {
	if Exists(req.Brake) {
		time.Sleep(200 * time.Millisecond)
	}
}

// Received reports a record, and whether it is the one that ends the request.
func (req Request) Received(r Record) (last bool) {
	emit("record", r)
	return r.Value != nil && *r.Value == req.Until
}

// Listed reports a topic.
func Listed(topic string) { emit("topic", topic) }

// emit makes a single write, so that goroutines' lines never mix.
func emit(kind string, value any) {
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{kind: value}); err != nil {
		log.Fatal(err)
	}
}

// Bytes converts text, keeping null as nil.
func Bytes(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

// Text converts bytes, keeping nil as null.
func Text(b []byte) *string {
	if b == nil {
		return nil
	}
	return new(string(b))
}

// NullableConfigs returns the configs in the form of the wire protocol.
func (req Request) NullableConfigs() map[string]*string {
	configs := map[string]*string{}
	for name, value := range req.Configs {
		configs[name] = &value
	}
	return configs
}
