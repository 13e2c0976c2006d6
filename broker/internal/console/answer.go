package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// pageSize is the rows of any list in one answer.
const pageSize = 50

var errNoBroker = refuse(http.StatusServiceUnavailable, "No broker is running in this process.")

// A refusal is an error as a person reads it.
type refusal struct {
	status  int
	Message string `json:"error"`
	// Ways are those to log in, if that would help.
	Ways []string `json:"ways,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

func (s *Server) answer(page func(*view, *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		v, err := s.admit(ctx, r)
		var body any
		if err == nil {
			body, err = page(v, r)
		}
		if err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, body)
		}
	})
}

func writeError(w http.ResponseWriter, err error) {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		r = refuse(http.StatusServiceUnavailable, "%v", err)
	}
	writeJSON(w, r.status, r)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n")
}

func readJSON(r *http.Request, into any) error {
	err := json.NewDecoder(r.Body).Decode(into)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return refuse(http.StatusRequestEntityTooLarge, "The request is longer than %d MiB.", maxBodyBytes>>20)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "The request is malformed: %v.", err)
	}
	return nil
}

// wholeNumber reads a parameter that may be missing, but not negative.
func wholeNumber(r *http.Request, name string, missing int64) (int64, error) {
	text := r.FormValue(name)
	if text == "" {
		return missing, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, refuse(http.StatusBadRequest, "The %s must be a whole number, 0 or more, and not %.40q.", name, text)
	}
	return n, nil
}

// errorName is Kafka's name for an error, without its description.
func errorName(err error) string {
	if kafkas, ok := errors.AsType[*kerr.Error](err); ok {
		return kafkas.Message
	}
	return err.Error()
}

// An exact is a number that JavaScript must not round, so it travels as a string.
type exact int64

func (e exact) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(e), 10), nil }

// A page is a part of a list.
type page[Row any] struct {
	Rows  []Row `json:"rows"`
	Total int   `json:"total"`
	Page  int   `json:"page"`
	Size  int   `json:"size"`
}

// pageOf gives the last page in place of one beyond it, as lists shrink while they are shown.
func pageOf[Item, Row any](r *http.Request, all []Item, rows func([]Item) []Row) page[Row] {
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = max(min(number, (len(all)-1)/pageSize), 0)
	return page[Row]{listOf(rows(all[number*pageSize : min(len(all), (number+1)*pageSize)])), len(all), number, pageSize}
}

func same[Row any](rows []Row) []Row { return rows }

// listOf keeps an empty list from being sent as null.
func listOf[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}

// filterOf tells which names a list's filter lets through.
func filterOf(r *http.Request) func(name string) bool {
	wanted := strings.ToLower(r.FormValue("q"))
	return func(name string) bool { return wanted == "" || strings.Contains(strings.ToLower(name), wanted) }
}
