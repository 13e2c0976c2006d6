package broker_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/broker/internal/diagnose"
	"github.com/ottla/ottla/broker/internal/group"
	"github.com/ottla/ottla/testing/memnet"
)

// A joiner starts a member of the group "g", and gives it time to settle.
type joiner func(id string, more ...kgo.Opt) *kgo.Client

func forEachGroupType(t *testing.T, test func(c *clinic, join joiner)) {
	for _, groupType := range []string{"classic", "consumer", "share"} {
		t.Run(groupType, func(t *testing.T) {
			runClinic(t, nil, func(c *clinic) {
				options := map[string][]kgo.Opt{
					"classic":  {kgo.ConsumerGroup("g"), kgo.DisableAutoCommit()},
					"consumer": {kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(), kgo.ServerSideBalancer()},
					"share":    {kgo.ShareGroup("g")},
				}[groupType]
				test(c, func(id string, more ...kgo.Opt) *kgo.Client {
					client := c.client(slices.Concat(options, more, []kgo.Opt{kgo.ClientID(id), kgo.ConsumeTopics("t")})...)
					c.poll(client, 10*time.Second)
					return client
				})
				if listed := must(listGroups(c)); listed != groupType {
					c.Errorf("the group's type is %q", listed)
				}
			})
		})
	}
}

func listGroups(c *clinic) (string, error) {
	resp, err := (&kmsg.ListGroupsRequest{Version: 5}).RequestWith(c.Context(), c.dial(openDoor))
	if err != nil {
		return "", err
	}
	return resp.Groups[0].GroupType, nil
}

// crashable starts a member that can be ended without a word to the broker.
func (c *clinic) crashable(join joiner, id string) (crash func()) {
	host := c.network.Host(simulatedIP(101))
	client := join(id, dialingFrom(host))
	return func() {
		host.Kill()
		client.Close()
	}
}

func dialingFrom(host *memnet.Host) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return host.Dial(ctx, address) })
}

func TestEachRebalanceHasItsCause(t *testing.T) {
	forEachGroupType(t, func(c *clinic, join joiner) {
		join("stays")
		join("leaves").Close()
		time.Sleep(10 * time.Second)
		c.crashable(join, "crashes")()
		time.Sleep(2 * time.Minute)
		var got []string
		history := must(c.broker.RebalancesOf(c.Context(), "g"))
		for _, r := range slices.Backward(history) {
			if r.MemberID != "" && !strings.Contains(r.Cause, "new assignment") { // the second round of a cooperative rebalance
				got = append(got, r.ClientID+r.ClientHost+": "+r.Cause)
			}
		}
		want := []string{
			"stays/192.0.2.100: a member joined", "leaves/192.0.2.100: a member joined", "leaves/192.0.2.100: a member left",
			"crashes/192.0.2.101: a member joined", "crashes/192.0.2.101: a member's session expired",
		}
		if !slices.Equal(got, want) || !slices.IsSortedFunc(history, func(a, b group.Rebalance) int { return int(b.Epoch - a.Epoch) }) {
			c.Errorf("got %q from %+v", got, history)
		}
	})
}

func TestAGroupThatKeepsRebalancingIsDiagnosed(t *testing.T) {
	t.Run("a member comes and goes", func(t *testing.T) {
		forEachGroupType(t, func(c *clinic, join joiner) {
			join("stays")
			for range 6 {
				join("restless").Close()
			}
			if d := c.want(diagnose.RebalancingGroup, "6 times", `a member left (client "restless"`); d.Group != "g" || d.Count != 3 {
				c.Errorf("got %+v", d)
			}
			time.Sleep(5 * time.Minute)
			c.wantOver()
		})
	})
	t.Run("a member keeps crashing", func(t *testing.T) {
		forEachGroupType(t, func(c *clinic, join joiner) {
			for range 4 {
				c.crashable(join, "frail")()
				time.Sleep(time.Minute)
			}
			c.want(diagnose.RebalancingGroup, "session expired", "session.timeout.ms")
		})
	})
	t.Run("a member forces rebalances", func(t *testing.T) {
		runClinic(t, nil, func(c *clinic) {
			client := c.client(kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(), kgo.ConsumeTopics("t"))
			for range 40 {
				c.poll(client, 5*time.Second)
				client.ForceRebalance()
			}
			c.poll(client, 5*time.Second)
			c.want(diagnose.RebalancingGroup, "the same members", `which said "`, "ForceRebalance")
			client.Close()
			if history := must(c.broker.RebalancesOf(c.Context(), "g")); len(history) != 32 || history[0].Cause != "a member left" || history[0].Reason == "" {
				c.Errorf("want 32 entries, the latest with the client's reason for leaving: %+v", history)
			}
		})
	})
}

func TestAGroupMayGrowRollAndShrink(t *testing.T) {
	forEachGroupType(t, func(c *clinic, join joiner) {
		members := make([]*kgo.Client, 6)
		for i := range members {
			members[i] = join(fmt.Sprint("old-", i))
		}
		for range 2 {
			for i := range members {
				members[i].Close()
				members[i] = join("new")
			}
		}
		for _, member := range members {
			member.Close()
		}
		for range 6 { // a job that is run again and again
			join("job").Close()
		}
		c.wantNone()
	})
}
