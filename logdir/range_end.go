package logdir

import (
	"encoding/binary"

	"github.com/ottla/ottla/protocol"
)

// EndOf returns the offset after a range that Read found between from and limit, or
// from if the log has changed too much to tell. It reads the file only where the
// span's bytes cut the range short.
func (l *Log) EndOf(r Range, from, limit protocol.Offset) protocol.Offset {
	end := limit
	if r.Size < r.Available {
		w := l.dir.windows.Get().(*window)
		defer l.dir.windows.Put(w)
		base := w[:8] // of the next batch
		if _, err := r.File.ReadAt(base, r.Position+r.Size); err != nil {
			return from
		}
		end = protocol.Offset(binary.BigEndian.Uint64(base))
	} else if r.Sealed {
		v, _ := l.viewAt(from)
		end = v.next
	}
	return max(from, min(end, limit))
}
