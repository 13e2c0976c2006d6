package reference

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// No system gives these ports out by itself, to a listener on port 0 or to an outgoing connection.
const firstPort, lastPort = 20_000, 32_000

// claims holds a UDP socket on each port that was given out, until the process
// ends. That keeps other callers off it, in any process, and leaves TCP free.
var claims sync.Map

// FreeAddresses returns loopback addresses that stay free until a server takes them.
func FreeAddresses(ctx context.Context, n int) (addresses []string, err error) {
	const attempts = 100
	for failures := 0; len(addresses) < n; {
		address := fmt.Sprint("127.0.0.1:", firstPort+rand.IntN(lastPort-firstPort))
		if err := claim(ctx, address); err == nil {
			addresses = append(addresses, address)
		} else if failures++; failures == attempts {
			return nil, fmt.Errorf("no free port was found: %w", err)
		}
	}
	return addresses, nil
}

func claim(ctx context.Context, address string) error {
	token, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return errors.Join(err, token.Close())
	}
	claims.Store(address, token)
	return listener.Close()
}
