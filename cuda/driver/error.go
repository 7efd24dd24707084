package driver

import (
	"errors"
	"fmt"
)

// Error is a CUresult other than success, which is a nil error.
type Error int32

// Error returns the C name, such as "CUDA_ERROR_OUT_OF_MEMORY". It needs no
// driver.
func (e Error) Error() string {
	name := e.name()
	if name != "" {
		return name
	}
	return fmt.Sprintf("CUDA error %d", int32(e))
}

// Is makes [ErrNotSupported] match [errors.ErrUnsupported].
func (e Error) Is(target error) bool {
	return e == ErrNotSupported && target == errors.ErrUnsupported
}

func statusError(status uintptr) error {
	switch Error(status) {
	case 0:
		return nil
	case ErrNotReady:
		// Pollers see this status all the time, and a constant does not allocate.
		return ErrNotReady
	default:
		return Error(status)
	}
}

// MissingError is the error of a function that the driver does not have. It
// matches [errors.ErrUnsupported].
type MissingError struct {
	Symbol string // the C symbol, such as "cuEventElapsedTime_v2"
	Since  int    // the CUDA version that introduced it: 12080 is 12.8

	inGo bool
}

// Error names the symbol and the version of CUDA that has it.
func (e *MissingError) Error() string {
	if e.inGo {
		return "this software driver does not implement " + e.Symbol
	}
	return fmt.Sprintf("the driver lacks %s, which needs a driver for CUDA %d.%d or later",
		e.Symbol, e.Since/1000, e.Since%1000/10)
}

// Is reports whether target is [errors.ErrUnsupported].
func (e *MissingError) Is(target error) bool { return target == errors.ErrUnsupported }
