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

// WithRemedy adds to err what a user can do about it. An empty remedy adds nothing.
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

// Confine wraps a fault of a software device. Unlike a GPU's, it spares the rest of the process.
func Confine(fault error) error { return Newf(errConfined, "%w", fault) }

var errConfined = errors.New("confined to its device")

// Recovery says what it takes to go on after a fault.
func Recovery(fault error) string {
	if errors.Is(fault, errConfined) {
		return "further work needs a new software device"
	}
	return "the process must restart"
}
