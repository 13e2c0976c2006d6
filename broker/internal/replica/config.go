package replica

import (
	"github.com/ottla/ottla/broker/config"
	"github.com/ottla/ottla/controller/metadata"
)

// Config returns the broker's settings in effect, the dynamic ones included.
func (s *Set) Config() *config.Config { return s.effective.Load() }

// reconfigure takes on an image's dynamic settings, and reports whether they changed.
func (s *Set) reconfigure(image *metadata.Image) bool {
	next := s.Config().In(image)
	changed := s.effective.Swap(next) != next
	if changed {
		s.reconfigured.Wake()
	}
	return changed
}

// currentSettings is for whoever outlasts a view: a coordinator keeps its Leader for a whole epoch.
func (p *Partition) currentSettings() *settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// MaxBatchBytes returns the topic's max.message.bytes as it is now.
func (l *Leader) MaxBatchBytes() int { return l.partition.currentSettings().MaxMessageBytes }
