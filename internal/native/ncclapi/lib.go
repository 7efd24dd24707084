// Package ncclapi is the part of nccl.h that gust uses, one to one. Each function
// is a method of [Lib] without its prefix, is looked up on first use, and returns
// its out-parameters.
package ncclapi

import (
	"fmt"
	"unsafe"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded NCCL library. It is safe for concurrent use.
type Lib struct {
	table *ffi.Table
	scope *ffi.Scope
}

// Load finds the library.
func Load() (*Lib, error) {
	library, err := ffi.Find([]string{"libnccl.so.2"}, symbols[symGetVersion].Name)
	if err != nil {
		return nil, err
	}
	return New(library), nil
}

// New binds a library that is loaded.
func New(library *ffi.Library) *Lib { return &Lib{table: ffi.NewTable(library, symbols)} }

// In returns a view of l whose calls run within scope.
func (l *Lib) In(scope *ffi.Scope) *Lib { return &Lib{l.table, scope} }

// Path returns the file that the library was loaded from.
func (l *Lib) Path() string { return l.table.Path() }

// OldestVersion is the first that has communicators which do not block.
const OldestVersion = 21400

// NonBlocking returns the configuration of such a communicator. It ends after that
// field, and every version of NCCL takes its own defaults for the rest.
func NonBlocking() *Config {
	return &Config{Size: uint64(unsafe.Offsetof(Config{}.CgaClusterSize)), Magic: APIMagic, Version: OldestVersion, Blocking: 0}
}

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	return l.invoke(s, func(fn ffi.Func) uintptr { return ffi.Call(l.scope, fn, args...) })
}

func (l *Lib) callGeneral(s symbol, values ...ffi.Value) error {
	return l.invoke(s, func(fn ffi.Func) uintptr { return ffi.CallGeneral(l.scope, fn, values...) })
}

func (l *Lib) callText(s symbol, args ...ffi.Arg) (text string, err error) {
	err = l.invoke(s, func(fn ffi.Func) uintptr {
		text = ffi.GoString(ffi.Foreign[byte](ffi.Call(nil, fn, args...)))
		return 0
	})
	return text, err
}

func (l *Lib) invoke(s symbol, call func(ffi.Func) uintptr) error {
	fn, err := l.table.Need(int(s))
	if err != nil {
		return err
	}
	if status := Error(call(fn)); status != 0 {
		return status
	}
	return nil
}

// Error is an ncclResult_t other than success, which is a nil error.
type Error int32

// Error returns the C name, such as "ncclRemoteError".
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("NCCL error %d", int32(e))
}
