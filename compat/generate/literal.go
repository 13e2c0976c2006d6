package generate

import (
	"fmt"
	"reflect"
	"strings"
)

// literal is %#v without the fields that are zero.
func literal(v reflect.Value) string {
	var parts []string
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if !v.Field(i).IsZero() {
				parts = append(parts, v.Type().Field(i).Name+": "+literal(v.Field(i)))
			}
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			parts = append(parts, strings.TrimPrefix(literal(v.Index(i)), v.Type().Elem().String()))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	return v.Type().String() + "{" + strings.Join(parts, ", ") + "}"
}
