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

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ottla/ottla/protocol"
	"github.com/ottla/ottla/protocol/batch"
)

// ServeBare answers the bulk load on one connection with the least work that it
// can take. A produce is read, checksummed and appended to one file. A fetch is
// one sendfile, at a position that needs no index, since all batches are alike.
func ServeBare(ctx context.Context, dir string, ready io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	file, err := os.Create(filepath.Join(dir, "bare.log"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, _ = fmt.Fprintf(ready, "address=%s\n", listener.Addr())
	socket, err := listener.Accept()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	b := bareLoop{socket: socket, file: file}
	for err == nil {
		err = b.serve()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type bareLoop struct {
	socket    net.Conn
	file      *os.File
	in, out   []byte
	next      protocol.Offset
	batchSize int64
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

func (b *bareLoop) append(correlationID int32, req *kmsg.ProduceRequest) (err error) {
	records := batch.Batch(req.Topics[0].Partitions[0].Records)
	if !records.ChecksumValid() {
		return errors.New("a batch's CRC is wrong")
	}
	records.Stamp(b.next, 0)
	b.next, b.batchSize = records.NextOffset(), records.Size()
	if _, err := b.file.Write(records); err != nil {
		return err
	}
	resp, t := req.ResponseKind().(*kmsg.ProduceResponse), kmsg.NewProduceResponseTopic()
	t.Partitions = append(t.Partitions, kmsg.NewProduceResponseTopicPartition())
	resp.Topics = append(resp.Topics, t)
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, nil); err != nil {
		return err
	}
	_, err = b.socket.Write(b.out)
	return err
}

func (b *bareLoop) send(correlationID int32, req *kmsg.FetchRequest) (err error) {
	resp, t := req.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopic()
	t.Partitions = append(t.Partitions, kmsg.NewFetchResponseTopicPartition())
	resp.Topics = append(resp.Topics, t)
	holes := []protocol.Hole{{Field: &t.Partitions[0].RecordBatches, Size: int(b.batchSize)}}
	if b.out, err = protocol.AppendResponse(b.out[:0], correlationID, resp, holes); err != nil {
		return err
	}
	if _, err := b.socket.Write(b.out[:holes[0].At]); err != nil {
		return err
	}
	if _, err := b.file.Seek(req.Topics[0].Partitions[0].FetchOffset/bulkRecords*b.batchSize, io.SeekStart); err != nil {
		return err
	}
	if _, err := io.CopyN(b.socket, b.file, b.batchSize); err != nil { // the standard library's sendfile
		return err
	}
	_, err = b.socket.Write(b.out[holes[0].At:])
	return err
}
