package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// untimelyLogin answers SaslHandshake v0-1 and SaslAuthenticate v0-2 where no login
// is due. One that is never comes here: see auth.Session.
func untimelyLogin(req kmsg.Request) kmsg.Response {
	response := req.ResponseKind()
	switch resp := response.(type) {
	case *kmsg.SASLHandshakeResponse:
		resp.ErrorCode = kerr.IllegalSaslState.Code
	case *kmsg.SASLAuthenticateResponse:
		resp.ErrorCode, resp.SASLAuthBytes = kerr.IllegalSaslState.Code, []byte{}
		resp.ErrorMessage = new("this listener has no SASL, or the client has logged in already")
	}
	return response
}
