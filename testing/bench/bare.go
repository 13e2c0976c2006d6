package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/ottla/ottla/broker"
	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// ServeBare answers the bulk load with the least work that it can take. A produce
// is read, checksummed, appended and, if asked, synced. A fetch is one sendfile, at
// a position that needs no index, since a partition's batches are all alike. Each
// partition may have only one writing connection, ever.
func ServeBare(ctx context.Context, address, dir string, synced bool, ready io.Writer) error {
	listener, err := broker.OSNetwork{}.Listen(ctx, address) // with the same socket options
	if err = errors.Join(err, os.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	_, _ = fmt.Fprintln(ready, "ready")
	for {
		socket, err := listener.Accept()
		if err != nil {
			return err
		}
		b := &bareLoop{socket: socket, dir: dir, synced: synced, logs: map[bareKey]*bareLog{}}
		loops.Go(b.run)
	}
}

// emptyDir deletes a bare loop's topics.
func emptyDir(dir string) error {
	names, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	for _, name := range names {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}

type bareLoop struct {
	socket  net.Conn
	dir     string
	synced  bool
	logs    map[bareKey]*bareLog
	in, out []byte
}

type bareKey struct {
	topic     string
	partition int32
}

type bareLog struct {
	*os.File
	next   protocol.Offset
	header batch.Batch // the first batch's, once the log is read
}

func (b *bareLoop) run() {
	for b.serve() == nil { // the client reports a closed connection
	}
	for _, log := range b.logs {
		_ = log.Close()
	}
	_ = b.socket.Close()
}

func (b *bareLoop) serve() error {
	var length [protocol.LengthSize]byte
	if _, err := io.ReadFull(b.socket, length[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(length[:]))
	b.in = slices.Grow(b.in[:0], size)[:size]
	if _, err := io.ReadFull(b.socket, b.in); err != nil {
		return err
	}
	api, err := protocol.Admit(b.in, size)
	if err != nil {
		return err
	}
	req, err := protocol.ParseRequest(api, b.in)
	if err != nil {
		return err
	}
	if produce, ok := req.Body.(*kmsg.ProduceRequest); ok {
		return b.append(req.CorrelationID, produce)
	}
	return b.send(req.CorrelationID, req.Body.(*kmsg.FetchRequest))
}

func (b *bareLoop) open(key bareKey) (*bareLog, error) {
	if b.logs[key] == nil {
		file, err := os.OpenFile(filepath.Join(b.dir, fmt.Sprint(filepath.Base(key.topic), "-", key.partition)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		b.logs[key] = &bareLog{File: file}
	}
	return b.logs[key], nil
}

func (b *bareLoop) append(correlationID int32, req *kmsg.ProduceRequest) (err error) {
	resp, t := req.ResponseKind().(*kmsg.ProduceResponse), kmsg.NewProduceResponseTopic()
	var syncs errgroup.Group
	for _, p := range req.Topics[0].Partitions {
		log, err := b.open(bareKey{req.Topics[0].Topic, p.Partition})
		if err != nil {
			return err
		}
		records := batch.Batch(p.Records)
		if !records.ChecksumValid() {
			return errors.New("a batch's CRC is wrong")
		}
		records.Stamp(log.next, 0)
		log.next = records.NextOffset()
		if _, err := log.Write(records); err != nil {
			return err
		} else if b.synced {
			syncs.Go(func() error { return syncData(log.File) })
		}
		t.Partitions = append(t.Partitions, kmsg.NewProduceResponseTopicPartition())
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	resp.Topics = append(resp.Topics, t)
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, nil); err != nil {
		return err
	}
	_, err = b.socket.Write(b.out)
	return err
}

// send relies on the client to ask for whole batches, and none past the end.
func (b *bareLoop) send(correlationID int32, req *kmsg.FetchRequest) error {
	asked := req.Topics[0].Partitions[0]
	log, err := b.open(bareKey{req.Topics[0].Topic, asked.Partition})
	if err == nil && log.header == nil {
		log.header = make(batch.Batch, batch.HeaderSize)
		_, err = log.ReadAt(log.header, 0)
		size, seekErr := log.Seek(0, io.SeekEnd)
		log.next, err = protocol.Offset(size/log.header.Size()*int64(log.header.Count())), errors.Join(err, seekErr)
	}
	if err != nil {
		return err
	}
	resp, t := req.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopic()
	t.Partitions = append(t.Partitions, kmsg.NewFetchResponseTopicPartition())
	t.Partitions[0].HighWatermark, resp.Topics = int64(log.next), append(resp.Topics, t)
	holes := []protocol.Hole{{Field: &t.Partitions[0].RecordBatches, Size: int(asked.PartitionMaxBytes)}}
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, holes); err != nil {
		return err
	}
	if _, err := b.socket.Write(b.out[:holes[0].At]); err != nil {
		return err
	}
	if _, err := log.Seek(asked.FetchOffset/int64(log.header.Count())*log.header.Size(), io.SeekStart); err != nil {
		return err
	}
	if _, err := io.CopyN(b.socket, log.File, int64(asked.PartitionMaxBytes)); err != nil { // the standard library's sendfile
		return err
	}
	_, err = b.socket.Write(b.out[holes[0].At:])
	return err
}
