package yamledit

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	plain = regexp.MustCompile(`^[A-Za-z_/$][ -~]*$|^\.+/[ -~]*$|^[0-9]+@[ -~]*$|^<<$`)
	// notText is what some parser would read as other than a string.
	notText = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$|: | #|[: ]$`)
)

func stringText(text string, flow bool) string {
	if plain.MatchString(text) && !notText.MatchString(text) && (!flow || !strings.ContainsAny(text, ",[]{}:?")) {
		return text
	}
	return doubleQuoted(text)
}

// doubleQuoted relies on Go's escapes all being YAML's too.
func doubleQuoted(text string) string { return strconv.Quote(text) }

func (v *Value) tagText() string {
	if v.Tag == "" {
		return ""
	}
	return v.Tag + " "
}

func flowText(v *Value) string {
	if v == nil {
		return ""
	}
	var items []string
	for i, item := range v.Items {
		if items = append(items, flowText(item)); v.Kind == Map {
			items[i] = stringText(v.Keys[i], true) + ": " + items[i]
		}
	}
	text := v.Text
	switch v.Kind {
	case Null:
		text = "null"
	case String:
		text = stringText(v.Text, true)
	case Map:
		text = "{" + strings.Join(items, ", ") + "}"
	case List:
		text = "[" + strings.Join(items, ", ") + "]"
	}
	return v.tagText() + text
}

type layout struct{ mapIndent, listIndent int }

// entry writes one entry of a block collection, which starts at column.
func (l layout) entry(parent Kind, key string, v *Value, column int) string {
	if parent == List {
		return "-" + l.after(parent, v, column)
	}
	return stringText(key, false) + ":" + l.after(parent, v, column)
}

// after writes what follows an entry's colon or dash.
func (l layout) after(parent Kind, v *Value, column int) string {
	switch {
	case v.Kind == Null && v.Tag == "":
		return ""
	case v.Kind == String:
		return " " + v.tagText() + stringText(v.Text, false)
	case len(v.Items) == 0 || v.Tag != "":
		return " " + flowText(v)
	case parent == List:
		column += len("- ")
	case v.Kind == Map:
		column += l.mapIndent
	default:
		column += l.listIndent
	}
	var text strings.Builder
	for i, item := range v.Items {
		key := ""
		if v.Kind == Map {
			key = v.Keys[i]
		}
		if i == 0 && parent == List {
			text.WriteString(" ")
		} else {
			text.WriteString("\n" + strings.Repeat(" ", column))
		}
		text.WriteString(l.entry(v.Kind, key, item, column))
	}
	return text.String()
}
