// Package cublasapi is the part of cublas_api.h that gust uses, one to one. Each
// function is a method of [Lib] without its prefix, is looked up on first use, and
// returns its out-parameters. Sizes have 64 bits, which needs cuBLAS 12.
package cublasapi

import (
	"fmt"
	"runtime"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Load finds the library of the first of those major versions that is installed.
func Load(majors ...int) (*Lib, error) {
	pattern := "libcublas.so.%d"
	if runtime.GOOS == "windows" {
		pattern = "cublas64_%d.dll"
	}
	var names []string
	for _, major := range majors {
		names = append(names, fmt.Sprintf(pattern, major))
	}
	library, err := ffi.Find(names, symbols[symGemmEx].Name)
	if err != nil {
		return nil, err
	}
	return New(library), nil
}
