package clients

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const pollInterval = 25 * time.Millisecond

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
}

type lease struct {
	*process
	from *pool
}

// runTrial leaves no process busy and no topic or group behind, however it ends.
func runTrial(ctx context.Context, c check, t *trial, timeout time.Duration) (err error) {
	if c.needsPartner {
		if t.partners, err = newPool(ctx, t.client.partner().program, t.opts.Dir); err != nil {
			return err
		}
		defer t.partners.close()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	if t.cluster, err = connect(ctx, t.opts.Bootstrap); err != nil {
		return err
	}
	defer t.kafka.Close()
	// Processes end first, or they could make a topic again by asking for it.
	err = t.release(c.run(ctx, t))
	return errors.Join(err, t.clean(context.WithoutCancel(ctx)))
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

// begin hands a request to a process that is not busy.
func (t *trial) begin(ctx context.Context, from *pool, req request) (*process, error) {
	t.requests++
	req.Bootstrap = t.opts.Bootstrap
	if req.Verb == "consume" {
		req.Group = fmt.Sprint(t.prefix, "reader-", t.requests)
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

// A final error is one that waiting cannot cure.
type final struct{ error }

// await repeats an attempt until it succeeds or its error is final. Brokers show
// a change some time after they acknowledge it, and each at its own time.
func await(ctx context.Context, attempt func() error) error {
	var last error
	for {
		err := attempt()
		if _, isFinal := errors.AsType[final](err); err == nil || isFinal {
			return err
		}
		if last == nil || ctx.Err() == nil { // an attempt that was cut short says nothing
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(pollInterval):
		}
	}
}
