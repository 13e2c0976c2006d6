package clients

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A relay stands between a client and a listener without TLS. It tells a login
// that was renewed from a connection that was made again, which look alike to a
// library's user. It may be used concurrently.
type relay struct {
	listener net.Listener
	broker   string
	// brokers and own are the two addresses as responses spell them.
	brokers, own []byte
	stop         context.CancelFunc
	running      sync.WaitGroup
	served       sync.Map // has the kmsg.Key of what was answered after a renewal
}

func startRelay(ctx context.Context, broker string) (*relay, error) {
	target, err := netip.ParseAddrPort(broker)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(target.Addr(), 0).String())
	if err != nil {
		return nil, err
	}
	spell := func(port int) []byte {
		return binary.BigEndian.AppendUint32([]byte(target.Addr().String()), uint32(port))
	}
	r := &relay{listener: listener, broker: broker, brokers: spell(int(target.Port())), own: spell(listener.Addr().(*net.TCPAddr).Port)}
	ctx, r.stop = context.WithCancel(ctx)
	r.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

func (r *relay) address() string { return r.listener.Addr().String() }

func (r *relay) servedAfterRenewal(key kmsg.Key) bool {
	_, served := r.served.Load(key)
	return served
}

func (r *relay) close() {
	r.stop()
	_ = r.listener.Close()
	r.running.Wait()
}

func (r *relay) serve(ctx context.Context, client net.Conn) {
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", r.broker)
	if err != nil {
		_ = client.Close()
		return
	}
	hangUp := func() { _, _ = client.Close(), broker.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	defer hangUp()
	var renewed sync.Map // keys by correlation id
	r.running.Go(func() {
		defer hangUp()
		logins := 0
		copyFrames(broker, client, func(req []byte) []byte {
			if key := kmsg.Key(binary.BigEndian.Uint16(req)); key == kmsg.SASLHandshake {
				logins++
			} else if logins > 1 {
				renewed.Store(string(req[4:8]), key)
			}
			return req
		})
	})
	copyFrames(client, broker, func(resp []byte) []byte {
		if key, ok := renewed.LoadAndDelete(string(resp[:4])); ok {
			r.served.Store(key, true)
		}
		return bytes.ReplaceAll(resp, r.brokers, r.own) // or the client would go round the relay
	})
}

// copyFrames passes on what see makes of each frame, which must be of the same length.
func copyFrames(to io.Writer, from io.Reader, see func([]byte) []byte) {
	const shortest, longest = 8, 1 << 20
	for {
		var size uint32
		if binary.Read(from, binary.BigEndian, &size) != nil || size > longest {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		if size >= shortest {
			frame = see(frame)
		}
		if _, err := to.Write(append(binary.BigEndian.AppendUint32(nil, size), frame...)); err != nil {
			return
		}
	}
}
