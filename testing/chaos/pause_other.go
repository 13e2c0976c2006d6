//go:build !unix

package chaos

// pause has no signal to do it with.
func (p *process) pause() (resume func(), ok bool) { return nil, false }
