package kafkatest

import (
	"context"
	"time"

	"github.com/ottla/ottla/testing/controls"
)

const (
	// Clients stands for all of them, at one end of a link.
	Clients int32 = -1
	// AnyBroker lets MoveLeader choose.
	AnyBroker int32 = -1
)

// State is the brokers and the faults in force, as GET /api/state gives them.
type State = controls.State

// State returns the brokers, in the order of their ids, and the faults in force.
func (c *Cluster) State() State { return c.controls.State() }

// StopBroker stops one broker cleanly. The others take over its partitions.
func (c *Cluster) StopBroker(id int32) {
	c.t.Helper()
	c.check(c.controls.Stop(context.Background(), id))
}

// CrashBroker ends one broker as kill -9 would. It hands nothing over, and keeps all that it had written.
func (c *Cluster) CrashBroker(id int32) {
	c.t.Helper()
	c.check(c.controls.Crash(context.Background(), id))
}

// CutPower crashes those brokers in one instant, or with no ids all, and takes back
// the records that they had not synced. None that was acknowledged under acks=all
// is among them, unless the test sets ottla.fsync to false: then all recent ones are.
func (c *Cluster) CutPower(ids ...int32) {
	c.t.Helper()
	c.check(c.controls.CutPower(context.Background(), ids...))
}

// StartBrokers starts brokers that are down, or with no ids all of those, with the same
// addresses and data. It returns once they serve clients. For that they must be,
// together with those that run, a majority of the first three; otherwise it returns
// at once, and they go on waiting for the rest.
func (c *Cluster) StartBrokers(ids ...int32) {
	c.t.Helper()
	c.check(c.controls.Start(context.Background(), ids...))
}

// RestartBroker stops one broker cleanly, if it runs, and starts it again.
func (c *Cluster) RestartBroker(id int32) {
	c.t.Helper()
	c.check(c.controls.Restart(context.Background(), id))
}

// Restart stops every broker cleanly and starts them again.
func (c *Cluster) Restart() {
	c.t.Helper()
	c.check(c.controls.Restart(context.Background()))
}

// Reset makes the cluster as Start returned it, on the same addresses, with no data
// and no faults. Clients lose their connections, and carry on with the topics of Start.
func (c *Cluster) Reset() {
	c.t.Helper()
	c.check(c.controls.Reset(context.Background()))
}

// CutLink lets nothing pass between two brokers, or a broker and Clients, until the
// link is mended. Neither end gets an error, and connections still open and close.
func (c *Cluster) CutLink(a, b int32) {
	c.t.Helper()
	c.check(c.controls.CutLink(link(a, b, 0)))
}

// DelayLink adds that much, in whole milliseconds, to each round trip over a link.
func (c *Cluster) DelayLink(a, b int32, delay time.Duration) {
	c.t.Helper()
	c.check(c.controls.DelayLink(link(a, b, delay)))
}

// MendLink ends a link's cut or delay.
func (c *Cluster) MendLink(a, b int32) {
	c.t.Helper()
	c.check(c.controls.MendLink(link(a, b, 0)))
}

// MendLinks mends them all.
func (c *Cluster) MendLinks() { c.controls.MendLinks() }

func link(a, b int32, delay time.Duration) controls.Link {
	if a == Clients {
		a, b = b, a
	}
	l := controls.Link{Broker: a, DelayMs: milliseconds(delay)}
	if b != Clients {
		l.Peer = &b
	}
	return l
}

// milliseconds rounds up, since 0 would mean none.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// MoveLeader makes an in-sync replica a partition's leader, and returns its id.
func (c *Cluster) MoveLeader(topic string, partition, to int32) int32 {
	c.t.Helper()
	move := controls.Move{Topic: topic, Partition: partition}
	if to != AnyBroker {
		move.To = &to
	}
	move, err := c.controls.MoveLeader(context.Background(), move)
	c.check(err)
	return *move.To
}

// WaitStable waits until a classic, consumer or share group has that many members, or
// with 0 any, and each has its assignment. If time runs out, the failure says what was still wrong.
func (c *Cluster) WaitStable(group string, members int) {
	c.t.Helper()
	c.wait(controls.Wait{Group: group, Until: controls.Stable, Members: members})
}

// WaitNoLag waits until a group has committed, or a share group acknowledged, every record
// of the topics that it reads or has offsets for.
func (c *Cluster) WaitNoLag(group string) {
	c.t.Helper()
	c.wait(controls.Wait{Group: group, Until: controls.NoLag})
}

func (c *Cluster) wait(w controls.Wait) {
	c.t.Helper()
	w.TimeoutMs = milliseconds(c.waitTimeout)
	_, err := c.controls.Wait(context.Background(), w)
	c.check(err)
}
