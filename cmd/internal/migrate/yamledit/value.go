// Package yamledit changes what a YAML text means and keeps how it is written:
// comments, order, quoting, indentation, anchors, line endings and a byte order mark.
//
// Parse gives the meaning as a Value, the caller changes that, and Rewrite edits
// the text until it has the new meaning. Nothing here does I/O or has state.
package yamledit

import "slices"

// Kind is the sort of a Value.
type Kind int

// The kinds. A Literal is a number or a boolean.
const (
	Null Kind = iota
	String
	Literal
	Map
	List
)

// A Value is YAML data with its aliases and merge keys resolved, so it shares
// no part with another. The methods that read take nil as an absent value.
type Value struct {
	Kind  Kind
	Tag   string
	Text  string   // of a String or Literal
	Keys  []string // of a Map, one for each item
	Items []*Value
}

// NewString returns a String.
func NewString(text string) *Value { return &Value{Kind: String, Text: text} }

// NewList returns a List of Strings.
func NewList(texts ...string) *Value {
	list := &Value{Kind: List}
	for _, text := range texts {
		list.Items = append(list.Items, NewString(text))
	}
	return list
}

// Is reports whether v is present and of that kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Get returns the value under a path of keys, or nil.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v == nil || !slices.Contains(v.Keys, key) {
			return nil
		}
		v = v.Items[slices.Index(v.Keys, key)]
	}
	return v
}

// Scalar returns the text of a String or Literal, and otherwise "".
func (v *Value) Scalar() string {
	if v == nil {
		return ""
	}
	return v.Text
}

// Set replaces a Map's entry where it stands, or adds it at the end.
func (v *Value) Set(key string, item *Value) {
	if i := slices.Index(v.Keys, key); i >= 0 {
		v.Items[i] = item
		return
	}
	v.Keys, v.Items = append(v.Keys, key), append(v.Items, item)
}

// Ensure returns a Map's entry, after making it an empty one of that kind if it is absent or null.
func (v *Value) Ensure(key string, kind Kind) *Value {
	if item := v.Get(key); item == nil || item.Kind == Null {
		v.Set(key, &Value{Kind: kind})
	}
	return v.Get(key)
}

// Delete removes entries of a Map.
func (v *Value) Delete(keys ...string) {
	for _, key := range keys {
		if v.Get(key) != nil {
			i := slices.Index(v.Keys, key)
			v.Keys, v.Items = slices.Delete(v.Keys, i, i+1), slices.Delete(v.Items, i, i+1)
		}
	}
}

// Clone returns a deep copy.
func (v *Value) Clone() *Value {
	clone := &Value{Kind: v.Kind, Tag: v.Tag, Text: v.Text, Keys: slices.Clone(v.Keys)}
	for _, item := range v.Items {
		clone.Items = append(clone.Items, item.Clone())
	}
	return clone
}

// Scalars returns every String and Literal at or below v.
func (v *Value) Scalars() (scalars []*Value) {
	if v == nil {
		return nil
	}
	if v.Kind == String || v.Kind == Literal {
		return []*Value{v}
	}
	for _, item := range v.Items {
		scalars = append(scalars, item.Scalars()...)
	}
	return scalars
}

// Equal ignores the order of a Map's keys.
func (v *Value) Equal(w *Value) bool {
	if v == nil || w == nil {
		return v == w
	}
	if v.Kind != w.Kind || v.Tag != w.Tag || v.Text != w.Text || len(v.Items) != len(w.Items) {
		return false
	}
	if v.Kind == Map {
		return !slices.ContainsFunc(v.Keys, func(key string) bool { return !v.Get(key).Equal(w.Get(key)) })
	}
	return slices.EqualFunc(v.Items, w.Items, (*Value).Equal)
}

func (v *Value) isCollection() bool { return v.Kind == Map || v.Kind == List }
