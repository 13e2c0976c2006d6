package protocol

import "github.com/twmb/franz-go/pkg/kmsg"

// A ConfigChange is what AlterConfigs or IncrementalAlterConfigs asks of one
// resource. It is made whole or not at all.
type ConfigChange struct {
	Type kmsg.ConfigResourceType
	// Name is a topic's name or a broker's id. The broker without one stands for them all.
	Name string
	// Replace removes the settings that no edit names.
	Replace bool
	Edits   []ConfigEdit
}

// A ConfigEdit is one operation on one setting (KIP-339).
type ConfigEdit struct {
	Name  string
	Op    kmsg.IncrementalAlterConfigOp
	Value *string // nil only in a deletion
}
