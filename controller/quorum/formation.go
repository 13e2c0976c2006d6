package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// There is no formatting step, so a voter with a wiped disk looks like a new one.
// A quorum therefore forms only when every voter answers that nothing was ever
// decided. An empty voter that hears otherwise takes no part in elections, across
// restarts too, until it holds all that was committed.

// catchingUpKey is 1 in the stable store of such a voter.
const catchingUpKey = "CatchingUp"

// waitingNotice is how long a node waits for others before it says so.
const waitingNotice = 5 * time.Second

// A RefusedError is another node's refusal, which trying again will not mend.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// A probe's answer says how far a node has come.
type probe struct {
	// Used means that a leader has written to the node, now or before its log was lost.
	Used bool `json:"used"`
	// Life tells processes apart.
	Life string `json:"life"`
	// Voters are the ids that the node's settings name.
	Voters []int32 `json:"voters"`
}

func (q *Quorum) answerProbe() *probe {
	last, err := q.config.Stores.Log.LastIndex()
	return &probe{Used: err != nil || last > 1 || q.config.Returning || q.catchingUp.Load(), Life: q.life, Voters: q.Voters()}
}

// prepareVoter readies the stores of one of several voters.
func (q *Quorum) prepareVoter(ctx context.Context) error {
	stores := q.config.Stores
	if err := q.checkIDIsFree(ctx); err != nil {
		return err
	}
	flag, err := stores.Stable.GetUint64([]byte(catchingUpKey))
	if err != nil && err.Error() != "not found" { // how Raft itself tells a missing key
		return err
	}
	q.catchingUp.Store(flag == 1)
	if used, err := raft.HasExistingState(stores.Log, stores.Stable, stores.Snapshots); used || flag == 1 || err != nil {
		return err
	}
	formed := q.config.Returning
	if !formed {
		if formed, err = q.findCluster(ctx); err != nil {
			return err
		}
	}
	if formed {
		q.catchingUp.Store(true)
		return stores.Stable.SetUint64([]byte(catchingUpKey), 1)
	}
	return stores.Log.StoreLog(firstConfiguration(q.Voters()))
}

// checkIDIsFree asks whoever is at this voter's address. A node need not be able
// to reach its own, so no answer is no fault.
func (q *Quorum) checkIDIsFree(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*maxRetryPause)
	defer cancel()
	self := q.config.NodeID
	answer, err := q.peers.call(ctx, self, q.config.Voters[self], message{Probe: &probe{}}, false)
	if err == nil && answer.Probe != nil && answer.Probe.Life != q.life {
		return fmt.Errorf("node id %d is in use by the controller at %s; give this node another node.id", self, q.config.Voters[self])
	}
	return nil
}

// findCluster waits until some voter has been used, or all have said that they have not.
func (q *Quorum) findCluster(ctx context.Context) (formed bool, err error) {
	silent := slices.DeleteFunc(q.Voters(), func(id int32) bool { return id == q.config.NodeID })
	notice := time.Now().Add(waitingNotice)
	for pause := minRetryPause; ; pause = min(2*pause, maxRetryPause) {
		var cause error
		for _, id := range slices.Clone(silent) {
			found, err := q.probe(ctx, id)
			if _, refused := errors.AsType[*RefusedError](err); refused {
				return false, err
			} else if err != nil {
				cause = err
			} else if found.Used {
				return true, nil
			} else {
				silent = slices.DeleteFunc(silent, func(other int32) bool { return other == id })
			}
		}
		if len(silent) == 0 {
			return false, nil
		}
		if time.Now().After(notice) {
			q.config.Logger.Warn("waiting for every voter, to form a new cluster", "missing", silent, "cause", cause)
			notice = time.Now().Add(6 * waitingNotice)
		}
		if !Sleep(ctx, pause) {
			return false, ctx.Err()
		}
	}
}

func (q *Quorum) probe(ctx context.Context, id int32) (*probe, error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	answer, err := q.peers.call(ctx, id, q.config.Voters[id], message{Probe: &probe{}}, true)
	switch {
	case err != nil:
		return nil, err
	case answer.Probe == nil:
		return nil, errors.New("the answer is empty")
	case !slices.Equal(answer.Probe.Voters, q.Voters()):
		return nil, &RefusedError{fmt.Sprintf("node %d has the voters %v, and this node %v; give all nodes the same controller.quorum.voters",
			id, answer.Probe.Voters, q.Voters())}
	}
	return answer.Probe, nil
}

// CatchingUp reports whether this voter stays out of elections until CaughtUp.
func (q *Quorum) CatchingUp() bool { return q.catchingUp.Load() }

// CaughtUp says that the machine holds all that a leader had committed when this node started.
func (q *Quorum) CaughtUp() error {
	if err := q.config.Stores.Stable.SetUint64([]byte(catchingUpKey), 0); err != nil {
		return err
	}
	q.catchingUp.Store(false)
	return nil
}
