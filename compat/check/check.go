// Package check is the shape of the suite's named checks, which run real
// programs against a cluster. They run one at a time and after all else, so a
// check may stop a broker, if it leaves the cluster whole.
package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/ottla/ottla/compat/clients"
	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/compat/secured"
)

// A Target is the cluster under test.
type Target struct {
	Bootstrap string
	Brokers   int // unknown for somebody's own
	// Broker is Unknown for somebody's own, where the suite touches only its own
	// topics and groups.
	Broker scenarios.Broker
	// Nodes is nil for somebody's own.
	Nodes clients.Nodes
	// Secured is a single broker of the same make, and nil for somebody's own.
	Secured *secured.Twin
}

// A Check passes if Run returns nil. It is "not run" if the error is a
// reference.ErrNoToolchain. What it leaves behind is a *session.CleanUpError.
type Check struct {
	Name string
	Run  func(context.Context, Target) error
}

// A Section is checks under one heading of the report.
type Section struct {
	Title  string
	Checks []Check
}

// ErrSkipped is the kind of Skip's errors.
var ErrSkipped = errors.New("does not apply")

// Skip says why a check does not apply to this target.
func Skip(why string) error { return fmt.Errorf("%w: %s", ErrSkipped, why) }
