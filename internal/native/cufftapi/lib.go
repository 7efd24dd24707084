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
