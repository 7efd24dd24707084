//go:build linux && cgo && cudart

package main

/*
#cgo CFLAGS: -I/usr/local/cuda/include
#cgo LDFLAGS: -L/usr/local/cuda/lib64 -Wl,-rpath,/usr/local/cuda/lib64 -lcudart
#include "library/library.c"
*/
import "C"

import "unsafe"

const linked = true

func open([]string) (library, error) {
	type word = C.uintptr_t
	return library{
		produce: func(made *[3]uintptr, n uintptr, value int32) int32 {
			return int32(C.library_produce((*word)(unsafe.Pointer(made)), C.size_t(n), C.int(value)))
		},
		copy: func(dst, src, n, stream, after, done uintptr) int32 {
			return int32(C.library_copy(word(dst), word(src), C.size_t(n), word(stream), word(after), word(done)))
		},
	}, nil
}
