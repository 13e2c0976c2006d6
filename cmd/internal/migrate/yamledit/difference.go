package yamledit

import (
	"fmt"
	"slices"
	"strings"
)

// A step leads into a map by key, or else into a list by index.
type step struct {
	key   string
	index int
}

// A difference is one entry to add (have is nil), remove (want is nil) or replace.
type difference struct {
	path       []step
	have, want *Value
}

// id stays the same while other entries of the same list come and go.
func (d difference) id() string { return fmt.Sprint(d.place(), flowText(d.have), flowText(d.want)) }

func (d difference) place() string {
	var keys []string
	for _, s := range d.path {
		if s.key != "" {
			keys = append(keys, s.key)
		}
	}
	return strings.Join(keys, ".")
}

// differences come in the order of the text, so that an anchor is settled before its
// aliases. In each collection additions come first, so that it is never emptied in passing.
func differences(path []step, have, want *Value) []difference {
	switch {
	case have.Equal(want):
		return nil
	case have == nil || want == nil || have.Kind != want.Kind || !have.isCollection() || have.Tag != want.Tag:
		return []difference{{path, have, want}}
	case have.Kind == List:
		return listDifferences(path, have.Items, want.Items)
	}
	var added, changed []difference
	for _, key := range want.Keys {
		if have.Get(key) == nil {
			added = append(added, difference{into(path, step{key: key}), nil, want.Get(key)})
		}
	}
	for _, key := range have.Keys {
		changed = append(changed, differences(into(path, step{key: key}), have.Get(key), want.Get(key))...)
	}
	return append(added, changed...)
}

func listDifferences(path []step, have, want []*Value) []difference {
	var added, changed []difference
	for i, item := range have {
		var counterpart *Value
		if len(want) > 0 && (item.Equal(want[0]) || related(item, want[0]) && !slices.ContainsFunc(have[i:], want[0].Equal)) {
			counterpart, want = want[0], want[1:]
		}
		changed = append(changed, differences(into(path, step{index: i}), item, counterpart)...)
	}
	for _, item := range want {
		added = append(added, difference{into(path, step{index: len(have)}), nil, item})
	}
	return append(added, changed...)
}

// related tells a changed item from one that took a removed one's place. Of
// NAME=VALUE items, only those with one name are.
func related(a, b *Value) bool {
	nameA, _, namedA := strings.Cut(a.Text, "=")
	nameB, _, namedB := strings.Cut(b.Text, "=")
	return a.Kind == b.Kind && (nameA == nameB || !namedA || !namedB)
}

func into(path []step, s step) []step { return append(slices.Clone(path), s) }

func (v *Value) at(path []step) *Value {
	for _, s := range path {
		if v.Kind == List {
			v = v.Items[s.index]
		} else {
			v = v.Get(s.key)
		}
	}
	return v
}
