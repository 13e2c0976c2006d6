package coordinator

import (
	"math"
	"unicode/utf16"
)

// HashCode is Java's String.hashCode.
func HashCode(s string) int32 {
	var hash int32
	for _, r := range s {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}

// PartitionFor returns the partition of an internal topic that holds key. It is
// the one Kafka would choose, because tools that read these topics compute it.
func PartitionFor(key string, partitionCount int32) int32 {
	hash := HashCode(key)
	if hash == math.MinInt32 { // it has no absolute value
		return 0
	}
	return max(hash, -hash) % partitionCount
}

// Share is what one of count partitions may hold of a limit on all, rounded up.
func Share(limit int, count int32) int { return (limit + int(count) - 1) / max(int(count), 1) }
