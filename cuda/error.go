package cuda

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/cudacore"
)

// The causes that errors match with [errors.Is]. An error also matches the
// [driver.Error] behind it, if there is one, and [errors.ErrUnsupported] where
// the driver or the device lacks a feature.
var (
	// ErrNoDriver means that no usable NVIDIA driver is installed.
	ErrNoDriver = failure.ErrNoDriver
	// ErrNoDevice means that the driver has no such device.
	ErrNoDevice = failure.ErrNoDevice
	// ErrInvalid means that an argument is wrong. Nothing was done.
	ErrInvalid = failure.ErrInvalid
	// ErrClosed means that an object, or the context that made it, is closed.
	ErrClosed = failure.ErrClosed
	// ErrWrongContext means that objects of two contexts were used together.
	ErrWrongContext = failure.ErrWrongContext
	// ErrNotFound means that a module has no kernel or variable of that name.
	ErrNotFound = failure.ErrNotFound
	// ErrOutOfMemory means that memory ran out, even after everything closed or
	// unreachable was given time to be released.
	ErrOutOfMemory = failure.ErrOutOfMemory
	// ErrDeviceLost means that a kernel faulted or the hardware failed. It is
	// permanent, and on a GPU takes down every context of the process.
	ErrDeviceLost = failure.ErrDeviceLost

	// ErrCaptureBroken means that a call which cannot be captured ended a capture.
	ErrCaptureBroken = errors.New("capture broken")
	// ErrNotRecorded means that an event has no time, as it was never recorded.
	ErrNotRecorded = errors.New("never recorded")
	// ErrUntimed means that an event has no time, as it was not made to be timed.
	ErrUntimed = failure.ErrUntimed
	// ErrNotFinished means that an event has no time yet.
	ErrNotFinished = failure.ErrNotFinished
)

// Error is the type of this package's errors.
type Error struct {
	Op     string // what was attempted, such as "launch saxpy"
	Object string // on what, such as "stream #2"; may be empty
	Err    error  // the cause
	Remedy string // what to do about it, unless the cause says so
}

func (e *Error) Error() string { return failure.Message("cuda", e.Op, e.Object, e.Err, e.Remedy) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// CompileError is the cause of an error when a compiler refuses source code. Its
// Summary is the first error, with its line, and its Log all that the compiler said.
type CompileError = failure.CompileError

// fail makes the error that a public function returns. It passes nil through,
// and object may be nil.
func fail(op string, object fmt.Stringer, err error) error {
	if err == nil {
		return nil
	}
	e := &Error{Op: op, Err: err}
	if object != nil {
		e.Object = object.String()
	}
	if remedy, cause := cudacore.Explain(err); cause != nil {
		e.Err, e.Remedy = failure.Newf(cause, "%w", err), remedy
	}
	if s, ok := object.(*Stream); ok && s.capture != nil {
		s.capture.suspect(e)
	}
	return e
}

// hint adds advice to err if it has the driver's code.
func hint(err error, code driver.Error, advice string) error {
	if errors.Is(err, code) {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

// reclaiming is [cudacore.Reclaiming] outside a host function.
func reclaiming[T any](allocate func() (T, error)) (result T, err error) {
	if hostThreads.has() {
		return result, errInHostFunction
	}
	return cudacore.Reclaiming(allocate)
}
