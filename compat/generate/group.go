package generate

import "math/rand/v2"

func drawGroupOp(r *rand.Rand) Op {
	group := pick(r, 0, 0, 0, 0, 1)
	member := pick(r, "x", "x", "y", "y", "z", "s", "s", "t")
	instance := map[string]string{"s": "i", "t": pick(r, "i", "j")}[member]
	if r.IntN(20) == 0 {
		instance = pick(r, "", "i", "k")
	}
	ahead := pick[int32](r, 0, 0, 0, 0, 0, 0, 0, 0, -1, 1)
	switch n := r.IntN(100); {
	case n < 24:
		return drawJoin(r, group, member, instance)
	case n < 33:
		return Rejoin{V: versionIn(r, 0, 9), Group: group}
	case n < 50:
		return SyncGroup{versionIn(r, 0, 5), group, member, instance, ahead, seldom(r, "", "-", "connect"), seldom(r, "", "-", "sticky")}
	case n < 56:
		return Heartbeat{versionIn(r, 0, 4), group, member, instance, ahead}
	case n < 65:
		return LeaveGroup{versionIn(r, 0, 5), group, pick(r, member+"/"+instance, member, member, "/"+instance, "z y x", "s t x y z")}
	case n < 79:
		return drawCommit(r, OffsetCommit{Group: group, Member: pick(r, member, member, ""), Instance: instance, Ahead: ahead})
	}
	return drawGroupAdminOp(r, group)
}

func drawJoin(r *rand.Rand, group int, member, instance string) Op {
	op := JoinGroup{V: versionIn(r, 0, 9), Group: group, Member: member, Instance: instance, Restart: r.IntN(12) == 0}
	if instance != "" {
		op.V, op.Restart = versionIn(r, 5, 9), r.IntN(4) == 0
	}
	op.Type, op.Reads = seldom(r, "", "connect", "connect", "-"), pick(r, "", "", "", "b", "a b", "?")
	op.Protocols = pick(r, "", "", "", "range sticky", "sticky range", "sticky roundrobin range", seldom(r, "", "sticky", "-"))
	if r.IntN(30) == 0 {
		op.SessionMs = pick[int32](r, -1, 5999, 1_800_001)
	}
	return op
}

// drawCommit keeps oversized metadata from commits that could make a group. Kafka
// stores nothing for such a group, and describes it only after somebody else's write.
func drawCommit(r *rand.Rand, op OffsetCommit) Op {
	op.V, op.Partitions, op.Offset, op.MetadataBytes = versionIn(r, 2, 10), drawOffsetPartitions(r), r.Int64N(100)-2, pick(r, 0, 3, -1)
	if op.Member != "" && op.Ahead >= 0 {
		op.MetadataBytes = seldom(r, op.MetadataBytes, 4096, 4097)
	}
	return op
}

func drawGroupAdminOp(r *rand.Rand, group int) Op {
	groups := pick(r, []int{group}, []int{group}, []int{0, 1, 2}, []int{group, group})
	switch n := r.IntN(21); {
	case n < 7:
		return OffsetFetch{versionIn(r, 1, 10), groups, pick(r, "*", drawOffsetPartitions(r))}
	case n < 10:
		return OffsetDelete{group, drawOffsetPartitions(r)}
	case n < 15:
		return DescribeGroups{versionIn(r, 0, 6), groups, r.IntN(2) == 0}
	case n < 17:
		return ListGroups{versionIn(r, 0, 5), pick(r, "", "", "Stable", "empty PreparingRebalance", "x"), pick(r, "", "", "Classic", "consumer")}
	case n < 20:
		return DeleteGroups{versionIn(r, 0, 3), groups}
	}
	return FindCoordinator{V: versionIn(r, 0, 6), Groups: groups}
}

func drawOffsetPartitions(r *rand.Rand) string {
	one := func() string {
		return pick(r, "a", "a", "b", "b", "c") + pick(r, ":0", ":0", ":1", ":0,1", ":2,0", ":0,0", ":9", ":-1,1", ":")
	}
	return pick(r, one(), one(), one()+" "+one(), one()+" "+one()+" "+one())
}
