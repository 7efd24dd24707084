package cuda

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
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

func (e *Error) Error() string {
	text := "cuda: " + e.Op
	if e.Object != "" {
		text += " (" + e.Object + ")"
	}
	text += ": " + e.Err.Error()
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}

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
	var cause error
	if e.Remedy, cause = explain(err); cause != nil {
		e.Err = failure.Newf(cause, "%w", err)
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

// explain returns a remedy for the driver's code in err, and the cause that it stands for.
func explain(err error) (remedy string, cause error) {
	switch code, _ := errors.AsType[driver.Error](err); code {
	case driver.ErrIllegalAddress, driver.ErrMisalignedAddress, driver.ErrInvalidAddressSpace, driver.ErrInvalidPC,
		driver.ErrIllegalInstruction, driver.ErrHardwareStackError, driver.ErrAssert, driver.ErrLaunchFailed,
		driver.ErrLaunchTimeout, driver.ErrTensorMemoryLeak, driver.ErrECCUncorrectable, driver.ErrNVLinkUncorrectable,
		driver.ErrContained, driver.ErrExternalDevice, driver.ErrMPSClientTerminated:
		return "the device is lost: earlier work caused this, not this call, and " + failure.Recovery(err), ErrDeviceLost
	case driver.ErrOutOfMemory:
		return "close what is no longer needed, or ask for less", ErrOutOfMemory
	case driver.ErrStubLibrary:
		return "that is the CUDA toolkit's stub, which is only for linking: install the NVIDIA driver, and take the stubs folder off the library path", ErrNoDriver
	case driver.ErrSystemDriverMismatch, driver.ErrCompatNotSupportedOnDevice:
		return "the driver's library and its kernel module do not match: restart the machine, or reinstall the driver", ErrNoDriver
	case driver.ErrNoDevice:
		return "check nvidia-smi and CUDA_VISIBLE_DEVICES, and that a container was given the GPU", ErrNoDevice
	case driver.ErrUnsupportedPTXVersion:
		return "update the driver, or compile to a cubin or with an older toolkit", errors.ErrUnsupported
	case driver.ErrNoBinaryForGPU:
		return "compile for this device's compute capability, or to PTX", errors.ErrUnsupported
	case driver.ErrInvalidValue, driver.ErrInvalidHandle, driver.ErrInvalidImage, driver.ErrInvalidPTX:
		return "", ErrInvalid
	case driver.ErrLaunchOutOfResources:
		return "use a smaller block, or fewer registers", ErrInvalid
	case driver.ErrCooperativeLaunchTooLarge:
		return "all blocks must fit on the device at once: launch at most Kernel.Occupancy blocks for each multiprocessor", ErrInvalid
	case driver.ErrInvalidClusterSize:
		return "use a cluster of at most 8 blocks, or the size that the kernel was compiled for", ErrInvalid
	case driver.ErrUnsupportedLimit:
		return "", errors.ErrUnsupported
	case driver.ErrContextIsDestroyed:
		return "code outside gust destroyed or reset the context", ErrClosed
	}
	return "", nil
}

// reclaiming calls allocate, and if that runs out of memory, calls it again as
// closed and unreachable objects are released.
func reclaiming[T any](allocate func() (T, error)) (result T, err error) {
	if hostThreads.has() {
		return result, errInHostFunction
	}
	return lifetime.Allocate(allocate, func(err error) bool { return errors.Is(err, driver.ErrOutOfMemory) })
}
