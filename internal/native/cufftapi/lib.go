// Package cufftapi is the part of cufft.h that gust uses, one to one. Each function is a
// method of [Lib] without its prefix, is looked up on first use, and returns its out-parameters.
package cufftapi

import (
	"fmt"
	"runtime"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Load finds the library of the first of those major versions that is installed. They are
// cuFFT's own, and one less than CUDA's.
func Load(majors ...int) (*Lib, error) {
	pattern := "libcufft.so.%d"
	if runtime.GOOS == "windows" {
		pattern = "cufft64_%d.dll"
	}
	var names []string
	for _, major := range majors {
		names = append(names, fmt.Sprintf(pattern, major))
	}
	library, err := ffi.Find(names, symbols[symMakePlanMany64].Name)
	if err != nil {
		return nil, err
	}
	return New(library), nil
}

var execSymbols = map[Type]symbol{C2C: symExecC2C, R2C: symExecR2C, C2R: symExecC2R, Z2Z: symExecZ2Z, D2Z: symExecD2Z, Z2D: symExecZ2D}

// Exec returns a call of the function that executes plans of a type, such as cufftExecC2C. The caller
// gives it its arguments, and turns a result other than 0 into an [Error].
func (l *Lib) Exec(typ Type) (ffi.Frame, error) {
	fn, err := l.Need(int(execSymbols[typ]))
	return ffi.Frame{Func: fn, Scope: l.scope}, err
}
