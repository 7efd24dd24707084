// Package nvtxapi is the part of NVTX that gust uses, one to one. Each function
// is a method of [Lib] without its prefix, and is looked up on first use.
package nvtxapi

import (
	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded NVTX library. It is safe for concurrent use. A function that
// the library lacks fails with an error that matches [errors.ErrUnsupported].
type Lib struct{ table *ffi.Table }

// New binds a loaded library.
func New(library *ffi.Library) *Lib { return &Lib{ffi.NewTable(library, symbols)} }

// Path returns the file that the library was loaded from.
func (l *Lib) Path() string { return l.table.Path() }

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	_, err := l.callInteger(s, args...)
	return err
}

func (l *Lib) callInteger(s symbol, args ...ffi.Arg) (uintptr, error) {
	fn, err := l.table.Need(int(s))
	if err != nil {
		return 0, err
	}
	return ffi.Call(nil, fn, args...), nil
}
