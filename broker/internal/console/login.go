package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/broker/internal/auth"
	"github.com/ottla/ottla/protocol"
)

// credentials are a token, or else a user and a password.
type credentials struct {
	User     string `json:"user"`
	Password string `json:"password"`
	Token    string `json:"token"`
}

// admit finds out who asks.
func (s *Server) admit(ctx context.Context, r *http.Request) (*view, error) {
	v := s.newView(ctx, auth.Identity{Principal: protocol.Anonymous, Address: addressOf(r)})
	if v.home == nil && (s.security.DemandsLogin() || s.parts.Config.Security.Authorizer != nil) {
		return nil, errNoBroker
	}
	err := s.checkCertificate(r)
	switch {
	case err != nil:
	case s.security.SASL != nil:
		v.who.Principal, err = s.principalOf(v, r)
	case r.TLS != nil && v.home != nil:
		if v.who.Principal, err = v.home.Demands.Principal(*r.TLS); err != nil {
			err = refuse(http.StatusForbidden, "%v", err)
		}
	}
	return v, err
}

func addressOf(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return address.Addr().Unmap().WithZone("")
}

func (s *Server) checkCertificate(r *http.Request) error {
	if t := s.security.TLS; t != nil && t.ClientAuth == tls.RequireAndVerifyClientCert && len(r.TLS.VerifiedChains) == 0 {
		return refuse(http.StatusUnauthorized, "This broker demands a client certificate.")
	}
	return nil
}

func (s *Server) principalOf(v *view, r *http.Request) (string, error) {
	var given credentials
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given.Token = token
	} else if user, password, ok := r.BasicAuth(); ok {
		given.User, given.Password = user, password
	} else if principal, ok := s.logins.resume(r, v.home.Image()); ok {
		return principal, nil
	} else {
		return "", s.demandLogin("This broker demands a login.")
	}
	login, err := s.verify(v, given)
	return login.Principal, err
}

func (s *Server) demandLogin(message string) error {
	r := refuse(http.StatusUnauthorized, "%s", message)
	if s.security.Offers(config.Plain) || s.security.Offers(config.SCRAMSHA256) || s.security.Offers(config.SCRAMSHA512) {
		r.Ways = append(r.Ways, "password")
	}
	if s.security.Offers(config.OAuthBearer) {
		r.Ways = append(r.Ways, "token")
	}
	return r
}

func (s *Server) verify(v *view, given credentials) (login auth.Login, err error) {
	failure, err := s.logins.attempt(v.ctx, v.who.Address, func() (err error) {
		if given.Token != "" {
			login, err = v.home.Demands.CheckToken(v.ctx, given.Token)
		} else {
			login, err = v.home.Demands.CheckPassword(v.ctx, given.User, given.Password)
		}
		return err
	})
	if failure == nil {
		return login, err
	}
	s.parts.Logger.Warn("a login over HTTP failed", "host", v.who.Address, "cause", failure)
	select {
	case <-time.After(s.parts.Config.Security.FailedLoginDelay):
	case <-v.ctx.Done():
	}
	if given.Token != "" {
		return login, s.demandLogin("The token was refused.")
	}
	return login, s.demandLogin("The user name or the password is wrong.")
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) {
	login, err := s.verifyForm(r)
	if err != nil {
		writeError(w, err)
		return
	}
	http.SetCookie(w, s.logins.begin(r, login))
	writeJSON(w, http.StatusOK, struct{}{})
}

func (s *Server) verifyForm(r *http.Request) (auth.Login, error) {
	v := s.newView(r.Context(), auth.Identity{Address: addressOf(r)})
	if s.security.SASL == nil {
		return auth.Login{}, refuse(http.StatusBadRequest, "This broker takes no passwords or tokens.")
	} else if v.home == nil {
		return auth.Login{}, errNoBroker
	}
	var given credentials
	if err := cmp.Or(s.checkCertificate(r), readJSON(r, &given)); err != nil {
		return auth.Login{}, err
	}
	return s.verify(v, given)
}

func (s *Server) logOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, s.logins.finish(r))
	writeJSON(w, http.StatusOK, struct{}{})
}

// onCluster lets through those who have a right on the cluster.
func (s *Server) onCluster(operation kmsg.ACLOperation, next func(*view, http.ResponseWriter, *http.Request)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v, err := s.admit(r.Context(), r)
		if err == nil {
			err = v.need(operation, auth.Cluster())
		} else if s.security.SASL != nil && r.Header.Get("Sec-Fetch-Site") != "same-origin" { // the console has its own form
			w.Header().Set("WWW-Authenticate", `Basic realm="Ottla", charset="UTF-8"`)
		}
		if err != nil {
			writeError(w, err)
		} else {
			next(v, w, r)
		}
	})
}
