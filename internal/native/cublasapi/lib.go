// Package cublasapi is the part of cublas_api.h that gust uses, one to one. Each
// function is a method of [Lib] without its prefix, is looked up on first use, and
// returns its out-parameters. Sizes have 64 bits, which needs cuBLAS 12.
package cublasapi

import (
	"fmt"
	"runtime"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded cuBLAS library. It is safe for concurrent use.
type Lib struct {
	table *ffi.Table
	scope *ffi.Scope
}

// Load finds the newest library that a driver for that major version of CUDA can run.
func Load(major int) (*Lib, error) {
	pattern := "libcublas.so.%d"
	if runtime.GOOS == "windows" {
		pattern = "cublas64_%d.dll"
	}
	var names []string
	for ; major >= 12; major-- {
		names = append(names, fmt.Sprintf(pattern, major))
	}
	library, err := ffi.Find(names, symbols[symGemmEx].Name)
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

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	fn, err := l.table.Need(int(s))
	if err != nil {
		return err
	}
	if status := Error(ffi.Call(l.scope, fn, args...)); status != 0 {
		return status
	}
	return nil
}

// Error is a cublasStatus_t other than success, which is a nil error.
type Error int32

// Error returns the C name, such as "CUBLAS_STATUS_ALLOC_FAILED".
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("cuBLAS error %d", int32(e))
}
