package kafkacli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	localBroker = "localhost:9092"
	retryPause  = 100 * time.Millisecond
)

func (c *call) bootstrap(p properties) string {
	if c.has("bootstrap-server") {
		return c.text("bootstrap-server")
	}
	return cmp.Or(p["bootstrap.servers"], localBroker)
}

// open makes the client, and waits for nothing.
func (c *call) open(p properties, more ...kgo.Opt) error {
	if c.has("zookeeper") {
		c.logf("Notice: there is no ZooKeeper, so the broker at %s is asked instead. Name another with --bootstrap-server.\n", c.bootstrap(p))
	}
	options, err := p.options(c.bootstrap(p))
	if err == nil {
		c.client, err = kgo.NewClient(append(append(options, kgo.MetadataMinAge(retryPause)), more...)...)
	}
	if err != nil {
		return rejection{err}
	}
	c.admin, c.disconnect = kadm.NewClient(c.client), sync.OnceFunc(c.client.Close)
	return nil
}

// connect is for the tools that only administer.
func (c *call) connect() error {
	p, err := c.properties("command-config", "")
	if err != nil {
		return err
	}
	return c.connectWith(p)
}

// connectWith waits for a broker as Kafka's tools do, which set-up scripts rely on.
func (c *call) connectWith(p properties, more ...kgo.Opt) error {
	if err := c.open(p, more...); err != nil {
		return err
	}
	patience, _ := p.duration("default.api.timeout.ms", time.Minute) // open has checked it
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	var cause error
	for {
		err := c.client.Ping(ctx)
		if err == nil || isFinal(err) {
			return err
		}
		if cause == nil && ctx.Err() == nil {
			c.logf("WARN No broker answers at %s: %v. Trying for %s.\n", c.bootstrap(p), err, patience)
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if !pause(ctx) {
			return exception{class: kafkaErrors + "TimeoutException", message: fmt.Sprintf("Timed out waiting for a node assignment: %v", cause)}
		}
	}
}

// isFinal says that a broker was reached, and one side refused the other.
func isFinal(err error) bool {
	code, answered := errors.AsType[*kerr.Error](err)
	return answered && !code.Retriable || isTLSRefusal(err)
}

// isTLSRefusal knows the broker's alert by the only sign that crypto/tls gives.
func isTLSRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, failed := errors.AsType[*net.OpError](err)
	return untrusted || failed && op.Op == "remote error"
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}

// metadata has every topic that the user may see.
func (c *call) metadata() (*kmsg.MetadataResponse, error) {
	return kmsg.NewPtrMetadataRequest().RequestWith(c.ctx, c.client)
}

func (c *call) brokers(ctx context.Context) ([]kmsg.MetadataResponseBroker, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	return resp.Brokers, nil
}
