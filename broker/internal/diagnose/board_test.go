package diagnose

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAFloodIsBoundedAndHidesNoOtherKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		b := NewBoard(slog.New(slog.NewTextHandler(&log, nil)), nil)
		b.SentTLS(Client{Host: "h"}, "PLAINTEXT")
		for i := range 1000 {
			b.LoginFailed(Client{ID: fmt.Sprint(i, strings.Repeat("x", 30_000)), Host: "h"}, errors.New("no"), "")
		}
		b.SentPlaintext(Client{Host: "h"}, "SSL")
		if all := b.List(); len(all) != maxOfKind+2 || len(fmt.Sprint(all)) > maxOfKind*1000 {
			t.Errorf("the board has %d diagnoses, of %d bytes", len(all), len(fmt.Sprint(all)))
		}
		if lines := strings.Count(log.String(), "\n"); lines != 22 {
			t.Errorf("the log has %d lines", lines)
		}
	})
}

func TestARepeatIsLoggedOnlyAfterALongSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		b, began := NewBoard(slog.New(slog.NewTextHandler(&log, nil)), nil), time.Now()
		for _, pause := range []time.Duration{0, newsAfter - 1, newsAfter - 1, newsAfter} {
			time.Sleep(pause)
			b.SentTLS(Client{Host: "h"}, "PLAINTEXT")
		}
		if d := b.List()[0]; d.Count != 4 || !d.First.Equal(began) || !d.Last.Equal(time.Now()) || strings.Count(log.String(), "\n") != 2 {
			t.Errorf("got %+v, and the log:\n%s", d, &log)
		}
	})
}

func TestACommandIsSafeToPaste(t *testing.T) {
	for name, want := range map[string]string{
		"orders.v1": "orders.v1", "a b; $(id)": "'a b; $(id)'", "": "''", "it's": "NAME", "a\nb": "NAME", `a\`: "NAME", strings.Repeat("x", 300): "NAME",
	} {
		b := NewBoard(slog.New(slog.DiscardHandler), nil)
		b.Refused(Client{Host: "h"}, Refusal{Principal: "User:a", Operation: kmsg.ACLOperationDescribeConfigs, Type: kmsg.ACLResourceTypeGroup, Name: name})
		if got := b.List()[0].Remedy; !strings.HasSuffix(got, "--operation DescribeConfigs --group "+want) {
			t.Errorf("%q: %s", name, got)
		}
	}
}
