package generate

import "math/rand/v2"

type logState struct{}

func drawLogOp(r *rand.Rand) Op { return note("log") }
