package conn

// A Client is the sender of a request.
type Client struct {
	ID       string // the header's client id; "" if null
	Host     string // the remote IP address
	Listener string // the name of the listener it connected to
}
