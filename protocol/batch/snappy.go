package batch

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/golang/snappy"
)

// Java's snappy library, xerial, wraps raw blocks in a framing of its own: this
// header, then each block behind a four-byte length.
const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeader    = xerialMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	xerialBlockSize = 32 << 10
)

// maxSnappyRatio exceeds what the format can reach: 64 bytes from a 3-byte copy.
const maxSnappyRatio = 22

func decodeSnappy(dst, src []byte, maxBytes int) ([]byte, error) {
	if len(src) < len(xerialHeader) || !bytes.HasPrefix(src, []byte(xerialMagic)) {
		return decodeSnappyBlock(dst, src, maxBytes)
	}
	for src = src[len(xerialHeader):]; len(src) > 0; {
		if len(src) < 4 || uint64(binary.BigEndian.Uint32(src)) > uint64(len(src)-4) {
			return nil, snappy.ErrCorrupt
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		var err error
		if dst, err = decodeSnappyBlock(dst, src[4:end], maxBytes); err != nil {
			return nil, err
		}
		src = src[end:]
	}
	return dst, nil
}

func decodeSnappyBlock(dst, block []byte, maxBytes int) ([]byte, error) {
	n, err := snappy.DecodedLen(block)
	if err != nil || n/maxSnappyRatio > len(block) {
		return nil, snappy.ErrCorrupt
	}
	if n > maxBytes-len(dst) {
		return nil, errTooLarge
	}
	dst = slices.Grow(dst, n)
	_, err = snappy.Decode(dst[len(dst):len(dst)+n], block)
	return dst[:len(dst)+n], err
}

func encodeXerial(dst, src []byte) []byte {
	dst = append(dst, xerialHeader...)
	scratch := make([]byte, snappy.MaxEncodedLen(min(len(src), xerialBlockSize)))
	for chunk := range slices.Chunk(src, xerialBlockSize) {
		block := snappy.Encode(scratch, chunk)
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(block))), block...)
	}
	return dst
}
