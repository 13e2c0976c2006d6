// Package controls runs the brokers of one process so that a test can break
// them. Each control is built here once: kafkatest calls it, and Handler offers
// it as the JSON API that openapi.yaml describes.
//
// A broker gets its network and its disk through wrappers that last for one of
// its lives. A crash ends both at once, so that whatever the broker does while it
// is taken apart reaches nobody. A Cluster is safe for concurrent use.
package controls
