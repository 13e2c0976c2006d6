package generate

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Flaws lists what can be wrong or odd about a Batch of a codec, as far as the
// brokers agree. They differ on purpose on the other flaws in this file.
func Flaws(codec string) []string {
	flaws := []string{
		"empty", "cut short", "fragment after", "two batches", "tiny length", "negative length",
		"format 0", "format 1", "format 3", "wrong crc",
		"base offset", "leader epoch", "no max time", "late max time", "no records", "negative count", "wrong last delta",
		"one record fewer", "one record more", "control", "transactional", "append time", "unused attribute", "delete horizon",
		"negative record length", "null header key", "negative header count",
	}
	if codec == "" {
		flaws = append(flaws, "record too long", "record too short", "garbage", "payload cut short")
	}
	return flaws
}

func spoilRecord(flaw string, body, headers []byte) []byte {
	switch flaw {
	case "null header key":
		headers = kbin.AppendVarintBytes(kbin.AppendVarintBytes(kbin.AppendVarint(nil, 1), nil), nil)
	case "negative header count":
		headers = kbin.AppendVarint(nil, -1)
	}
	length := int32(len(body) + len(headers))
	switch flaw {
	case "record too long":
		length++
	case "record too short":
		length--
	case "negative record length":
		length = -1
	}
	return slices.Concat(kbin.AppendVarint(nil, length), body, headers)
}

func spoilHeader(flaw string, b *kmsg.RecordBatch) {
	b.Attributes |= map[string]int16{
		"unknown codec": 0x07, "append time": 0x08, "transactional": 0x10, "control": 0x20, "delete horizon": 0x40, "unused attribute": 0x100,
	}[flaw]
	switch flaw {
	case "format 3":
		b.Magic = 3
	case "base offset":
		b.FirstOffset = 5
	case "leader epoch":
		b.PartitionLeaderEpoch = 7
	case "no max time":
		b.MaxTimestamp = -1
	case "late max time":
		b.MaxTimestamp = 1 << 60
	case "no records":
		b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil
	case "negative count":
		b.NumRecords = -1
	case "wrong last delta":
		b.LastOffsetDelta++
	case "one record fewer":
		b.NumRecords, b.LastOffsetDelta = b.NumRecords+1, b.LastOffsetDelta+1
	case "one record more":
		b.NumRecords, b.LastOffsetDelta = b.NumRecords-1, b.LastOffsetDelta-1
	case "garbage":
		b.Records = []byte("this is no record in any codec")
	case "payload cut short":
		b.Records = b.Records[:len(b.Records)/2]
	}
}

func spoilFraming(flaw string, data []byte) []byte {
	withLength := func(length int32) []byte { return slices.Concat(data[:8], kbin.AppendInt32(nil, length), data[12:]) }
	switch flaw {
	case "null":
		return nil
	case "empty":
		return []byte{}
	case "cut short":
		return data[:len(data)-1]
	case "fragment after":
		return slices.Concat(data, data[:20])
	case "two batches":
		return slices.Concat(data, data)
	case "tiny length":
		return withLength(5)
	case "negative length":
		return withLength(-1)
	case "short header":
		return withLength(30)[:12+30]
	case "format 0":
		m := kmsg.NewMessageV0()
		m.Value = []byte("old")
		return sealMessage(m.AppendTo(nil))
	case "format 1":
		m := kmsg.NewMessageV1()
		m.Magic, m.Value = 1, []byte("old")
		return sealMessage(m.AppendTo(nil))
	case "wrong crc":
		data[17]++
	}
	return data
}

// sealMessage fills in the length and CRC of a message of the formats before 2.
func sealMessage(data []byte) []byte {
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	binary.BigEndian.PutUint32(data[12:], crc32.ChecksumIEEE(data[16:]))
	return data
}
