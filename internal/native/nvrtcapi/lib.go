// Package nvrtcapi is nvrtc.h, one to one. It follows the conventions of package
// driver: each function is a method of [Lib] without its prefix, is looked up on
// first use, and returns its out-parameters.
package nvrtcapi

import (
	"fmt"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded NVRTC library. It is safe for concurrent use. A function that
// the library lacks fails with an error that matches [errors.ErrUnsupported].
type Lib struct{ table *ffi.Table }

// New binds a loaded library.
func New(library *ffi.Library) *Lib { return &Lib{ffi.NewTable(library, symbols)} }

// Path returns the file that the library was loaded from.
func (l *Lib) Path() string { return l.table.Path() }

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	return l.invoke(s, func(fn ffi.Func) Error { return Error(ffi.Call(nil, fn, args...)) })
}

func (l *Lib) callGeneral(s symbol, values ...ffi.Value) error {
	return l.invoke(s, func(fn ffi.Func) Error { return Error(ffi.CallGeneral(nil, fn, values...)) })
}

func (l *Lib) callText(s symbol, args ...ffi.Arg) (text string, err error) {
	err = l.invoke(s, func(fn ffi.Func) Error {
		text = ffi.GoString(ffi.Foreign[byte](ffi.Call(nil, fn, args...)))
		return 0
	})
	return text, err
}

func (l *Lib) invoke(s symbol, call func(ffi.Func) Error) error {
	fn, err := l.table.Need(int(s))
	if err != nil {
		return err
	}
	if status := call(fn); status != 0 {
		return status
	}
	return nil
}

// Error is an nvrtcResult other than success, which is a nil error.
type Error int32

// Error returns the C name, such as "NVRTC_ERROR_COMPILATION".
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("NVRTC error %d", int32(e))
}
