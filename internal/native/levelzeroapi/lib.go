// Package levelzeroapi is the part of Level Zero 1.4 that gust uses. It follows the
// conventions of package driver.
package levelzeroapi

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded library. It is safe for concurrent use. A function that the
// library lacks fails with an error that matches [errors.ErrUnsupported].
type Lib struct{ *ffi.Table }

// New binds a loaded library.
func New(library *ffi.Library) *Lib { return &Lib{ffi.NewTable(library, symbols)} }

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	fn, err := l.Need(int(s))
	if err != nil {
		return err
	}
	return check(s, Error(ffi.Call(nil, fn, args...)))
}

func check(s symbol, status Error) error {
	switch status {
	case 0:
		return nil
	case ErrNotReady: // polling meets it all the time, so it does not allocate
		return ErrNotReady
	}
	return fmt.Errorf("%s: %w", symbols[s].Name, status)
}

// Error is a status other than success. Calls wrap it in their function's name.
type Error int32

// Error returns the C name.
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("Level Zero error %#x", int32(e))
}

// Is relates e to the causes that all runtimes have.
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfDeviceMemory, ErrOutOfHostMemory:
		return cause == failure.ErrOutOfMemory
	case ErrInvalidKernelName:
		return cause == failure.ErrNotFound
	case ErrDeviceLost, ErrDeviceRequiresReset:
		return cause == failure.ErrDeviceLost
	case ErrUnsupportedFeature, ErrUnsupportedImageFormat:
		return cause == errors.ErrUnsupported
	}
	return false
}
