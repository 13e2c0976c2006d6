package kafkacli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/testing/kafkatest"
)

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// Otherwise the next owner prints them again, and a late commit takes the group back.
func TestPartitionsAreKeptWhileTheirRecordsArePrinted(t *testing.T) {
	address := kafkatest.Start(t, kafkatest.Topic("t", 1)).Addr()
	if status := Run(t.Context(), []string{"console-producer", "--topic", "t", "--sync", "--bootstrap-server", address}, strings.NewReader("line\n"), t.Output(), t.Output()); status != 0 {
		t.Fatalf("the producer ended with %d", status)
	}
	o, parseErr := consumerTool().parse(strings.Fields("--topic t --group g --from-beginning --max-messages 1 --bootstrap-server " + address))
	c, events := &consumer{call: &call{options: o, ctx: t.Context(), log: io.Discard}}, make(chan string, 16)
	p, propertiesErr := c.consumerProperties()
	f, formatterErr := c.formatter()
	options, optionsErr := c.clientOptions(p)
	c.mu.Lock()
	openErr := c.open(p, append(options,
		kgo.OnPartitionsCallbackBlocked(func(context.Context, *kgo.Client) { events <- "waited" }),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { events <- "revoked" }))...)
	c.mu.Unlock()
	if err := errors.Join(parseErr, propertiesErr, formatterErr, optionsErr, openErr); err != nil {
		t.Fatal(err)
	}
	defer c.disconnect()
	first := ""
	c.out = writerFunc(func(line []byte) (int, error) {
		c.client.ForceRebalance()
		first = <-events
		return len(line), nil
	})
	if err := c.consume(t.Context(), f, address); err != nil || first != "waited" {
		t.Errorf("the rebalance %s: %v", first, err)
	}
}
