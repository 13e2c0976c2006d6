package replica

import (
	"time"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// BeginVerification returns the guard to append a transactional batch with. If
// that is pending, the transaction coordinator must confirm the claim first.
func (l *Leader) BeginVerification(claim logdir.Claim) (logdir.Guard, error) {
	if !claim.Adds && !l.partition.set.Config().VerifyTransactions {
		return logdir.Guard{}, nil
	}
	return l.partition.log.BeginVerification(claim, time.Now().UnixMilli())
}

// AppendMarker ends a producer's transaction, and returns the offset after the
// marker. The transaction is undecided until AwaitCommit of that offset succeeds.
func (l *Leader) AppendMarker(m batch.Marker) (protocol.Offset, error) {
	if err := l.checkISR(); err != nil {
		return 0, err
	}
	settings := l.partition.currentSettings()
	m.LogAppendTime = settings.rules.LogAppendTime
	appended, err := l.partition.log.AppendMarker(m, l.Epoch, settings.rolling, time.Now().UnixMilli())
	if err == nil {
		l.partition.advance()
	}
	return appended.Next, err
}

// Producers returns what the replica remembers of its producers.
func (v *View) Producers() []logdir.ProducerState { return v.partition.log.Producers() }
