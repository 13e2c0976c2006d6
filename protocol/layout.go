package protocol

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type fieldKind uint8

const (
	fixedField fieldKind = iota
	stringField
	bytesField
	arrayField
	nullableField // a struct that may be absent
	structField
)

// A field is how one part of a request lies on the wire.
type field struct {
	kind  fieldKind
	size  int     // of a fixed one
	parts []field // a struct's fields, or the one that an array or a nullable holds
}

// layouts remembers a *field for each API and version that has been measured.
var layouts sync.Map

func layoutOf(key kmsg.Key, version int16) *field {
	id := int32(key)<<16 | int32(version)
	known, ok := layouts.Load(id)
	if !ok {
		req := key.Request()
		req.SetVersion(version)
		known = new(probe(req, reflect.ValueOf(req).Elem()))
		layouts.Store(id, known)
	}
	return known.(*field)
}

// probe returns the layout of v, a part of req. kmsg declares fields in the order
// of the wire, but keeps their versions to itself: a version has a field if
// changing that changes the encoding.
func probe(req kmsg.Request, v reflect.Value) field {
	switch kind := v.Kind(); {
	case kind == reflect.String || kind == reflect.Pointer && v.Type().Elem().Kind() == reflect.String:
		return field{kind: stringField}
	case kind == reflect.Slice && v.Type().Elem().Size() == 1: // acknowledgement types too, which cost a byte each
		return field{kind: bytesField}
	case kind == reflect.Slice:
		return field{kind: arrayField, parts: []field{probe(req, v.Index(0))}}
	case kind == reflect.Pointer:
		return field{kind: nullableField, parts: []field{probe(req, v.Elem())}}
	case kind != reflect.Struct:
		return field{kind: fixedField, size: int(v.Type().Size())}
	}
	layout := field{kind: structField}
	for i := range v.NumField() {
		if name := v.Type().Field(i).Name; name == "UnknownTags" || i == 0 && name == "Version" || isTagged(req, name) {
			continue
		}
		before := req.AppendTo(nil)
		if change(v.Field(i)); !bytes.Equal(before, req.AppendTo(nil)) {
			layout.parts = append(layout.parts, probe(req, v.Field(i)))
		}
	}
	return layout
}

// isTagged names the fields that travel among the tags. Only Fetch has any.
func isTagged(req kmsg.Request, name string) bool {
	return req.Key() == kmsg.Fetch.Int16() &&
		(name == "ClusterID" || name == "ReplicaState" || name == "ReplicaDirectoryID" || name == "HighWatermark")
}

// change gives v a value that it did not have, and a slice one element.
func change(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(v.String() + "x")
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Pointer:
		if v.Set(reflect.New(v.Type().Elem())); v.Elem().Kind() == reflect.String {
			change(v.Elem())
		}
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.Array:
		v.Index(0).SetUint(1)
	case reflect.Float64:
		v.SetFloat(1)
	default:
		v.SetInt(v.Int() + 1)
	}
}
