//go:build unix

package clients

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/audit"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/compat/upkeep"
	"github.com/ottla/ottla/testing/kafkatest"
)

// scripted returns a client that runs a shell script, and a broker to aim it at.
func scripted(t *testing.T, script string) (Client, Options) {
	t.Setenv("OTTLA_CACHE_DIR", t.TempDir())
	opts := Options{Dir: t.TempDir(), Bootstrap: kafkatest.Start(t).Addr(), Broker: scenarios.Ottla}
	if err := os.WriteFile(filepath.Join(opts.Dir, "client.sh"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	opts.Secured, opts.Audit = secured.Ottla(t.Output(), nil), new(audit.Ledger)
	t.Cleanup(func() {
		if err := opts.Secured.Close(); err != nil {
			t.Error(err)
		}
	})
	// Leaving interop out saves building its partner.
	return Client{program: program{folder: ".", start: []string{"sh", "client.sh"}}, lacks: []string{"interop"}}, opts
}

func wantFailures(t *testing.T, results []Result, details ...string) {
	t.Helper()
	for _, result := range results {
		for _, detail := range details {
			if result.Check != "interop" && (result.Status != Failed || !strings.Contains(result.Detail, detail)) {
				t.Errorf("got %+v, want a failure that shows %q", result, detail)
			}
		}
	}
}

func observe(t *testing.T, opts Options) *cluster {
	c, err := connect(t.Context(), opts.Bootstrap)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.kafka.Close)
	return c
}

func wantNothingLeft(t *testing.T, opts Options) {
	t.Helper()
	admin := observe(t, opts).admin
	if topics, err := admin.ListTopics(t.Context()); err != nil || len(topics) > 0 {
		t.Errorf("topics left: %v (%v)", topics.Names(), err)
	}
	if groups, err := admin.ListGroups(t.Context()); err != nil || len(groups) > 0 {
		t.Errorf("groups left: %v (%v)", groups.Groups(), err)
	}
}

// The child holds the output open, so the run ends only if it is killed too.
func TestHungClientIsKilledWithItsChildren(t *testing.T) {
	client, opts := scripted(t, "echo stuck on stdout; echo stuck on stderr >&2; sleep 600 & wait")
	wantFailures(t, client.Only(QuickChecks()).run(t.Context(), opts, 2*time.Second), "timed out after 2s", "stuck on stdout", "stuck on stderr")
	wantNothingLeft(t, opts)
}

func TestCrashedClientFailsWithItsOutput(t *testing.T) {
	client, opts := scripted(t, "echo no such class >&2; exit 3")
	client.protocols = []Protocol{Consumer, Share}
	wantFailures(t, client.Run(t.Context(), opts), "exit status 3", "no such class")
	wantNothingLeft(t, opts)
}

func TestClientThatDoesNothingPassesNothing(t *testing.T) {
	client, opts := scripted(t, `while read -r _; do echo '{"done":true}'; done`)
	wantFailures(t, client.run(t.Context(), opts, time.Second), "")
}

func TestSomebodysOwnBrokerGetsNoTransactionalID(t *testing.T) {
	client, opts := scripted(t, "exit 3")
	opts.Broker, client.protocols = scenarios.Unknown, []Protocol{Consumer, Share}
	results := client.Run(t.Context(), opts)
	for i, check := range checks() {
		if skipped := results[i].Detail == errLeavesTrace.Error(); skipped != check.transactional {
			t.Errorf("got %+v", results[i])
		}
	}
}

func TestAClassicGroupIsNotTakenForAConsumerGroup(t *testing.T) {
	_, opts := scripted(t, "")
	c := observe(t, opts)
	if err := c.createTopic(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	join(t.Context(), t, opts, c, Classic)
	if err := c.confirmType(t.Context(), Consumer); err == nil || !strings.Contains(err.Error(), `type is "classic"`) {
		t.Errorf("got %v", err)
	}
}

// join returns once the group has a member, which stays until the test ends.
func join(ctx context.Context, t *testing.T, opts Options, c *cluster, protocol Protocol) {
	membership := map[Protocol][]kgo.Opt{
		Classic:  {kgo.ConsumerGroup(c.group), kgo.HeartbeatInterval(30 * time.Second)}, // as silent as a killed one
		Consumer: {kgo.ConsumerGroup(c.group), kgo.ServerSideBalancer()},
		Share:    {kgo.ShareGroup(c.group)},
	}
	member, err := kgo.NewClient(append(membership[protocol], kgo.SeedBrokers(opts.Bootstrap), kgo.ConsumeTopics(c.topic))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(member.Close)
	if err := upkeep.Await(ctx, func() error {
		if listed, err := c.admin.ListGroups(ctx, "Stable"); err != nil || len(listed) == 0 {
			return errors.Join(err, errors.New("no group is stable"))
		}
		return c.confirmType(ctx, protocol)
	}); err != nil {
		t.Fatal(err)
	}
}

func TestInterruptRemovesAGroupThatStillHasAMember(t *testing.T) {
	for _, protocol := range []Protocol{Classic, Consumer, Share} {
		t.Run(string(protocol), func(t *testing.T) { interruptWithMember(t, protocol) })
	}
}

func interruptWithMember(t *testing.T, protocol Protocol) {
	client, opts := scripted(t, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	abandon := check{run: func(ctx context.Context, trial *trial) error {
		if err := trial.createTopic(ctx, 1); err != nil {
			return err
		}
		join(ctx, t, opts, trial.cluster, protocol)
		interrupt()
		return nil
	}}
	if err := runTrial(ctx, abandon, &trial{client: client, opts: opts}, time.Minute); err != nil {
		t.Error(err)
	}
	wantNothingLeft(t, opts)
}
