package replica

import (
	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
)

// EndOf returns the offset after a range that was read from an offset with that isolation.
func (v *View) EndOf(r logdir.Range, from protocol.Offset, isolation Isolation) protocol.Offset {
	return v.partition.log.EndOf(r, from, v.Limit(isolation))
}
