//go:build unix

package clients

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
	"github.com/ottla/ottla/testing/kafkatest"
)

// scripted returns a client that runs a shell script, and a broker to aim it at.
func scripted(t *testing.T, script string) (Client, Options) {
	t.Setenv("OTTLA_CACHE_DIR", t.TempDir())
	opts := Options{Dir: t.TempDir(), Bootstrap: kafkatest.Start(t).Addr(), Broker: scenarios.Ottla}
	if err := os.WriteFile(filepath.Join(opts.Dir, "client.sh"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	opts.Secured = secured.Ottla(t.Output())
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
	wantFailures(t, client.Run(t.Context(), opts), "exit status 3", "no such class")
	wantNothingLeft(t, opts)
}

func TestClientThatDoesNothingPassesNothing(t *testing.T) {
	client, opts := scripted(t, `while read -r _; do echo '{"done":true}'; done`)
	wantFailures(t, client.run(t.Context(), opts, time.Second), "")
}

func TestSomebodysOwnBrokerGetsNoTransactionalID(t *testing.T) {
	client, opts := scripted(t, "exit 3")
	opts.Broker = scenarios.Unknown
	results := client.Run(t.Context(), opts)
	for i, check := range checks() {
		if skipped := results[i].Detail == errLeavesTrace.Error(); skipped != check.transactional {
			t.Errorf("got %+v", results[i])
		}
	}
}

func TestInterruptRemovesAGroupThatStillHasAMember(t *testing.T) {
	client, opts := scripted(t, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	abandon := check{run: func(ctx context.Context, trial *trial) error {
		if err := trial.createTopic(ctx, 1); err != nil {
			return err
		}
		joined := make(chan struct{})
		member, err := kgo.NewClient(kgo.SeedBrokers(opts.Bootstrap), kgo.ConsumerGroup(trial.group), kgo.ConsumeTopics(trial.topic),
			kgo.HeartbeatInterval(30*time.Second), // as silent as a killed one
			kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { close(joined) }))
		if err != nil {
			return err
		}
		t.Cleanup(member.Close)
		<-joined
		interrupt()
		return nil
	}}
	if err := runTrial(ctx, abandon, &trial{client: client, opts: opts}, time.Minute); err != nil {
		t.Error(err)
	}
	wantNothingLeft(t, opts)
}
