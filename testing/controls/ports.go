package controls

import (
	"net"
	"strconv"
	"sync"
)

// ports keeps the ports of brokers that are down from everybody else, where the
// system can do that and still refuse connections. A nil one keeps none.
type ports struct {
	mu   sync.Mutex
	held map[string]placeholder // by address
}

func (p *ports) hold(address net.Addr) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if held, err := newPlaceholder(address.(*net.TCPAddr)); err == nil { // otherwise the restart takes its chance
		p.held[address.String()] = held
	}
}

// listen lets open have the port, which is at no moment free.
func (p *ports) listen(address string, open func() (net.Listener, error)) (net.Listener, error) {
	if p == nil {
		return open()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, port, _ := net.SplitHostPort(address)
	share := func(shared bool) {
		for _, held := range p.held {
			if strconv.Itoa(held.port) == port {
				held.share(shared)
			}
		}
	}
	share(true)
	defer share(false)
	l, err := open()
	if err != nil {
		return nil, err
	}
	if held, ok := p.held[l.Addr().String()]; ok {
		held.close()
		delete(p.held, l.Addr().String())
	}
	return l, nil
}

func (p *ports) release() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range p.held {
		held.close()
	}
	clear(p.held)
}
