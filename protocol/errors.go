package protocol

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// maxMessageBytes keeps a message that echoes a client's input encodable.
const maxMessageBytes = 2048

type codedError struct {
	code  *kerr.Error
	cause error
}

func (e *codedError) Error() string   { return e.cause.Error() }
func (e *codedError) Unwrap() []error { return []error{e.code, e.cause} }

// Errorf returns an error that reaches clients as code, with the given message.
func Errorf(code *kerr.Error, format string, args ...any) error {
	return &codedError{code, fmt.Errorf(format, args...)}
}

// Code returns err's Kafka error code: 0 for nil, and UNKNOWN_SERVER_ERROR for
// an error that carries none.
func Code(err error) int16 {
	if err == nil {
		return 0
	}
	if coded, ok := errors.AsType[*kerr.Error](err); ok {
		return coded.Code
	}
	return kerr.UnknownServerError.Code
}

// Message returns err's text for a response's nullable error message.
func Message(err error) *string {
	if err == nil {
		return nil
	}
	text := err.Error()
	if bare, ok := err.(*kerr.Error); ok { //nolint:errorlint // a wrapped code has a message of its own
		text = bare.Description
	}
	if len(text) > maxMessageBytes {
		text = strings.ToValidUTF8(text[:maxMessageBytes], "") + "..."
	}
	return &text
}
