package yamledit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func isTemplate(key string) bool { return strings.HasPrefix(key, "x-") }

func TestRewrite(t *testing.T) {
	for _, c := range []struct{ name, text, meaning, want string }{
		{"scalars keep their quotes and comments",
			"é: 'ü' # 1\nb: \"x\\\"\"   # 2\nc: x  # 3\n", "{é: it's, b: 'y', c: '1'}",
			"é: 'it''s' # 1\nb: \"y\"   # 2\nc: \"1\"  # 3\n"},
		{"additions take the file's indentation",
			"---\na:\n    l:\n    - 'x' # 1\n    n:\n# end\n", "{a: {l: [x, z], n: {k: v}, m: {o: [p]}}}",
			"---\na:\n    l:\n    - 'x' # 1\n    - 'z'\n    n:\n        k: v\n    m:\n        o:\n        - p\n# end\n"},
		{"a removal leaves its neighbours' comments",
			"a: 1\n\nb:\n  c: |\n    # text\n\n# of d\nd: 2\n", "{a: 1, d: 2}", "a: 1\n\n# of d\nd: 2\n"},
		{"the last line has no ending", "a: 1\nb: 2", "{a: 1}", "a: 1"},
		{"the first key of a list's item", "l:\n  - a: 1\n    b: 2\n", "{l: [{b: 2}]}", "l:\n  - b: 2\n"},
		{"flow style", "a: {k: [x, z], l: 1, m: []}\n", "{a: {k: [z], m: [p], o: 'q,r'}}", "a: {k: [z], m: [p], o: \"q,r\"}\n"},
		{"flow style after an empty value", "a: {k: }\n", "{a: {k: null, l: 1}}", "a: {k: null, l: 1 }\n"},
		{"flow style on lines", "a: [\n  k=1, # 1\n  l=2 # 2\n]\n", "{a: [l=2]}", "a: [\n  l=2 # 2\n]\n"},
		{"a block scalar is not reflowed", "a: >-\n  one two\n  three\nb: 1\n", "{a: one 2 three, b: 1}", "a: >-\n  one 2\n  three\nb: 1\n"},
		{"a plain scalar on two lines", "a: one\n  two\nb: !!str 1\n", "{a: x, b: !!str 1}", "a: x\nb: !!str 1\n"},
		{"a change for all goes to the anchor",
			"x-t: &t\n  k: 1\n  l: 2\na: *t\nb:\n  <<: *t\n", "{a: {k: 3}, b: {k: 3}}", "x-t: &t\n  k: 3\na: *t\nb:\n  <<: *t\n"},
		{"a change for one overrides",
			"x-t: &t\n  k: 1\na: *t # 1\nb: *t\n", "{a: {k: 2}, b: {k: 1}}", "x-t: &t\n  k: 1\na: # 1\n  <<: *t\n  k: 2\nb: *t\n"},
		{"a change at an anchor does not spread",
			"a: &t\n  l: [x]\nb:\n  <<: *t\n", "{a: {l: [x, z]}, b: {l: [x]}}", "a: &t\n  l: [x, z]\nb:\n  <<: *t\n  l:\n    - x\n"},
		{"one drops a merged key",
			"x-t: &t {k: 1, l: 2}\na:\n  <<: [*t]\n  m: 3\nb: *t\n", "{a: {l: 2, m: 3}, b: {k: 1, l: 2}}", "x-t: &t {k: 1, l: 2}\na:\n  m: 3\n  l: 2\nb: *t\n"},
		{"an addition for all goes to the anchor, and one for one does not",
			"x-t: &t\n  k: 1\na:\n  <<: *t\n  m: 1\nb: *t\n", "{a: {k: 1, l: 2, m: 1}, b: {k: 1, l: 2, m: 2}}",
			"x-t: &t\n  k: 1\n  l: 2\na:\n  <<: *t\n  m: 1\nb:\n  <<: *t\n  m: 2\n"},
		{"a colon within a scalar", "a: {l: [zk:2181, b], k: &t c:d}\n", "{a: {l: ['zk:2181'], k: 'c:d'}}", "a: {l: [zk:2181], k: &t c:d}\n"},
		{"an anchor is removed", "a:\n  k: &t {l: 1}\nb: *t\n", "{b: {l: 1}}", "b: {l: 1}\n"},
	} {
		for form, write := range map[string]func(string) string{
			"LF":           func(s string) string { return s },
			"CRLF and BOM": func(s string) string { return byteOrderMark + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(c.name+"/"+form, func(t *testing.T) {
				meaning, err := Parse(c.meaning)
				if err != nil {
					t.Fatal(err)
				}
				got, err := Rewrite(write(c.text), meaning, isTemplate)
				if diff := cmp.Diff(write(c.want), got); err != nil || diff != "" {
					t.Errorf("%v\n%s", err, diff)
				}
			})
		}
	}
}

func TestRewriteRefusesWhatDoesNotComeOutAsMeant(t *testing.T) {
	want := &Value{Kind: Map}
	want.Set("a", &Value{Kind: Literal, Text: "2 # 3"})
	if got, err := Rewrite("a: 1\n", want, isTemplate); err == nil || got != "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParseRefuses(t *testing.T) {
	bomb := "a: &a [1, 1, 1, 1]\n"
	for name := 'b'; name <= 'z'; name++ {
		bomb += strings.NewReplacer("N", string(name), "P", string(name-1)).Replace("N: &N [*P, *P, *P, *P]\n")
	}
	for text, want := range map[string]string{
		"":                  "0 YAML documents",
		"a: 1\n---\nb: 2\n": "2 YAML documents",
		"a: [1\n":           "not valid YAML",
		"a: 1\na: 2\n":      "already defined",
		"a: 1\nb: &t [*t]":  "line 2: the alias *t has no anchor",
		"\xff\xfea\x00":     "UTF-8",
		bomb:                "expands to more than",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
