package logdir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"github.com/ottla/ottla/logdir/vfs"
)

// formatVersion is stated by the identity file, the checkpoint, each snapshot
// and each index entry. Segments state Kafka's own, in every batch.
const formatVersion = 1

const (
	blockOverhead = 1 + 4 + 4 // version, length, CRC
	tempSuffix    = ".tmp"
)

var errBadBlock = errors.New("its checksum or version is wrong")

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// appendBlock appends payload with its version, length and checksum.
func appendBlock(dst, payload []byte) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, formatVersion), uint32(len(payload)))
	dst = append(dst, payload...)
	return binary.BigEndian.AppendUint32(dst, checksum(dst[start:]))
}

// blockSize returns the size that a block claims in its first bytes.
func blockSize(data []byte) int64 { return blockOverhead + int64(binary.BigEndian.Uint32(data[1:])) }

// cutBlock undoes appendBlock.
func cutBlock(data []byte) (payload, rest []byte, err error) {
	if len(data) < blockOverhead || data[0] != formatVersion {
		return nil, nil, errBadBlock
	}
	end := blockSize(data) - 4
	if end+4 > int64(len(data)) || binary.BigEndian.Uint32(data[end:]) != checksum(data[:end]) {
		return nil, nil, errBadBlock
	}
	return data[5:end], data[end+4:], nil
}

// readFile returns at most the first limit bytes of a file.
func readFile(fs vfs.FS, name string, limit int64) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, limit))
	return data, errors.Join(err, f.Close())
}

// replaceFile durably puts data under name. A crash leaves the old or the new.
func (d *Dir) replaceFile(name string, data []byte) error {
	temp := name + tempSuffix
	f, err := d.fs.Create(temp)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Truncate(int64(len(data)))
	}
	if err == nil {
		// The file is thrown away if this fails, so no lost page can be trusted later.
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", d.fs.Path(name), err), d.fs.Remove(temp))
	}
	if err := d.fs.Rename(temp, name); err != nil {
		return err
	}
	return d.syncDir(path.Dir(name))
}
