package controls

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
)

// bare refuses any field, since one that was meant to narrow a fault must not be passed over.
func bare(do operation) operation {
	return func(r *http.Request) (any, error) {
		if err := readBody(r, new(struct{})); err != nil {
			return nil, err
		}
		return do(r)
	}
}

func withBody[In, Out any](do func(context.Context, In) (Out, error), required ...string) operation {
	return func(r *http.Request) (any, error) {
		var in In
		if err := readBody(r, &in, required...); err != nil {
			return nil, err
		}
		return do(r.Context(), in)
	}
}

// readBody takes an empty body for an empty object.
func readBody(r *http.Request, into any, required ...string) error {
	if r.URL.RawQuery != "" {
		return refuse(http.StatusBadRequest, "the controls take no query; put the fields in a JSON body")
	}
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return refuse(http.StatusBadRequest, "the body cannot be read, or is over %d bytes: %v", maxBodyBytes, err)
	} else if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		if _, wellFormed := errors.AsType[*json.UnmarshalTypeError](err); wellFormed {
			return refuse(http.StatusBadRequest, "the body must be a JSON object")
		}
		return refuse(http.StatusBadRequest, "the body is not JSON: %v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return refuse(http.StatusBadRequest, "%s", explain(err))
	}
	for _, name := range required {
		if fields[name] == nil {
			return refuse(http.StatusBadRequest, "%s is missing from the body", name)
		}
	}
	return nil
}

func explain(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "json: ")
	}
	want := "a whole number within its range"
	switch wrong.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	}
	return wrong.Field + " must be " + want + ", and is a JSON " + wrong.Value
}
