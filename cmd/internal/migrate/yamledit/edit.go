package yamledit

import (
	"regexp"
	"strings"
)

// lineEnd returns where the line's ending starts.
func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}

// before returns the part of a position's line that precedes it.
func (d *document) before(at int) string {
	return strings.TrimPrefix(d.text[strings.LastIndex(d.text[:at], "\n")+1:at], byteOrderMark)
}

func (d *document) column(at int) int { return len(d.before(at)) }

// splice gives new lines the ending that most lines have.
func (d *document) splice(start, end int, text string) string {
	if 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return d.text[:start] + text + d.text[end:]
}

// layout is how the text indents a map, and a list, under a key.
func (d *document) layout() layout {
	found := map[Kind]int{}
	var visit func(n *node)
	visit = func(n *node) {
		for _, e := range n.entries {
			if _, seen := found[e.value.kind]; !seen && n.kind == Map && !e.value.flow && len(e.value.entries) > 0 {
				found[e.value.kind] = d.column(e.value.start) - d.column(e.start)
			}
			visit(e.value)
		}
	}
	visit(d.root)
	l := layout{mapIndent: max(found[Map], 2)}
	if indent, seen := found[List]; seen {
		l.listIndent = indent
	} else {
		l.listIndent = l.mapIndent
	}
	return l
}

// add puts an entry at the end of a collection, written like the last one.
func (d *document) add(parent *node, key string, v *Value) string {
	label := ""
	if parent.kind == Map {
		label = stringText(key, true) + ": "
	}
	if len(parent.entries) == 0 {
		return d.splice(parent.start+1, parent.start+1, label+flowText(v))
	}
	last := parent.entries[len(parent.entries)-1]
	newLine := "\n" + strings.Repeat(" ", d.column(last.start))
	if parent.flow {
		separator := ", "
		if strings.TrimSpace(d.before(last.start)) == "" {
			separator = "," + newLine
		}
		if strings.HasSuffix(d.text[:last.value.end], ":") && last.value.kind == Null { // Compose reads "key:," as the key "key:"
			separator = " null" + separator
		}
		text := flowText(v)
		if parent.kind == List && v.Kind == String {
			text = d.quotedLike(last.value, v, true)
		}
		return d.splice(last.value.end, last.value.end, separator+label+text)
	}
	text := d.layout().entry(parent.kind, key, v, d.column(last.start))
	if parent.kind == List && v.Kind == String {
		text = "- " + d.quotedLike(last.value, v, false)
	}
	if len(parent.entries) > 1 && d.standsApart(parent.entries[1]) && d.standsApart(last) {
		newLine = "\n" + newLine
	}
	end := lineEnd(d.text, last.value.end)
	return d.splice(end, end, newLine+text)
}

func (d *document) standsApart(e entry) bool {
	above := d.text[:e.start]
	return strings.Count(above[len(strings.TrimRight(above, whitespace)):], "\n") > 1
}

func (d *document) quotedLike(old *node, v *Value, flow bool) string {
	switch written := d.text[old.start:old.end]; {
	case v.Kind != String:
		return flowText(v)
	case strings.HasPrefix(written, `"`):
		return doubleQuoted(v.Text)
	case strings.HasPrefix(written, "'") && !strings.Contains(v.Text, "\n"):
		return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
	}
	return stringText(v.Text, flow)
}

func (d *document) replace(parent *node, index int, v *Value) string {
	e := parent.entries[index]
	old, column := e.value, d.column(e.start)
	isBlock := !old.flow && len(old.entries) > 0
	switch written := d.text[old.start:old.end]; {
	case v.Kind == String && old.kind == String && strings.ContainsAny(written[:1], "|>"):
		if text, ok := replaceWords(written, old.text, v.Text); ok {
			return d.splice(old.start, old.end, text)
		}
	case !v.isCollection() && !isBlock && written != "":
		return d.splice(old.start, old.end, d.quotedLike(old, v, parent.flow))
	}
	if parent.flow {
		colon := ""
		if parent.kind == Map && !strings.Contains(d.text[e.start:old.lead], ":") {
			colon = ":"
		}
		return d.splice(old.lead, old.end, colon+" "+flowText(v))
	}
	text := d.layout().after(parent.kind, v, column)
	if end := lineEnd(d.text, old.end); !isBlock && strings.HasPrefix(text, "\n") { // a comment stays on the key's line
		return d.splice(old.lead, end, d.text[old.end:end]+text)
	}
	return d.splice(old.lead, old.end, text)
}

var word = regexp.MustCompile(`[^ \t\r\n]+`)

// replaceWords changes a block scalar without reflowing it, if only single words differ.
func replaceWords(written, have, want string) (string, bool) {
	if word.ReplaceAllString(have, "w") != word.ReplaceAllString(want, "w") {
		return "", false
	}
	header, words := lineEnd(written, 0), word.FindAllString(want, -1)
	body := word.ReplaceAllStringFunc(written[header:], func(old string) string {
		if len(words) > 0 {
			old, words = words[0], words[1:]
		}
		return old
	})
	return strings.ReplaceAll(written[:header]+body, "\r\n", "\n"), true
}

var (
	restOfEntry = regexp.MustCompile(`^[ \t]*,?[ \t]*(#[^\n]*|\r?)(\n|$)`)
	blankLine   = regexp.MustCompile(`^[ \t]*\r?\n`)
	// opensParagraph matches text after which a blank line would separate nothing.
	opensParagraph = regexp.MustCompile(`(\n|:)[ \t]*\r?\n$`)
)

func (d *document) remove(parent *node, index int) string {
	e, entries := parent.entries[index], parent.entries
	indent, rest := d.before(e.start), restOfEntry.FindString(d.text[e.value.end:])
	switch {
	case len(entries) == 1:
		return d.splice(parent.lead, parent.end, " "+flowText(&Value{Kind: parent.kind}))
	case strings.TrimSpace(indent) == "" && (rest != "" || e.value.end == len(d.text)):
		start, end := e.start-len(indent), e.value.end+len(rest)
		if opensParagraph.MatchString(d.text[:start]) {
			end += len(blankLine.FindString(d.text[end:]))
		}
		if !strings.HasSuffix(d.text[:end], "\n") { // the text still ends without a line ending
			start = len(strings.TrimRight(d.text[:start], "\r\n"))
		}
		return d.splice(start, end, "")
	case index+1 < len(entries):
		return d.splice(e.start, entries[index+1].start, "")
	}
	return d.splice(entries[index-1].value.end, e.value.end, "")
}
