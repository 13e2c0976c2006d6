package conn

import (
	"context"

	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/observe"
)

// A Client is the sender of a request.
type Client struct {
	*auth.Identity
	ID       string // the header's client id; "" if null
	Listener string // the name of the listener it connected to
	// Connection ends when the connection does. A fetch's own context may end sooner.
	Connection context.Context
	// Observed is nil where nothing is kept of the connection.
	Observed *observe.Connection
	// Trail is nil for a request that came by no connection.
	Trail *diagnose.Trail
	// RequestBytes is the size of the request's frame.
	RequestBytes int
	// Reserve waits for memory that the request needs beyond its own size. After an
	// error, the connection must close.
	Reserve func(bytes int) error
}
