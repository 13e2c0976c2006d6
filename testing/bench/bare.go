package bench

import (
	"bufio"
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

// ServeBare answers a load with the least work that it can take. A produce
// is read, checksummed, appended and, if asked, synced. A fetch is one sendfile, at
// a position that needs no index, since a partition's batches are all alike.
func ServeBare(ctx context.Context, address, dir string, synced bool, ready io.Writer) error {
	listener, err := broker.OSNetwork{}.Listen(ctx, address) // with the same socket options
	if err = errors.Join(err, os.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	var loops sync.WaitGroup
	logs := &bareLogs{dir: dir, open: map[bareKey]*bareLog{}}
	defer loops.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	_, _ = fmt.Fprintln(ready, "ready")
	for {
		socket, err := listener.Accept()
		if err != nil {
			return err
		}
		b := &bareLoop{socket: socket, reader: bufio.NewReader(socket), all: logs, synced: synced, logs: map[bareKey]*bareLog{}, files: map[bareKey]*os.File{}}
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
	reader  *bufio.Reader
	all     *bareLogs
	synced  bool
	logs    map[bareKey]*bareLog
	files   map[bareKey]*os.File // for reading, since sendfile moves a file's position
	in, out []byte
}

func (b *bareLoop) run() {
	for b.serve() == nil { // the client reports a closed connection
	}
	for key, file := range b.files {
		_ = file.Close()
		b.all.release(key)
	}
	_ = b.socket.Close()
}

func (b *bareLoop) serve() error {
	var length [protocol.LengthSize]byte
	if _, err := io.ReadFull(b.reader, length[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(length[:]))
	b.in = slices.Grow(b.in[:0], size)[:size]
	if _, err := io.ReadFull(b.reader, b.in); err != nil {
		return err
	}
	api, err := protocol.Admit(b.in, size)
	if err != nil {
		return err
	}
	req, err := protocol.ParseRequest(api, b.in, func(int) error { return nil })
	if err != nil {
		return err
	}
	switch body := req.Body.(type) {
	case *kmsg.ProduceRequest:
		return b.append(req.CorrelationID, body)
	case *kmsg.FetchRequest:
		return b.send(req.CorrelationID, body)
	}
	return b.answer(req.CorrelationID, req.Body.ResponseKind())
}

func (b *bareLoop) answer(correlationID int32, resp kmsg.Response) (err error) {
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, nil); err == nil {
		_, err = b.socket.Write(b.out)
	}
	return err
}

func (b *bareLoop) open(key bareKey) (log *bareLog, err error) {
	if log = b.logs[key]; log != nil {
		return log, nil
	}
	if log, err = b.all.acquire(key); err == nil {
		b.logs[key] = log
		b.files[key], err = os.Open(log.Name())
	}
	return log, err
}

func (b *bareLoop) append(correlationID int32, req *kmsg.ProduceRequest) error {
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
		if err := log.append(records); err != nil {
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
	return b.answer(correlationID, resp)
}

// send relies on the client to ask for whole batches, and none past the end.
func (b *bareLoop) send(correlationID int32, req *kmsg.FetchRequest) error {
	asked := req.Topics[0].Partitions[0]
	key := bareKey{req.Topics[0].Topic, asked.Partition}
	log, err := b.open(key)
	if err != nil {
		return err
	}
	position, end := log.find(asked.FetchOffset)
	resp, t := req.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopic()
	t.Partitions = append(t.Partitions, kmsg.NewFetchResponseTopicPartition())
	t.Partitions[0].HighWatermark, resp.Topics = int64(end), append(resp.Topics, t)
	holes := []protocol.Hole{{Field: &t.Partitions[0].RecordBatches, Size: int(asked.PartitionMaxBytes)}}
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, holes); err != nil {
		return err
	}
	if _, err := b.socket.Write(b.out[:holes[0].At]); err != nil {
		return err
	}
	if _, err := b.files[key].Seek(position, io.SeekStart); err != nil {
		return err
	}
	if _, err := io.CopyN(b.socket, b.files[key], int64(asked.PartitionMaxBytes)); err != nil { // the standard library's sendfile
		return err
	}
	_, err = b.socket.Write(b.out[holes[0].At:])
	return err
}
