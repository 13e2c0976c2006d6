package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// call makes a request of Ottla's HTTP listener on a new connection, and demands that the answer holds a text.
func call(ctx context.Context, method, url, holds string) error {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, url, err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || !strings.Contains(string(answer), holds)) {
		err = fmt.Errorf("%s %s: got %s, and want 200 with %q: %.300s", method, url, resp.Status, holds, answer)
	}
	return err
}
