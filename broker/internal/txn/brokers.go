package txn

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/broker/internal/interbroker"
)

// Brokers sends the requests of transactions to other brokers.
type Brokers struct{ *interbroker.Client }

// NewBrokers returns a client without connections.
func NewBrokers(connect func(ctx context.Context, broker int32) (net.Conn, error)) *Brokers {
	return &Brokers{interbroker.NewClient("ottla-transactions", connect)}
}

// errorsOf puts a response's codes in the order of the request. Silence is no success.
func errorsOf(partitions []Partition, codes map[Partition]int16) []error {
	errs := ForAll(partitions, kerr.UnknownServerError)
	for i, p := range partitions {
		if code, ok := codes[p]; ok {
			errs[i] = kerr.ErrorForCode(code)
		}
	}
	return errs
}
