package diagnose

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestARemedyGrantsNoMoreThanWasRefused(t *testing.T) {
	for _, c := range []struct{ principal, group, want string }{
		{"User:app", "a b", "User:app --operation Read --group 'a b'"},
		{"User:app", "*", "User:app --operation Read --group NAME"},
		{"User:app", " payroll", "User:app --operation Read --group NAME"},
		{"User:*", "g", "NAME --operation Read --group g"},
	} {
		b := NewBoard(slog.New(slog.DiscardHandler), nil)
		b.Refused(Client{}, Refusal{Principal: c.principal, Operation: kmsg.ACLOperationRead, Type: kmsg.ACLResourceTypeGroup, Name: c.group, Server: "[::1]:1"})
		if got, want := b.List()[0].Remedy, "ottla acls --bootstrap-server '[::1]:1' --add --allow-principal "+c.want; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end with %q", got, want)
		}
	}
}
