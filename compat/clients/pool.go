package clients

import (
	"context"
	"sync"
)

// A pool starts one installed program's processes, and keeps the idle ones for
// later checks. It may be used concurrently.
type pool struct {
	start func() (*process, error)

	mu   sync.Mutex
	idle []*process
}

// newPool installs the program. The pool may be closed even after an error.
func newPool(ctx context.Context, prog program, checkout string) (*pool, error) {
	dir, err := prog.install(ctx, checkout)
	return &pool{start: func() (*process, error) { return startProcess(ctx, prog, dir) }}, err
}

func (p *pool) take() (*process, error) {
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		return p.start()
	}
	defer p.mu.Unlock()
	taken := p.idle[0]
	p.idle = p.idle[1:]
	return taken, nil
}

func (p *pool) put(idle *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idle)
}

// close stops the idle processes, once no check is running.
func (p *pool) close() {
	for _, idle := range p.idle {
		idle.close()
	}
}
