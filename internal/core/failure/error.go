package failure

import (
	"errors"
	"strings"
)

// Message returns the text of a public package's error. The object and the remedy may be empty.
func Message(pkg, op, object string, cause error, remedy string) string {
	text := pkg + ": " + op
	if object != "" {
		text += " (" + object + ")"
	}
	text += ": " + cause.Error()
	if !strings.Contains(text, remedy) {
		text += "; " + remedy
	}
	return text
}

// WithRemedy adds to err what a user can do about it, unless that is empty.
func WithRemedy(err error, remedy string) error {
	if remedy == "" {
		return err
	}
	return &remedyError{err, remedy}
}

// RemedyOf returns what [WithRemedy] added to err or to its causes, or "".
func RemedyOf(err error) string {
	if e, ok := errors.AsType[*remedyError](err); ok {
		return e.remedy
	}
	return ""
}

type remedyError struct {
	err    error
	remedy string
}

func (e *remedyError) Error() string { return e.err.Error() + "; " + e.remedy }
func (e *remedyError) Unwrap() error { return e.err }

// Nil returns the error for a missing argument.
func Nil(what string) error { return Invalidf("the %s is nil", what) }
