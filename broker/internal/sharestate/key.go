package sharestate

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

// String spells the key as FindCoordinator does. Its hash chooses the coordinator.
func (k Key) String() string {
	return k.Group + ":" + k.TopicID.String() + ":" + strconv.Itoa(int(k.Partition))
}

// ParseKey reads what [Key.String] writes, and the other spellings that Kafka takes.
func ParseKey(text string) (Key, error) {
	var key Key
	if fields := strings.Split(strings.TrimRight(text, ":"), ":"); len(fields) >= 3 {
		last := len(fields) - 1
		partition, err := strconv.ParseInt(fields[last], 10, 32)
		key.Group, key.Partition = strings.Join(fields[:last-1], ":"), int32(partition)
		named := strings.ContainsFunc(key.Group, func(r rune) bool { return r > ' ' })
		if err == nil && named && key.TopicID.UnmarshalText([]byte(strings.TrimSuffix(fields[last-1], "=="))) == nil {
			return key, nil
		}
	}
	return Key{}, protocol.Errorf(kerr.InvalidRequest, "a share coordinator's key is group:topic-id:partition, not %q", text)
}
