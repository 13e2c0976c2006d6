package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/upkeep"
)

// A trial is one check of one client. It owns the processes that it takes, and
// the topics and groups under its cluster's prefix. One goroutine uses it.
type trial struct {
	*cluster
	client   Client
	opts     Options
	programs *pool
	partners *pool // nil unless the check needs them
	taken    []lease
	requests int
	protocol Protocol
	// address and login are how the client under test connects.
	address string
	login   *login
	// Only a secured check has these.
	secured *secured.Broker
	files   string
}

type lease struct {
	*process
	from *pool
}

// runTrial leaves no process busy and no topic or group behind, however it ends.
func runTrial(ctx context.Context, c check, t *trial, timeout time.Duration) (err error) {
	ctx, end := t.opts.Audit.Begin(ctx, c.name)
	defer func() { end(err == nil) }()
	if c.needsPartner {
		if t.partners, err = newPool(ctx, t.client.partner().program, t.opts.Dir); err != nil {
			return err
		}
		defer t.partners.close()
	}
	t.address, t.protocol = t.opts.Bootstrap, c.protocol
	if c.secured {
		if t.secured, err = t.opts.Secured.Broker(ctx); err != nil {
			return err
		}
		t.address = t.secured.Address(secured.Plaintext)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	if t.cluster, err = connect(ctx, t.address); err != nil {
		return err
	}
	defer t.kafka.Close()
	err = c.run(ctx, t)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	// Processes end first, or they could make a topic again by asking for it.
	err = t.release(err)
	return errors.Join(err, upkeep.Clean(ctx, t.kafka, t.prefix, t.topic))
}

// release gives the processes back or, after a failure, kills them and adds their output to it.
func (t *trial) release(failure error) error {
	for _, l := range t.taken {
		if failure == nil {
			l.from.put(l.process)
		} else if output := l.stop(); output != "" {
			failure = fmt.Errorf("%w\n--- the client's last output:\n%s", failure, output)
		}
	}
	return failure
}

// discard ends a process that is of no more use, though the check goes on.
func (t *trial) discard(p *process) {
	p.stop()
	t.taken = slices.DeleteFunc(t.taken, func(l lease) bool { return l.process == p })
}

// await is upkeep.Await, but gives up once one of the check's programs has exited.
func (t *trial) await(ctx context.Context, attempt func() error) error {
	return upkeep.Await(ctx, func() error {
		for _, l := range t.taken {
			if _, err := l.progress(); err != nil {
				return upkeep.Final(err)
			}
		}
		return attempt()
	})
}

// begin hands a request to a process that is not busy.
func (t *trial) begin(ctx context.Context, from *pool, req request) (*process, error) {
	t.requests++
	req.Bootstrap, req.Login = t.address, t.login
	if req.Verb == "consume" {
		req.Group = fmt.Sprint(t.prefix, "reader-", t.requests)
	} else if req.Protocol == "" {
		req.Protocol = t.protocol
	}
	if req.Group != "" {
		if err := t.awaitCoordinator(ctx, req.Group); err != nil {
			return nil, err
		}
	}
	p, err := t.idleProcess(from)
	if err != nil {
		return nil, err
	}
	p.send(ctx, req)
	return p, nil
}

func (t *trial) idleProcess(from *pool) (*process, error) {
	for _, l := range t.taken {
		if r, _ := l.progress(); r.done && l.from == from {
			return l.process, nil
		}
	}
	p, err := from.take()
	if err == nil {
		t.taken = append(t.taken, lease{p, from})
	}
	return p, err
}

// do has a request carried out.
func (t *trial) do(ctx context.Context, by *pool, req request) (reply, error) {
	p, err := t.begin(ctx, by, req)
	if err != nil {
		return reply{}, err
	}
	r, err := p.wait(ctx)
	if err != nil {
		return r, fmt.Errorf("%s: %w", req.Verb, err)
	}
	return r, nil
}
