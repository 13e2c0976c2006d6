package generate

import "math/rand/v2"

type adminState struct{}

// firstOps create the topics "a" and "b", which most operations then use.
func firstOps(*rand.Rand) []Op { return []Op{first("a"), first("b")} }

type first string

func (f first) Run(s *State) { s.CreateTopic(string(f), 2) }

type note string

func (n note) Run(s *State) { s.Note("%s", string(n)) }

func drawAdminOp(r *rand.Rand) Op { return note("admin") }
