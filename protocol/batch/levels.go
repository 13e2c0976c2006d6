package batch

import "github.com/klauspost/compress/zstd"

// Levels say how hard each codec works, on Kafka's scales (KIP-390). Zero is the
// codec's default. The encoders here have fewer steps, so neighbours may be alike.
type Levels struct {
	Gzip, LZ4, Zstd int
}

const (
	defaultGzipLevel = 5
	// Kafka's default for lz4 stands for the fast compressor, and any other level for the thorough one.
	defaultLZ4Level = 9
	lz4Depths       = 9
)

func (l Levels) gzip() int {
	if l.Gzip < 1 || l.Gzip > 9 {
		return defaultGzipLevel
	}
	return l.Gzip
}

// lz4 returns how far the thorough compressor searches, or 0 for the fast one.
func (l Levels) lz4() int {
	if l.LZ4 < 1 || l.LZ4 == defaultLZ4Level {
		return 0
	}
	return min((l.LZ4+1)/2, lz4Depths)
}

func (l Levels) zstd() zstd.EncoderLevel {
	if l.Zstd == 0 {
		return zstd.SpeedDefault
	}
	return min(zstd.EncoderLevelFromZstd(l.Zstd), zstd.SpeedBestCompression)
}
