package importer

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/ottla/ottla/logdir"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// A tally sums up batches whose own CRCs have been checked. Their headers then
// stand for all of them, with the offsets and epochs that no CRC covers.
type tally struct {
	records, bytes int64
	next           protocol.Offset
	headers        uint32
}

func (t *tally) add(b batch.Batch) {
	if !b.IsControl() {
		t.records += int64(b.Count())
	}
	t.bytes, t.next, t.headers = t.bytes+b.Size(), b.NextOffset(), crc32.Update(t.headers, crc32.IEEETable, b[:batch.HeaderSize])
}

// verify reads a whole replica back, and compares it with what the source said and sent.
func (c *partitionCopy) verify(ctx context.Context, log *logdir.Log) error {
	offsets, err := log.Offsets()
	if err != nil {
		return err
	} else if offsets.Start != c.start || offsets.End != c.end {
		return fmt.Errorf("it runs from offset %d to %d, and the source from %d to %d", offsets.Start, offsets.End, c.start, c.end)
	}
	var all, added tally
	err = log.Scan(c.start, func(b batch.Batch) error {
		if all.add(b); b.NextOffset() > c.resumed {
			added.add(b)
		}
		c.lastProducerID = max(c.lastProducerID, b.ProducerID())
		return ctx.Err()
	})
	if c.stored = all; err == nil && added != c.fetched {
		return errors.New("its batches are not those that were fetched")
	}
	return err
}
