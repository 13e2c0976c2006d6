// Package logdir stores a broker's partitions in one directory.
//
// A log is a folder of segment files in Kafka's format, written in sequence
// through the page cache. It has a written end and a durable end, and one sync
// at a time moves the second towards the first. Indexes and snapshots only save
// time: all they hold can be rebuilt from the segments.
//
// A log must survive a power cut at any step, where each unsynced block and
// each unsynced directory entry is kept or lost on its own. Whatever was known
// to be durable and is missing or wrong afterwards is damage: the log goes
// offline and its files are left as they are. A failed sync takes the whole
// directory offline, because the kernel may have dropped the dirty pages.
//
// A Dir and its Logs are safe for concurrent use. A Log has no goroutine while
// idle, and no folder until its first append.
package logdir
