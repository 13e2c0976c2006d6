package faultcli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ottla/ottla/testing/controls"
)

const (
	urlVariable      = "OTTLA_URL"
	userVariable     = "OTTLA_USER"
	passwordVariable = "OTTLA_PASSWORD"
	caVariable       = "OTTLA_CA_FILE"

	defaultURL = "http://localhost:9680"
	statePath  = "/api/state"
	// answerTimeout bounds a call, beyond any time that it asks the broker to wait.
	answerTimeout  = 2 * time.Minute
	maxAnswerBytes = 16 << 20
)

// A client calls the API, as the flags that all commands share say.
type client struct {
	getenv            func(string) string
	url, user, caFile string
	json              bool
}

func (c *client) addFlags(cmd *cobra.Command) {
	f := cmd.PersistentFlags()
	f.StringVar(&c.url, "url", "", "the console's `URL`, which ottla serve prints (default $"+urlVariable+", or "+defaultURL+")")
	f.StringVar(&c.user, "user", "", "log in as `NAME[:PASSWORD]` (default $"+userVariable+" and $"+passwordVariable+")")
	f.StringVar(&c.caFile, "ca-file", "", "for https, trust the authority in this PEM `FILE` (default $"+caVariable+")")
	f.BoolVar(&c.json, "json", false, "print the API's answer as it is")
	completeFlags(cmd, nil, "url", "user")
	// An empty flag, as from a variable that a script has not set, would mean another broker or every request.
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"url", "topic", "group", "client-id", "broker"} {
			if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return nil
	}
}

// A request is one call of the API.
type request struct {
	method, path string
	body         any
	// waits is how long the broker is asked to hold its answer.
	waits time.Duration
}

// show makes the call, and prints its answer: as JSON if that was asked for, and otherwise as describe gives it.
func show[Answer any](c *client, cmd *cobra.Command, r request, describe func(Answer) string) error {
	text, err := c.call(cmd.Context(), r)
	if err != nil {
		return err
	}
	var answer Answer
	if err := json.Unmarshal(text, &answer); err != nil {
		return failure{fmt.Errorf("the answer is not from Ottla's test controls: %w", err), statusUnreachable}
	}
	if !c.json {
		text = []byte(describe(answer))
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

// quietly is show for a call that has nothing to tell but that it succeeded.
func (c *client) quietly(cmd *cobra.Command, r request) error {
	return show(c, cmd, r, func(json.RawMessage) string { return "" })
}

// call returns the body of a successful answer.
func (c *client) call(ctx context.Context, r request) ([]byte, error) {
	base, err := c.base()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, r.waits+answerTimeout)
	defer cancel()
	status, text, err := c.exchange(ctx, base, r)
	if err != nil || status == http.StatusOK {
		return text, err
	}
	cause := causeOf(status, text)
	switch status {
	case http.StatusGatewayTimeout:
		return nil, failure{cause, statusTimedOut}
	case http.StatusUnauthorized:
		if name, _ := c.login(); name != "" {
			return nil, failure{fmt.Errorf("%s did not let %q in: %w", base, name, cause), statusUnreachable}
		}
		return nil, failure{fmt.Errorf("%s demands a login: set %s and %s", base, userVariable, passwordVariable), statusUnreachable}
	case http.StatusForbidden, http.StatusMisdirectedRequest:
		return nil, failure{fmt.Errorf("%s refuses: %w", base, cause), statusUnreachable}
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		// Either what the call names is missing, or the whole API is.
		if status, _, _ := c.exchange(ctx, base, request{method: http.MethodGet, path: statePath}); status == http.StatusNotFound {
			return nil, failure{fmt.Errorf("%s has no test controls: start ottla serve with --test-controls", base), statusUnreachable}
		}
	}
	return nil, cause
}

// base returns the URL without a path. It may be given as HOST:PORT.
func (c *client) base() (string, error) {
	text, origin := c.url, "--url"
	if text == "" {
		text, origin = cmp.Or(c.getenv(urlVariable), defaultURL), urlVariable
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Trim(parsed.Path, "/") != "":
		return "", fmt.Errorf("%s must be like %s", origin, defaultURL) // without the text, which may hold a password
	case parsed.User != nil:
		return "", fmt.Errorf("%s must not hold a login: set %s and %s", origin, userVariable, passwordVariable)
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}

func (c *client) login() (name, password string) {
	name, password, found := strings.Cut(c.user, ":")
	if !found {
		password = c.getenv(passwordVariable)
	}
	return cmp.Or(name, c.getenv(userVariable)), password
}

func (c *client) exchange(ctx context.Context, base string, r request) (status int, text []byte, err error) {
	if r.body != nil {
		if text, err = json.Marshal(r.body); err != nil {
			return 0, nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, base+r.path, bytes.NewReader(text))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if name, password := c.login(); name != "" {
		req.SetBasicAuth(name, password)
	}
	trust, err := c.trust()
	if err != nil {
		return 0, nil, err
	}
	// A bare transport uses no proxy and follows no redirect, so the login goes nowhere else.
	resp, err := (&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(req)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		text, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	}
	if err != nil {
		return 0, nil, explain(base, err)
	}
	return resp.StatusCode, text, nil
}

func (c *client) trust() (*tls.Config, error) {
	file := cmp.Or(c.caFile, c.getenv(caVariable))
	if file == "" {
		return new(tls.Config), nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the authority: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return &tls.Config{RootCAs: pool}, nil
}

// explain adds the remedy to an error of the connection.
func explain(base string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return failure{fmt.Errorf("%s did not answer in time", base), statusTimedOut}
	}
	remedy := "Is that the console's URL, as ottla serve printed it? The port for Kafka's clients is another"
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "dial" {
		remedy = "Start ottla serve --test-controls, and give the console's URL that it prints as --url or " + urlVariable
	} else if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		remedy = "Give the broker's authority as --ca-file or " + caVariable
	}
	return failure{fmt.Errorf("cannot reach %s: %w\n%s", base, err, remedy), statusUnreachable}
}

// causeOf reads a refusal, which is JSON from the controls and may be text from the listener before them.
func causeOf(status int, text []byte) error {
	const longestLine = 300
	var refusal controls.Error
	if json.Unmarshal(text, &refusal) == nil && refusal.Message != "" {
		return errors.New(printable(refusal.Message))
	}
	line, _, _ := strings.Cut(string(text[:min(len(text), longestLine)]), "\n")
	return fmt.Errorf("%s (HTTP %d)", printable(cmp.Or(line, http.StatusText(status))), status)
}
