package broker

import "github.com/ottla/ottla/broker/config"

// groupConfig returns a group's settings as they are now. It allocates nothing
// for a group that has none of its own.
func (b *Broker) groupConfig(groupID string) config.Group {
	image, last := b.image(), b.groupDefaults.Load()
	if last == nil {
		last = b.config
	}
	// Not the replicas' view of the settings: coordinators run before that exists.
	current := last.In(image)
	if current != last {
		b.groupDefaults.Store(current)
	}
	return current.Group(image.GroupConfigs(groupID))
}
