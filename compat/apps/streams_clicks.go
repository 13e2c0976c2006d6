package apps

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	usersTopic  = "users"
	clicksTopic = "clicks"
	countsTopic = "counts"

	clickPartitions = 3
	clickUsers      = 30
	clickRegions    = 11
	clickMinutes    = 5
	clicksAtOnce    = 10
)

// clicks draws the input of ottla.ClickCounts, and works out its output. For each
// region and minute that must be 1, 2, 3 and so on, up to the number of clicks.
type clicks struct {
	prefix string
	random *rand.Rand
	start  time.Time
	// Both are by the output's key.
	sent, counted map[string]int
}

func newClicks(prefix string) *clicks {
	start := time.Now().Truncate(time.Minute).Add(-2 * clickMinutes * time.Minute)
	return &clicks{prefix, rand.New(rand.NewPCG(1, 2)), start, map[string]int{}, map[string]int{}}
}

func userName(user int) []byte { return fmt.Append(nil, "user-", user) }

func regionOf(user int) string { return fmt.Sprint("region-", user%clickRegions) }

// users is the table. It is older than any click, so the join sees all of it, and
// is partitioned as Java does it, so the join finds it.
func (c *clicks) users() (records []*kgo.Record) {
	partitioner := kgo.StickyKeyPartitioner(nil).ForTopic(usersTopic)
	for user := range clickUsers {
		r := &kgo.Record{Topic: c.prefix + usersTopic, Key: userName(user), Value: []byte(regionOf(user)), Timestamp: c.start.Add(-time.Minute)}
		r.Partition = int32(partitioner.Partition(r, clickPartitions))
		records = append(records, r)
	}
	return records
}

func (c *clicks) click(user int, partition int32, at time.Time) *kgo.Record {
	c.sent[fmt.Sprint(regionOf(user), "@", at.Truncate(time.Minute).UnixMilli())]++
	return &kgo.Record{Topic: c.prefix + clicksTopic, Partition: partition, Value: userName(user), Timestamp: at}
}

// draw keeps to the same few minutes, so that each count rests on state from before a kill.
func (c *clicks) draw() (records []*kgo.Record) {
	for range clicksAtOnce {
		at := c.start.Add(time.Duration(c.random.Int64N(int64(clickMinutes * time.Minute))))
		records = append(records, c.click(c.random.IntN(clickUsers), c.random.Int32N(clickPartitions), at))
	}
	return records
}

// last takes every path through the application, in a minute of its own. Once
// these are counted, no repeat of an earlier click can still be on its way.
func (c *clicks) last() (records []*kgo.Record) {
	for user := range clickUsers {
		for partition := range int32(clickPartitions) {
			records = append(records, c.click(user, partition, c.start.Add(clickMinutes*time.Minute)))
		}
	}
	return records
}

// accept takes the next record of the output.
func (c *clicks) accept(key, count string) error {
	c.counted[key]++
	if count != strconv.Itoa(c.counted[key]) {
		return fmt.Errorf("%s has the count %s after %d", key, count, c.counted[key]-1)
	}
	if c.counted[key] > c.sent[key] {
		return fmt.Errorf("%s has the count %s, with %d clicks", key, count, c.sent[key])
	}
	return nil
}

// reached returns nil if no count is below the goal's.
func (c *clicks) reached(goal map[string]int) error {
	for key, want := range goal {
		if c.counted[key] < want {
			return fmt.Errorf("%s has the count %d, want %d", key, c.counted[key], want)
		}
	}
	return nil
}
