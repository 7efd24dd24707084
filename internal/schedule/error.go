package schedule

import (
	"fmt"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Error is the type of package gust's errors, and is documented there.
type Error struct {
	Op     string // what was attempted, such as "launch saxpy"
	Object string // on what, such as "queue #2"; may be empty
	Err    error  // the cause
	Remedy string // what to do about a driver's error; may be empty
}

func (e *Error) Error() string { return failure.Message("gust", e.Op, e.Object, e.Err, e.Remedy) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Fail makes the error that a public function returns. It passes nil through, and
// object may be nil.
func Fail(op string, object fmt.Stringer, err error) error {
	if err == nil {
		return nil
	}
	e := &Error{Op: op, Err: err, Remedy: failure.RemedyOf(err)}
	if object != nil {
		e.Object = object.String()
	}
	return e
}

// describe is [Fail] for an error that becomes the cause of another, and so has no prefix.
func describe(op string, object fmt.Stringer, err error) error {
	if object == nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	return fmt.Errorf("%s (%v): %w", op, object, err)
}
