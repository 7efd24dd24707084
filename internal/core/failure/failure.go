// Package failure holds the causes of errors that gust's layers have in common,
// so that one errors.Is matches whichever layer reports them.
package failure

import (
	"errors"
	"fmt"
)

// The public packages re-export these, and document them.
var (
	ErrClosed       = errors.New("closed")
	ErrInvalid      = errors.New("invalid argument")
	ErrWrongContext = errors.New("belongs to another context")
	ErrNotFound     = errors.New("not found")
	ErrNoDriver     = errors.New("no driver")
	ErrNoDevice     = errors.New("no such device")
	ErrOutOfMemory  = errors.New("out of memory")
	ErrDeviceLost   = errors.New("device lost")
	ErrDependency   = errors.New("a dependency failed")
	ErrUntimed      = errors.New("not timed")
	ErrNotFinished  = errors.New("not finished")
)

// Newf returns an error with the formatted text, which matches cause without
// repeating its words. The format may use %w.
func Newf(cause error, format string, args ...any) error {
	return &described{cause, fmt.Errorf(format, args...)}
}

// Invalidf is [Newf] for [ErrInvalid].
func Invalidf(format string, args ...any) error { return Newf(ErrInvalid, format, args...) }

type described struct{ cause, text error }

func (d *described) Error() string   { return d.text.Error() }
func (d *described) Unwrap() []error { return []error{d.cause, d.text} }
