package main

import "github.com/ottla/ottla/compat/check"

// A sectionFlag chooses among the named checks of one section.
type sectionFlag struct {
	flag, what, title string
	all               []check.Check
	pattern           string
}

// sectionFlags are in the order in which the sections run.
func sectionFlags() []sectionFlag {
	return []sectionFlag{}
}
