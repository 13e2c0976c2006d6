package group

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ottla/ottla/broker/internal/coordinator"
)

// A Protocol is one way of assigning work that a member supports, with metadata
// that only the group's leader reads.
type Protocol struct {
	Name     string
	Metadata []byte
}

// An Identity is how a request names a member.
type Identity struct {
	MemberID   string
	InstanceID *string // set for a static member (KIP-345)
}

// A MemberInfo is what the coordinator tells others about a member.
type MemberInfo struct {
	Identity
	ClientID   string
	ClientHost string
	Metadata   []byte // for the group's protocol
	Assignment []byte
}

type member struct {
	Identity
	clientID         string
	clientHost       string
	sessionTimeout   time.Duration
	rebalanceTimeout time.Duration
	protocols        []Protocol // most preferred first; names are distinct
	assignment       []byte

	isNew        bool // until its first join completes
	awaitingJoin coordinator.Reply[JoinResult]
	awaitingSync coordinator.Reply[SyncResult]
	session      coordinator.Timer
}

// newMemberID starts the id with the instance id or client id, which clients
// rely on. That part is cut if the id would not fit a string of the protocol,
// since it is stored and goes into other clients' responses.
func newMemberID(prefix, uuid string) string {
	if room := math.MaxInt16 - len(uuid) - 1; len(prefix) > room {
		prefix = strings.ToValidUTF8(prefix[:room], "")
	}
	return prefix + "-" + uuid
}

// ownProtocols copies a request's protocols, keeping the first of each name.
func ownProtocols(requested []Protocol) []Protocol {
	owned := make([]Protocol, 0, len(requested))
	seen := make(map[string]bool, len(requested))
	for _, p := range requested {
		if !seen[p.Name] {
			seen[p.Name] = true
			owned = append(owned, Protocol{p.Name, bytes.Clone(p.Metadata)})
		}
	}
	return owned
}

func sameProtocols(some, others []Protocol) bool {
	return slices.EqualFunc(some, others, func(a, b Protocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
}

// metadata returns nothing if no protocol is named.
func (m *member) metadata(protocol *string) []byte {
	for _, p := range m.protocols {
		if protocol != nil && p.Name == *protocol {
			return p.Metadata
		}
	}
	return nil
}

// answerSync answers the member's waiting SyncGroup, if it has one.
func (m *member) answerSync(step *coordinator.Step, result SyncResult) (waited bool) {
	if m.awaitingSync == nil {
		return false
	}
	m.awaitingSync(step, result)
	m.awaitingSync = nil
	return true
}
