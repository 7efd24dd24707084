package ffi

import "unsafe"

// GoString copies the NUL-terminated string at p. A nil p gives "".
func GoString(p *byte) string {
	if p == nil {
		return ""
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// Foreign turns an address that C returned into a pointer. The memory must not
// belong to Go.
func Foreign[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }
