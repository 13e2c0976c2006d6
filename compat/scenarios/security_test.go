package scenarios

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/session"
	"github.com/ottla/ottla/protocol"
)

func startTwin(t *testing.T) *secured.Twin {
	t.Helper()
	twin := secured.Ottla(t.Output(), nil)
	t.Cleanup(func() {
		if err := twin.Close(); err != nil {
			t.Error(err)
		}
	})
	return twin
}

// Unlike a transcript, this cannot be recorded anew to pass. A new API fails it
// until its sample names something that needs a right, and its handler refuses that.
func TestEveryAPIIsRefusedBeforeALoginAndWithoutRights(t *testing.T) {
	b, err := startTwin(t).Broker(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	beforeLogin := []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake}
	// These need no right, and must show a stranger nothing of what exists.
	withoutRights := []kmsg.Key{kmsg.SASLAuthenticate, kmsg.DescribeCluster, kmsg.ListGroups, kmsg.ListTransactions}
	_, err = session.Run(t.Context(), b.Address(secured.Plaintext), func(own *session.Session) {
		s := securedScript{own, b}
		s.furnish(s.about("t"))
		stranger := s.user("a-stranger")
		for api := range protocol.APIs() {
			for version := range logVersions(api.Min, api.Max) {
				req, unknown := s.sample(api.Key, version, s.about("t")), s.sasl()
				if answered := unknown.do(req) != nil; answered != slices.Contains(beforeLogin, api.Key) {
					t.Errorf("%s v%d before a login: answered is %t", api.Key.Name(), version, answered)
				}
				if _ = unknown.conn.Close(); slices.Contains(beforeLogin, api.Key) {
					continue
				}
				switch resp := stranger.ask(req); {
				case slices.Contains(withoutRights, api.Key):
					if strings.Contains(string(resp.AppendTo(nil)), s.Prefix()) {
						t.Errorf("%s v%d shows a stranger %+v", api.Key.Name(), version, resp)
					}
				case api.Key == kmsg.DescribeLogDirs && version < 3: // which has no field for an error
					if dirs := resp.(*kmsg.DescribeLogDirsResponse).Dirs; len(dirs) > 0 {
						t.Errorf("DescribeLogDirs v%d shows a stranger %+v", version, dirs)
					}
				case refusalsIn(resp) == nil || len(refusalsIn(resp)) != len(errorsIn(resp)):
					t.Errorf("%s v%d has no sample that needs a right, or is not refused: %+v", api.Key.Name(), version, resp)
				}
			}
		}
	})
	if err != nil {
		t.Error(err)
	}
}
