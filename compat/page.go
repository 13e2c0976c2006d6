package compat

import (
	"fmt"

	"github.com/ottla/ottla/compat/scenarios"
	"github.com/ottla/ottla/protocol"
)

// Claims is the Markdown for what Ottla serves, and where it differs on purpose.
func Claims() string {
	apis := [][]string{{"Key", "API", "Versions"}}
	for api := range protocol.APIs() {
		apis = append(apis, []string{fmt.Sprint(api.Key.Int16()), api.Key.Name(), fmt.Sprintf("%d to %d", api.Min, api.Max)})
	}
	differences := "| Difference | Why |\n| --- | --- |\n"
	for _, d := range scenarios.Differences() {
		differences += fmt.Sprintf("| %s | %s |\n", d.What, d.Why)
	}
	return "## APIs\n\n" + table(apis) + "\n## Deliberate differences\n\nAnything else that a client can see is a bug.\n\n" + differences
}
