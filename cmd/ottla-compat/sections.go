package main

import (
	"github.com/ottla/ottla/cmd/internal/kafkacli"
	"github.com/ottla/ottla/compat/apps"
	"github.com/ottla/ottla/compat/check"
	"github.com/ottla/ottla/compat/tools"
)

// A sectionFlag chooses among the named checks of one section.
type sectionFlag struct {
	flag, what, title string
	all               []check.Check
	pattern           string
}

// sectionFlags are in the order in which the sections run.
func sectionFlags() []sectionFlag {
	return []sectionFlag{
		{flag: "tool", what: "scripts of Kafka's tools", title: "Kafka's tools", all: tools.Checks()},
		{flag: "command", what: "scripts of Ottla's commands", title: "Ottla's commands", all: tools.CommandChecks(kafkacli.Run)},
		{flag: "app", what: "applications", title: "Applications", all: apps.All()},
	}
}
