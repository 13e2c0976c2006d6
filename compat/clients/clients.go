// Package clients checks a cluster with real client libraries.
package clients

import (
	"context"
	"time"
)

// A Status is the outcome of a check.
type Status int

// The outcomes.
const (
	Passed Status = iota
	Failed
	NotRun
	Absent
	Refused
)

// A Result is the outcome of one check with one client.
type Result struct {
	Check        string
	Status       Status
	Detail       string
	KafkaRefuses bool
	Elapsed      time.Duration
}

// A Client is one version of one library.
type Client struct {
	Name, Version, Language string
	Quick                   bool
}

// Options says where the programs are and what they are aimed at.
type Options struct {
	Dir       string
	Bootstrap string
	IsKafka   bool
}

// All returns every client.
func All() []Client { return nil }

// Checks returns the names of the checks, in column order.
func Checks() []string {
	return []string{"records", "gzip", "snappy", "lz4", "zstd", "idempotence", "rebalance", "resume", "seek", "admin", "interop"}
}

// Run returns one result for each of Checks.
func (c Client) Run(context.Context, Options) []Result {
	var results []Result
	for _, name := range Checks() {
		results = append(results, Result{Check: name, Status: NotRun, Detail: "no program for " + c.Name})
	}
	return results
}
