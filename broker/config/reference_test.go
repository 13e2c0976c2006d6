package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../docs/configuration.md"
	const marker = "<!-- The rest is generated: go test ./broker/config -update -->\n"
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(raw), "\r\n", "\n")
	prose, _, _ := strings.Cut(page, marker)
	want := prose + marker + referenceTables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, page); diff != "" {
		t.Errorf("the page is stale; run go test ./broker/config -update\n%s", diff)
	}
}

func referenceTables() string {
	var b strings.Builder
	for _, section := range []struct {
		title, intro string
		table        []definition
		inert        trait
	}{
		{"Broker settings", "The broker also takes each topic setting's default, under the name in the topic tables.", brokerSettings, 0},
		{"Security settings", "See [Security](security.md). Those on TLS and SASL may follow `listener.name.NAME.`, and those on one mechanism `listener.name.NAME.MECHANISM.`.", securitySettings, 0},
		{"Limit settings", "See [Limits](limits.md).", limitSettings, 0},
		{"HTTP settings", "See [The console](console.md).", httpSettings, 0},
		{"Topic settings", "A client sets these when it creates a topic, or later. Any other name is refused with INVALID_CONFIG.", topicSettings, 0},
		{"Settings for consumer groups and share groups", "The broker also takes each group setting's default, under the name in the group tables.", coordinatorSettings, 0},
		{"Group settings", "A client sets these on a group id, even before the group exists, and they outlast it. The broker's minimum and maximum bound each number.", groupSettings, 0},
		{"Group settings without effect", "These are validated, stored and reported, and change nothing.", groupSettings, inert},
		{"Topic settings without effect", "These are validated, stored and reported as on Kafka, and change nothing.", topicSettings, inert},
		{"Broker settings without effect", "These are validated and reported, and change nothing.", brokerSettings, inert},
	} {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n| Name | Values | Default | Meaning |\n|---|---|---|---|\n", section.title, section.intro)
		for _, d := range section.table {
			if d.traits&inert == section.inert {
				b.WriteString(referenceRow(&d))
			}
		}
	}
	return b.String()
}

func referenceRow(d *definition) string {
	allowed := strings.ToLower(d.kind.String())
	if d.rule.text != "" {
		allowed += ": " + d.rule.text
	}
	def := "`" + d.def + "`"
	if d.is(noValue) {
		def = "unset"
	} else if d.def == "" {
		def = "empty"
	}
	if len(d.synonyms) > 0 {
		def += ", or the broker's `" + d.synonyms[0] + "`"
	}
	doc := d.doc
	if d.is(dynamic) && !d.is(bound) {
		doc += " Dynamic."
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", d.name, allowed, def, doc)
}
