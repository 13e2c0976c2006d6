package batch

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
	"weak"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ottla/ottla/protocol"
)

const (
	// MaxDecompressedBytes limits the records of a producer's batch once decompressed.
	MaxDecompressedBytes = 64 << 20
	// maxStoredBytes is the same for a batch in a log, which another broker may have accepted.
	maxStoredBytes = 128 << 20
	// usualBytes is above what producers send, and the window of zstd's levels up to 19.
	usualBytes = 8 << 20
	// maxZstdWindow is that of level 22, which a frame asks for however little it holds.
	maxZstdWindow = 128 << 20
)

var errTooLarge = errors.New("too large")

// A lane bounds the memory of the batches that are unpacked at once. Each starts
// in the lane for usual ones. One that outgrows it starts again in the next, alone.
type lane struct {
	maxBytes int
	// reserveBytes spares a large buffer the copies of growing.
	reserveBytes          int
	places                chan struct{}
	buffers, zstdDecoders sync.Pool
	// reserved stands in for the pool in a lane of one, which would keep a buffer for each CPU.
	reserved weak.Pointer[[]byte]
}

// enter waits for a place.
func (l *lane) enter() place {
	l.places <- struct{}{}
	if l.reserveBytes == 0 {
		return place{l, take(&l.buffers, func() *[]byte { return new([]byte) })}
	}
	buffer := l.reserved.Value()
	if buffer == nil {
		buffer = new(make([]byte, 0, l.reserveBytes))
		l.reserved = weak.Make(buffer)
	}
	return place{l, buffer}
}

// A place is one in a lane. The zero place is that of a batch that was not compressed.
type place struct {
	lane   *lane
	buffer *[]byte
}

func (p place) release() {
	if p.lane == nil {
		return
	}
	if p.lane.reserveBytes == 0 {
		p.lane.buffers.Put(p.buffer)
	}
	<-p.lane.places
}

// The lanes that a batch may go through, by where it comes from.
const fromProducer, fromLog = 2, 3

// records returns b's records uncompressed, and their place, to be released
// before anything else is unpacked.
func (c *Codecs) records(b Batch, lanes int) ([]byte, place, error) {
	if b.Codec() == None {
		return b[HeaderSize:], place{}, nil
	}
	c.lanesOnce.Do(func() {
		c.lanes[0] = lane{maxBytes: usualBytes, places: make(chan struct{}, runtime.GOMAXPROCS(0))}
		c.lanes[1] = lane{maxBytes: MaxDecompressedBytes, reserveBytes: MaxDecompressedBytes + 1<<20, places: make(chan struct{}, 1)}
		c.lanes[2] = lane{maxBytes: maxStoredBytes, reserveBytes: maxStoredBytes + 1<<20, places: make(chan struct{}, 1)}
	})
	for i := range lanes {
		l := &c.lanes[i]
		p := l.enter()
		data, err := c.decompress(l, b.Codec(), (*p.buffer)[:0], b[HeaderSize:])
		if cap(data) > cap(*p.buffer) {
			*p.buffer = data
		}
		if err == nil {
			return data, p, nil
		}
		if p.release(); !errors.Is(err, errTooLarge) && !errors.Is(err, zstd.ErrDecoderSizeExceeded) && (i == lanes-1 || !errors.Is(err, zstd.ErrWindowSizeExceeded)) {
			return nil, place{}, protocol.Errorf(kerr.InvalidRecord, "the batch is not valid %s: %w", b.Codec(), err)
		}
	}
	return nil, place{}, protocol.Errorf(kerr.MessageTooLarge, "the batch decompresses to more than %d bytes: send smaller batches", c.lanes[lanes-1].maxBytes)
}

func (c *Codecs) decompress(l *lane, codec Codec, dst, src []byte) ([]byte, error) {
	switch codec {
	case Gzip:
		r := take(&c.gzipReaders, func() *gzip.Reader { return new(gzip.Reader) })
		defer c.gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		return readLimited(dst, r, l.maxBytes)
	case Snappy:
		return decodeSnappy(dst, src, l.maxBytes)
	case LZ4:
		// Java consumers cannot read a frame whose blocks refer to one another.
		const atFlags, independentBlocks = 4, 0x20
		if len(src) <= atFlags || src[atFlags]&independentBlocks == 0 {
			return nil, errors.New("the frame's blocks must be independent")
		}
		r := take(&c.lz4Readers, func() *lz4.Reader { return lz4.NewReader(nil) })
		defer c.lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		return readLimited(dst, r, l.maxBytes)
	case Zstd:
		d := take(&l.zstdDecoders, l.newZstdDecoder)
		defer l.zstdDecoders.Put(d)
		data, err := d.DecodeAll(src, dst)
		if len(data) > l.maxBytes {
			err = errTooLarge
		}
		return data, err
	default:
		return nil, errors.New("no such codec exists")
	}
}

// newZstdDecoder limits by the reserved buffer where there is one, since the
// library's limit on memory also limits the window, which DecodeAll does not allocate.
func (l *lane) newZstdDecoder() *zstd.Decoder {
	memory, reserved := l.maxBytes, l.reserveBytes > 0
	if reserved {
		memory = max(l.reserveBytes, maxZstdWindow)
	}
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(memory)), zstd.WithDecodeAllCapLimit(reserved)) // all are valid
	return d
}

func readLimited(dst []byte, r io.Reader, maxBytes int) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	n, err := buffer.ReadFrom(io.LimitReader(r, int64(maxBytes)+1))
	if n > int64(maxBytes) {
		err = errTooLarge
	}
	return buffer.Bytes(), err
}
