package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"syscall"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
)

// An Address is where the clients of one listener are told to connect.
type Address struct {
	Listener, Advertised string
	// Port is the bound one, which may differ from the advertised one.
	Port int
}

// Addresses returns each client listener's address, in the order of the settings.
func (b *Broker) Addresses() (addresses []Address) {
	for _, l := range b.clientListeners() {
		addresses = append(addresses, Address{l.Name, net.JoinHostPort(l.AdvertisedHost, strconv.Itoa(l.AdvertisedPort)), l.Port})
	}
	return addresses
}

type listener struct {
	config.Listener
	network Network
	demands *auth.Listener
	sockets []net.Listener
	serving bool
}

func (b *Broker) clientListeners() []*listener { return b.listeners[:len(b.config.Listeners)] }

// reservePorts finds a busy port before anything is written. A fixed port is
// closed again until the broker is ready, since health checks take a successful
// connect to mean just that. Nobody knows a free one yet, so it stays open.
func (b *Broker) reservePorts(ctx context.Context) error {
	all := b.config.Listeners
	if cluster := b.config.Cluster; cluster != nil && cluster.ControllerListener != nil {
		all = append(slices.Clip(all), *cluster.ControllerListener)
	}
	for _, settings := range all {
		demands, err := auth.NewListener(ctx, settings.Name, b.config.Security.Listeners[settings.Name], b.image)
		if err != nil {
			return err
		}
		l := &listener{Listener: settings, network: b.options.Network, demands: demands}
		b.listeners = append(b.listeners, l)
		b.onClose(l.close)
		if err := l.open(ctx); err != nil {
			return err
		}
		if l.Port = portOf(l.sockets[0]); l.AdvertisedPort == 0 {
			l.AdvertisedPort = l.Port
		}
		if settings.Port != 0 {
			l.close()
		}
	}
	return nil
}

func portOf(socket net.Listener) int { return socket.Addr().(*net.TCPAddr).Port }

func (l *listener) open(ctx context.Context) (err error) {
	if l.sockets != nil {
		return nil
	}
	if err = l.bindPatiently(ctx); err == nil {
		return nil
	}
	remedy := "choose an address of this machine"
	if isAddressInUse(err) {
		remedy = "stop the program that has the port, or choose another"
	}
	return fmt.Errorf("listener %s: %w: %s with --listen or the listeners setting", l.Name, err, remedy)
}

func (l *listener) bindPatiently(ctx context.Context) (err error) {
	// A port that is free on one loopback may be taken on the other.
	const freePortAttempts = 10
	for range freePortAttempts {
		if err = l.bind(ctx); err == nil || l.Port != 0 {
			break
		}
	}
	return err
}

func (l *listener) bind(ctx context.Context) error {
	hosts, port := []string{l.Host}, l.Port
	if l.Host == "localhost" { // clients may resolve it to either
		hosts = []string{"127.0.0.1", "::1"}
	}
	for i, host := range hosts {
		socket, err := l.network.Listen(ctx, net.JoinHostPort(host, strconv.Itoa(port)))
		if err == nil {
			l.sockets, port = append(l.sockets, socket), portOf(socket)
		} else if i == 0 || isAddressInUse(err) { // otherwise this machine has no IPv6
			l.close()
			return err
		}
	}
	return nil
}

func isAddressInUse(err error) bool {
	const windowsAddressInUse = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddressInUse)
}

func (l *listener) close() {
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
	l.sockets = nil
}
