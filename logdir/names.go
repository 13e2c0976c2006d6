package logdir

import (
	"encoding/hex"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/ottla/ottla/protocol"
)

// Files of the directory.
const (
	identityName   = "ottla.json"
	lockName       = "ottla.lock"
	checkpointName = "checkpoint"
	// unsyncedName exists while a replica acknowledges writes without syncing them.
	unsyncedName = "unsynced"
	// epochSuffix ends an empty file whose name is the broker epoch that last wrote here.
	epochSuffix = ".epoch"
)

// Files of a log's folder, each named by an offset.
const (
	segmentSuffix  = ".log"
	indexSuffix    = ".idx"
	snapshotSuffix = ".state"
	// startSuffix ends an empty file whose name is the log start offset. It
	// moves by a rename, which works on a full disk, when retention matters most.
	startSuffix = ".start"
	// These end the empty files that are a log's marks.
	gapsSuffix      = ".gaps"
	deletionsSuffix = ".deletions"
	cleanedSuffix   = ".cleaned"
	// These exist only during a compaction.
	swapSuffix    = ".swap"
	keysSuffix    = ".keys"
	offsetsSuffix = ".offsets"
)

// removedSuffix marks a folder whose log is gone, whatever is left in it.
const removedSuffix = ".removed"

// folderName shows a person the topic and partition. Only the id and the index
// identify it: hexadecimal is safe where file names ignore case.
func folderName(id protocol.PartitionID, topic string) string {
	const maxTopicBytes = 100
	return fmt.Sprintf("%s-%d.%x", topic[:min(len(topic), maxTopicBytes)], id.Index, id.Topic[:])
}

func parseFolderName(name string) (id protocol.PartitionID, ok bool) {
	suffix := path.Ext(name)
	topic, err := hex.DecodeString(strings.TrimPrefix(suffix, "."))
	if err != nil || len(topic) != len(id.Topic) {
		return id, false
	}
	name = strings.TrimSuffix(name, suffix)
	hyphen := strings.LastIndexByte(name, '-')
	index, err := strconv.ParseInt(name[hyphen+1:], 10, 32)
	return protocol.PartitionID{Topic: protocol.UUID(topic), Index: int32(index)}, hyphen > 0 && err == nil
}

const offsetDigits = 20

func fileName(folder string, offset protocol.Offset, suffix string) string {
	return fmt.Sprintf("%s/%0*d%s", folder, offsetDigits, offset, suffix)
}

func parseFileName(name string) (offset protocol.Offset, suffix string, ok bool) {
	if len(name) <= offsetDigits {
		return 0, "", false
	}
	n, err := strconv.ParseUint(name[:offsetDigits], 10, 63)
	return protocol.Offset(n), name[offsetDigits:], err == nil
}
