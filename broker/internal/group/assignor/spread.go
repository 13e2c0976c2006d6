package assignor

import (
	"cmp"
	"slices"

	"github.com/ottla/ottla/protocol"
)

// spread gives each partition to copies members, who may all have any of them.
// Members keep what they can.
func spread(members []Member, partitions []protocol.PartitionID, copies int) [][]protocol.PartitionID {
	vacancies := make(map[protocol.PartitionID]int, len(partitions))
	for _, p := range partitions {
		vacancies[p] = copies
	}
	result := make([][]protocol.PartitionID, len(members))
	for i, m := range members {
		for _, p := range m.Current {
			if vacancies[p] > 0 {
				vacancies[p]--
				result[i] = append(result[i], p)
			}
		}
	}
	quota := quotas(result, len(partitions)*copies)
	for i, kept := range result {
		if len(kept) > quota[i] {
			for _, p := range kept[quota[i]:] {
				vacancies[p]++
			}
			result[i] = kept[:quota[i]]
		}
	}
	var open []protocol.PartitionID
	for round := copies; round > 0; round-- { // the emptiest first
		for _, p := range partitions {
			if vacancies[p] >= round {
				open = append(open, p)
			}
		}
	}
	for i := range result {
		for len(result[i]) < quota[i] {
			next := slices.IndexFunc(open, func(p protocol.PartitionID) bool { return copies == 1 || !slices.Contains(result[i], p) })
			if next < 0 { // it has every partition that is short of members
				break
			}
			result[i], open[next] = append(result[i], open[next]), open[0]
			open = open[1:]
		}
		slices.SortFunc(result[i], Compare)
	}
	return result
}

// quotas divides total evenly. The remainder goes to those who hold most.
func quotas(held [][]protocol.PartitionID, total int) []int {
	order, quota := make([]int, len(held)), make([]int, len(held))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(held[b]), len(held[a])) })
	for n, i := range order {
		quota[i] = ceilDiv(total, len(order)-n)
		total -= quota[i]
	}
	return quota
}
