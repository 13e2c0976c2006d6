package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A Codec is a compression format, by its number in a batch's attributes.
type Codec int8

// The codecs of format v2.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = [...]string{"uncompressed", "gzip", "snappy", "lz4", "zstd"}

// ParseCodec returns the codec that a compression.type value names, if any.
func ParseCodec(name string) (Codec, bool) {
	i := slices.Index(codecNames[:], name)
	return Codec(i), i >= 0
}

func (c Codec) String() string {
	if int(c) >= len(codecNames) {
		return fmt.Sprintf("codec %d", int8(c))
	}
	return codecNames[c]
}

// Codecs pools the decoders and buffers of one broker. The zero value is ready,
// and it is safe for concurrent use. The pools cannot be global: a zstd decoder
// holds a channel, which must stay inside the synctest bubble that made it.
type Codecs struct {
	gzipReaders, lz4Readers sync.Pool
	lanesOnce               sync.Once
	lanes                   [fromLog]lane
	// Encoders are pooled by their level.
	gzipWriters  [gzip.BestCompression + 1]sync.Pool
	lz4Writers   [lz4Depths + 1]sync.Pool
	zstdEncoders [zstd.SpeedBestCompression + 1]sync.Pool
}

func take[T any](pool *sync.Pool, create func() *T) *T {
	if v, ok := pool.Get().(*T); ok {
		return v
	}
	return create()
}

func (c *Codecs) compress(codec Codec, dst, src []byte) ([]byte, error) {
	return c.compressAt(codec, Levels{}, dst, src)
}

func (c *Codecs) compressAt(codec Codec, levels Levels, dst, src []byte) ([]byte, error) {
	switch codec {
	case Gzip:
		level := levels.gzip()
		w := take(&c.gzipWriters[level], func() *gzip.Writer { return newGzipWriter(level) })
		defer c.gzipWriters[level].Put(w)
		return writeThrough(w, dst, src)
	case Snappy:
		return encodeXerial(dst, src), nil
	case LZ4:
		depth := levels.lz4()
		w := take(&c.lz4Writers[depth], func() *lz4.Writer { return newLZ4Writer(depth) })
		defer c.lz4Writers[depth].Put(w)
		return writeThrough(w, dst, src)
	case Zstd:
		level := levels.zstd()
		e := take(&c.zstdEncoders[level], func() *zstd.Encoder { return newZstdEncoder(level) })
		defer c.zstdEncoders[level].Put(e)
		return e.EncodeAll(src, dst), nil
	default:
		return append(dst, src...), nil
	}
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func writeThrough(w compressor, dst, src []byte) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	w.Reset(buffer)
	_, err := w.Write(src)
	err = errors.Join(err, w.Close())
	return buffer.Bytes(), err
}

// The constructors below fail only on an invalid option, and theirs are constants or come from Levels.

func newGzipWriter(level int) *gzip.Writer {
	w, _ := gzip.NewWriterLevel(nil, level)
	return w
}

func newZstdEncoder(level zstd.EncoderLevel) *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(level))
	return e
}

func newLZ4Writer(depth int) *lz4.Writer {
	level := lz4.Fast
	if depth > 0 {
		level = lz4.Level1 << (depth - 1)
	}
	w := lz4.NewWriter(nil)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(level))
	return w
}
