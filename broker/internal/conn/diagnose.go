package conn

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/protocol"
)

// Diagnosed is the client as a diagnosis names it.
func (c *Client) Diagnosed() diagnose.Client {
	if c.Identity == nil {
		return diagnose.Client{}
	}
	return diagnose.Client{ID: c.ID, Host: c.Address.String(), Listener: c.Listener}
}

func newTrail(socket net.Conn) *diagnose.Trail {
	local, _ := netip.ParseAddrPort(socket.LocalAddr().String())
	return &diagnose.Trail{Local: netip.AddrPortFrom(local.Addr().Unmap().WithZone(""), local.Port())}
}

// diagnoseFrame looks at what has arrived of a frame whose length was refused. It waits for no more.
func (c *connection) diagnoseFrame() {
	const clientIDAt = protocol.PrefixSize + 4
	head, _ := c.reader.Peek(c.reader.Buffered())
	board, client := c.server.config.Diagnoses, c.client.Diagnosed()
	if tlsHandshake := []byte{22, 3}; c.listener.TLS == nil && bytes.HasPrefix(head, tlsHandshake) {
		board.SentTLS(client, c.listener.SecurityProtocol())
		c.diagnosed = true
		return
	}
	if len(head) < clientIDAt+2 {
		return
	}
	size := int(int32(binary.BigEndian.Uint32(head)))
	if api, err := protocol.Admit(head[protocol.LengthSize:], 0); err != nil || api.Key != kmsg.Produce || size <= c.server.config.MaxRequestBytes {
		return
	}
	if length, id := int(binary.BigEndian.Uint16(head[clientIDAt:])), head[clientIDAt+2:]; length <= len(id) {
		client.ID = string(id[:length])
	}
	board.FrameTooLarge(client, size, c.server.config.MaxRequestBytes)
	c.diagnosed = true
}

// diagnoseHandshake knows a client's first request by its small length and its key.
func (c *connection) diagnoseHandshake(err error) {
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		if head := header.RecordHeader; head[0] == 0 && head[1] == 0 && head[2]|head[3] != 0 && head[4] == 0 {
			c.server.config.Diagnoses.SentPlaintext(c.client.Diagnosed(), c.listener.SecurityProtocol())
			c.diagnosed = true
		}
	}
}

func (c *connection) diagnoseLogin(failure error) {
	if c.ctx.Err() == nil {
		c.server.config.Diagnoses.LoginFailed(c.client.Diagnosed(), failure, c.session.Remedy())
		c.diagnosed = true
	}
}
