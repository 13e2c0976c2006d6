package generate

import "math/rand/v2"

type groupState struct{}

func drawGroupOp(r *rand.Rand) Op { return note("group") }
