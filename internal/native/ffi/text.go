package ffi

import (
	"fmt"
	"strings"
	"unsafe"
)

// CString returns a NUL-terminated copy of s. A NUL within s would cut it short
// in C, so it is an error, in which what names the string.
func CString(what, s string) (*byte, error) {
	i := strings.IndexByte(s, 0)
	if i >= 0 {
		return nil, fmt.Errorf("%s has a NUL at byte %d", what, i)
	}
	text := make([]byte, len(s)+1)
	copy(text, s)
	return &text[0], nil
}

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
