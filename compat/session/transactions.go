package session

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// MadeUpEpoch is the lowest coordinator epoch that a transcript shows. A real one
// is lower, and counts the cluster's elections.
const MadeUpEpoch = 1000

// TransactionalID returns the full name of one of the session's transactional ids.
// No request removes one, so a script that uses it changes the cluster for days.
func (s *Session) TransactionalID(name string) string { return s.prefix + name }

// TransactionCoordinator returns the broker that coordinates a transactional id,
// once every broker knows it, and it has loaded the id and can give out producer ids.
func (s *Session) TransactionCoordinator(id string) (node int32) {
	find := kmsg.NewPtrFindCoordinatorRequest()
	find.Version, find.CoordinatorType, find.CoordinatorKey = 1, 1, id
	for _, asked := range s.Nodes() {
		s.Until("a transaction coordinator", func() bool {
			found := s.AskNode(asked, find).(*kmsg.FindCoordinatorResponse)
			node = found.NodeID
			return found.ErrorCode == 0 && !kerr.IsRetriable(kerr.ErrorForCode(s.transaction(node, id).ErrorCode))
		})
	}
	// This also uses up producer id 0, which a transcript would leave out as a default.
	s.Until("a block of producer ids", func() bool {
		return s.AskNode(node, kmsg.NewPtrInitProducerIDRequest()).(*kmsg.InitProducerIDResponse).ErrorCode == 0
	})
	return node
}

// AwaitTransaction waits until the transaction is in none of the states, nor
// waiting for its markers, which are written after the reply. It returns the state.
func (s *Session) AwaitTransaction(coordinator int32, id string, leave ...string) (state string) {
	s.Until("a transaction to end", func() bool {
		state = s.transaction(coordinator, id).State
		return !strings.HasPrefix(state, "Prepare") && !slices.Contains(leave, state)
	})
	return state
}

func (s *Session) transaction(coordinator int32, id string) kmsg.DescribeTransactionsResponseTransactionState {
	req := kmsg.NewPtrDescribeTransactionsRequest()
	req.TransactionalIDs = []string{id}
	return s.AskNode(coordinator, req).(*kmsg.DescribeTransactionsResponse).TransactionStates[0]
}
