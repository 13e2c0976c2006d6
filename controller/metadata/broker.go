package metadata

import (
	"net"
	"strconv"

	"github.com/ottla/ottla/protocol"
)

// A Broker is the newest registration of one node.
type Broker struct {
	ID int32 `json:"id"`
	// Epoch rises with every registration, which tells a broker's lives apart.
	Epoch       int64         `json:"epoch"`
	Rack        string        `json:"rack,omitempty"`
	DirectoryID protocol.UUID `json:"directoryId"`
	// A Fenced broker is given no leadership and joins no ISR.
	Fenced    bool       `json:"fenced,omitempty"`
	Endpoints []Endpoint `json:"endpoints"`
	// Stopped means that it asked to be fenced, and stays so until it registers again.
	Stopped bool `json:"stopped,omitempty"`
	// LiveEpoch is the epoch of its last life that was unfenced.
	LiveEpoch int64 `json:"liveEpoch,omitempty"`
	// Incarnation is drawn at each start, so that a repeated registration is known as one.
	Incarnation protocol.UUID `json:"incarnation,omitzero"`
	// PeerAddress is where a broker that is no voter is sent the metadata log.
	PeerAddress string `json:"peerAddress,omitempty"`
}

// IsLive reports whether the broker, which may be nil, is registered and not fenced.
func (b *Broker) IsLive() bool { return b != nil && !b.Fenced }

// An Endpoint is the address that a broker advertises for one listener.
type Endpoint struct {
	Listener string `json:"listener"`
	Host     string `json:"host"`
	Port     int32  `json:"port"`
}

// Address is the endpoint as HOST:PORT.
func (e Endpoint) Address() string { return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))) }

// Endpoint returns the broker's address on the named listener, if it has one.
func (b *Broker) Endpoint(listener string) (Endpoint, bool) {
	for _, endpoint := range b.Endpoints {
		if endpoint.Listener == listener {
			return endpoint, true
		}
	}
	return Endpoint{}, false
}
