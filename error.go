package gust

import (
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/schedule"
)

// The causes that errors match with [errors.Is]. Those that package cuda has too
// are the same values. A feature that a device lacks is [errors.ErrUnsupported].
var (
	// ErrNoDriver means that a vendor's library is missing or cannot be used.
	ErrNoDriver = failure.ErrNoDriver
	// ErrNoDevice means that there is no such device.
	ErrNoDevice = failure.ErrNoDevice
	// ErrInvalid means that an argument is wrong. The command did not run.
	ErrInvalid = failure.ErrInvalid
	// ErrClosed means that an object, or the device that made it, is closed.
	ErrClosed = failure.ErrClosed
	// ErrWrongContext means that objects of two devices were used together.
	ErrWrongContext = failure.ErrWrongContext
	// ErrNotFound means that a module has no kernel of that name.
	ErrNotFound = failure.ErrNotFound
	// ErrOutOfMemory means that memory ran out, even after everything closed or
	// unreachable was given time to be released.
	ErrOutOfMemory = failure.ErrOutOfMemory
	// ErrDeviceLost means that a kernel faulted or the hardware failed, for good.
	// AMD's runtime ends the process at a kernel's bad access instead.
	ErrDeviceLost = failure.ErrDeviceLost
	// ErrDependency means that a command failed because an earlier one did. The
	// error also matches the first cause.
	ErrDependency = failure.ErrDependency
	// ErrUntimed means that an event has no times, as its queue is not timed.
	ErrUntimed = failure.ErrUntimed
	// ErrNotFinished means that an event has no times yet.
	ErrNotFinished = failure.ErrNotFinished
)

// Error is the type of this package's errors. [Queue.Wait] joins several. It has these fields:
//
//	Op     string // what was attempted, such as "launch saxpy"
//	Object string // on what, such as "queue #2"; may be empty
//	Err    error  // the cause
//	Remedy string // what to do about a driver's error; may be empty
type Error = schedule.Error

// CompileError is the cause of an error when a compiler refuses source code. Its
// Summary is the first error, with its line, and its Log all that the compiler said.
type CompileError = failure.CompileError

// valueOf returns the options, or the defaults for nil.
func valueOf[T any](opts *T) (value T) {
	if opts != nil {
		value = *opts
	}
	return value
}
