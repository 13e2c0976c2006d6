package yamledit

import (
	"fmt"
	"slices"
)

// maxEdits is far above what any change needs. It ends edits that undo each other.
const maxEdits = 2000

// Rewrite edits text until it means want. It parses the text anew after each edit,
// and returns it only if it then differs from want in nothing, except under the top-level
// keys that isTemplate names. Those change where all their aliases need the same change.
func Rewrite(text string, want *Value, isTemplate func(key string) bool) (string, error) {
	r := rewriter{want, isTemplate}
	d, err := parse(text)
	if err != nil {
		return "", err
	}
	for range maxEdits {
		open := r.open(d)
		if len(open) == 0 {
			return d.text, nil
		}
		if len(open[0].path) == 0 {
			break
		}
		if d, err = r.mend(d, open); err != nil {
			return "", fmt.Errorf("%s cannot be changed as it is written; write it more plainly", open[0].place())
		}
	}
	return "", fmt.Errorf("%s would not come out as meant; write it more plainly", r.open(d)[0].place())
}

type rewriter struct {
	want       *Value
	isTemplate func(key string) bool
}

func (r rewriter) open(d *document) []difference {
	return slices.DeleteFunc(differences(nil, d.value, r.want), func(diff difference) bool {
		return len(diff.path) > 0 && r.isTemplate(diff.path[0].key)
	})
}

// mend makes one edit toward closing the first of the open differences.
func (r rewriter) mend(d *document, open []difference) (*document, error) {
	diff := open[0]
	parent, index, shared := d.locate(diff)
	if diff.have == nil { // an addition goes to an anchor only if several need it
		for _, source := range parent.sources(shared >= 0) {
			if edited, err := parse(d.apply(source, index, diff)); err == nil && closes(open, r.open(edited)) > 1 {
				return edited, nil
			}
		}
	} else if shared >= 0 {
		if edited, err := parse(d.apply(parent, index, diff)); err == nil && closes(open, r.open(edited)) > 0 {
			return edited, nil
		}
	}
	if shared >= 0 {
		return parse(r.unshare(d, diff, shared))
	}
	return parse(d.apply(parent, index, diff))
}

// sources returns the map that n merges, if that is one alias, and then n if it is shared.
func (n *node) sources(isShared bool) (sources []*node) {
	if i := n.find(mergeKey); i >= 0 && n.entries[i].value.target != nil {
		sources = n.entries[i].value.target.sources(true)
	}
	if isShared {
		sources = append(sources, n)
	}
	return sources
}

// closes counts the differences that an edit has closed, or none if it has opened any.
func closes(before, after []difference) int {
	ids := map[string]bool{}
	for _, diff := range before {
		ids[diff.id()] = true
	}
	if slices.ContainsFunc(after, func(diff difference) bool { return !ids[diff.id()] }) {
		return 0
	}
	return len(before) - len(after)
}

// locate finds where a difference's entry is written, or would be added. If the way
// there leaves through an alias or a merge key, shared is the first step that does.
func (d *document) locate(diff difference) (parent *node, index, shared int) {
	n, shared := d.root, -1
	for i, s := range diff.path {
		own := n
		if n.target != nil {
			n = n.target
		}
		parent, index = n, s.index
		if n.kind == Map {
			if index = -1; n.owner(s.key) != nil {
				parent = n.owner(s.key)
				index = parent.find(s.key)
			}
		}
		if parent != own && shared < 0 {
			shared = i
		}
		if i < len(diff.path)-1 {
			n = parent.entries[index].value
		}
	}
	return parent, index, shared
}

// owner returns the map in which n's key is written, or nil.
func (n *node) owner(key string) *node {
	switch {
	case n.target != nil:
		return n.target.owner(key)
	case n.kind == List:
		for _, source := range n.entries {
			if owner := source.value.owner(key); owner != nil {
				return owner
			}
		}
	case n.find(key) >= 0:
		return n
	case n.find(mergeKey) >= 0:
		return n.entries[n.find(mergeKey)].value.owner(key)
	}
	return nil
}

func (d *document) apply(parent *node, index int, diff difference) string {
	if diff.have == nil {
		return d.add(parent, diff.path[len(diff.path)-1].key, diff.want)
	}
	if text, inlined := d.inlineAlias(parent.entries[index].value, diff.want == nil); inlined {
		return text
	}
	if diff.want == nil {
		return d.remove(parent, index)
	}
	return d.replace(parent, index, diff.want)
}

// unshare gives a place its own copy of what it shared, where others do not want
// its change. Later edits then make the change there.
func (r rewriter) unshare(d *document, diff difference, shared int) string {
	var parent *node
	n, index := d.root, 0
	for _, s := range diff.path[:shared] {
		if parent, index = n, s.index; n.kind == Map {
			index = n.find(s.key)
		}
		n = n.entries[index].value
	}
	removesKey := diff.want == nil && shared == len(diff.path)-1
	switch {
	case n.target != nil && n.target.kind == Map && !removesKey:
		return d.replace(parent, index, &Value{Kind: Map, Keys: []string{mergeKey}, Items: []*Value{aliasOf(n.text)}})
	case n.target != nil:
		return d.replace(parent, index, d.value.at(diff.path[:shared]))
	case removesKey: // a merged key cannot be taken away, so the others are written out
		return d.remove(n, n.find(mergeKey))
	}
	key, own := diff.path[shared].key, diff.path[:shared+1]
	if len(own) == len(diff.path) {
		return d.add(n, key, diff.want)
	}
	owner := n.owner(key)
	if source := owner.entries[owner.find(key)].value; source.target != nil {
		return d.add(n, key, aliasOf(source.text))
	} else if source.anchor != "" {
		return d.add(n, key, aliasOf(source.anchor))
	}
	return d.add(n, key, d.value.at(own))
}

func aliasOf(name string) *Value { return &Value{Kind: Literal, Text: "*" + name} }

// inlineAlias writes out one alias whose anchor would go with old, if there is any.
func (d *document) inlineAlias(old *node, withOwnAnchor bool) (text string, inlined bool) {
	for _, alias := range d.aliases {
		inside := alias.target.lead > old.lead && alias.target.end <= old.end
		if alias.start >= old.end && (inside || withOwnAnchor && alias.target == old) {
			budget := maxValues
			return d.splice(alias.start, alias.end, flowText(alias.resolve(&budget))), true
		}
	}
	return "", false
}
