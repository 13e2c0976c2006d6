package controller

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/controller/quorum"
	"github.com/ottla/ottla/protocol"
)

const (
	// leaderPatience outlasts an election, so that only a lost quorum fails a call.
	leaderPatience = 5 * time.Second
	// attemptTimeout ends the wait for a leader that may be cut off.
	attemptTimeout = 2 * time.Second
	minAskPause    = 2 * time.Millisecond
	maxAskPause    = 50 * time.Millisecond
)

// A Life is one registration of a broker.
type Life struct {
	ID    int32
	Epoch int64
}

// A call is a request for the quorum's leader. Exactly one field is set. All but
// Admin can be repeated without harm.
type call struct {
	Admin       *adminCall    `json:",omitempty"`
	Sync        *syncCall     `json:",omitempty"`
	Register    *Registration `json:",omitempty"`
	Heartbeat   *Heartbeat    `json:",omitempty"`
	AlterISRs   *isrCall      `json:",omitempty"`
	Damage      *damageCall   `json:",omitempty"`
	ProducerIDs *Life         `json:",omitempty"`
	Configs     *configCall   `json:",omitempty"`
}

type answer struct {
	// Leader is set, to a voter or NoLeader, by a node that did nothing as it does not lead.
	Leader *int32 `json:",omitempty"`
	verdict
	// Version is that of the leader's image afterwards.
	Version  uint64
	Number   int64      // a broker epoch, or a first producer id
	Admin    *adminCall `json:",omitempty"`
	Verdicts []verdict  `json:",omitempty"` // one for each config change
}

// A verdict is an error with a Kafka code, or none, as it travels between nodes.
type verdict struct {
	Code    int16
	Message string `json:",omitempty"`
}

func newVerdict(err error) verdict {
	if err == nil {
		return verdict{}
	}
	return verdict{protocol.Code(err), *protocol.Message(err)}
}

func (v verdict) err() error {
	if v.Code == 0 {
		return nil
	}
	return protocol.Errorf(kerr.TypedErrorForCode(v.Code), "%s", v.Message)
}

func (c *Controller) leads() bool {
	return c.quorum.IsSoleVoter() || c.quorum.Leader() == c.config.NodeID
}

// carryOut runs a call on the node that leads.
func (c *Controller) carryOut(ctx context.Context, req call) (a answer, err error) {
	switch {
	case req.Admin != nil:
		a.Admin, err = c.carryOutAdmin(ctx, req.Admin)
	case req.Sync != nil:
		err = c.sync(ctx, req.Sync)
	case req.Register != nil:
		a.Number, err = c.register(ctx, req.Register)
	case req.Heartbeat != nil:
		err = c.heartbeat(ctx, req.Heartbeat)
	case req.AlterISRs != nil:
		err = c.revise(ctx, req.AlterISRs.Broker, req.AlterISRs.apply)
	case req.Damage != nil:
		err = c.revise(ctx, req.Damage.Broker, req.Damage.apply)
	case req.ProducerIDs != nil:
		a.Number, err = c.reserveProducerIDs(ctx, *req.ProducerIDs)
	case req.Configs != nil:
		a.Verdicts, err = c.alterConfigs(ctx, req.Configs)
	default:
		err = protocol.Errorf(kerr.InvalidRequest, "the call is empty; run the same release of Ottla on every node")
	}
	a.Version = c.Image().Version
	return a, err
}

func (c *Controller) answerPeer(ctx context.Context, body json.RawMessage) json.RawMessage {
	var req call
	var a answer
	err := json.Unmarshal(body, &req)
	if err == nil && !c.leads() {
		a.Leader = new(c.quorum.Leader())
	} else if err == nil {
		a, err = c.carryOut(ctx, req)
	}
	a.verdict = newVerdict(err)
	data, _ := json.Marshal(a) // an empty answer is taken for a node that is starting
	return data
}

// errElsewhere means that nothing was done, and another voter may lead.
var errElsewhere = errors.New("no voter that can be reached leads")

// ask has the leader carry out a call, wherever it is.
func (c *Controller) ask(ctx context.Context, req call) (answer, error) {
	giveUp := time.Now().Add(leaderPatience)
	refusers := map[int32]bool{}
	for attempt, pause := 0, minAskPause; ; attempt, pause = attempt+1, min(2*pause, maxAskPause) {
		voter := c.likelyLeader(attempt)
		a, err := c.askVoter(ctx, voter, req)
		if refusal, ok := errors.AsType[*quorum.RefusedError](err); ok {
			if refusers[voter] = true; 2*len(refusers) >= len(c.quorum.Voters()) { // one alone may be the stranger
				return a, refusal
			}
		}
		lost := errors.Is(err, kerr.NotController) && req.Admin == nil && !errors.Is(err, errStopped) && !c.quorum.IsSoleVoter()
		if !lost && !errors.Is(err, errElsewhere) {
			return a, err
		}
		if time.Now().After(giveUp) || !quorum.Sleep(ctx, pause) {
			return a, protocol.Errorf(kerr.RequestTimedOut, "the controllers have no quorum; start a majority of the voters %v: %s",
				c.quorum.Voters(), strings.ReplaceAll(err.Error(), "\n", ": "))
		}
	}
}

func (c *Controller) askVoter(ctx context.Context, voter int32, req call) (a answer, err error) {
	if voter == c.config.NodeID {
		return c.carryOut(ctx, req)
	}
	body, err := json.Marshal(req)
	if err != nil {
		return a, err
	}
	if req.Admin == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
	}
	body, err = c.quorum.Call(ctx, voter, body, req.Admin == nil)
	if err != nil || len(body) == 0 {
		c.leaderHint.Store(c.voterAfter(voter))
		if err == nil || errors.Is(err, quorum.ErrNotSent) {
			return a, errors.Join(errElsewhere, err)
		}
		return a, protocol.Errorf(kerr.NotController, "controller %d did not answer, and may yet make the change: %w", voter, err)
	}
	if err := json.Unmarshal(body, &a); err != nil {
		return a, err
	}
	switch c.leaderHint.Store(voter); {
	case a.Leader != nil && *a.Leader == quorum.NoLeader:
		c.leaderHint.Store(c.voterAfter(voter))
		return a, errElsewhere
	case a.Leader != nil:
		c.leaderHint.Store(*a.Leader)
		return a, errElsewhere
	}
	return a, a.err()
}

// likelyLeader takes turns between this node's own knowledge, which an observer
// that is not being sent the log cannot renew, and what the voters said.
func (c *Controller) likelyLeader(attempt int) int32 {
	if c.leads() {
		return c.config.NodeID
	}
	if leader := c.quorum.Leader(); leader != quorum.NoLeader && attempt%2 == 0 {
		return leader
	}
	hint := c.leaderHint.Load()
	if _, isVoter := c.config.Cluster.Voters[hint]; !isVoter || hint == c.config.NodeID {
		hint = c.voterAfter(hint)
	}
	return hint
}

// voterAfter goes round the other voters.
func (c *Controller) voterAfter(node int32) int32 {
	voters := c.quorum.Voters()
	for _, voter := range voters {
		if voter > node && voter != c.config.NodeID {
			return voter
		}
	}
	if voters[0] == c.config.NodeID && len(voters) > 1 {
		return voters[1]
	}
	return voters[0]
}

// askAndSee is ask, and then waits until this node's image shows the outcome.
func (c *Controller) askAndSee(ctx context.Context, req call) (answer, error) {
	a, err := c.ask(ctx, req)
	if err != nil {
		return a, err
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	return a, c.awaitVersion(ctx, a.Version)
}
