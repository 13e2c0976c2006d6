package api

// mergeTopics joins a request's entries for one topic, and drops those without
// partitions, since Kafka answers for each topic once. It reuses the slice.
func mergeTopics[T, P any, K comparable](topics []T, parts func(*T) (K, *[]P)) []T {
	if len(topics) == 1 { // the usual case needs no map
		if _, partitions := parts(&topics[0]); len(*partitions) > 0 {
			return topics
		}
	}
	merged, places := topics[:0], map[K]int{}
	for i := range topics {
		key, partitions := parts(&topics[i])
		if place, ok := places[key]; ok {
			_, earlier := parts(&merged[place])
			*earlier = append(*earlier, *partitions...)
		} else if len(*partitions) > 0 {
			places[key], merged = len(merged), append(merged, topics[i])
		}
	}
	return merged
}
