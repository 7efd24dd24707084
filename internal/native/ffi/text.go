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

// Output fetches what a library gives through one call for its size and another for its bytes,
// such as a compiler's log. It is nil if it is empty.
func Output[H any](handle H, size func(H) (uint64, error), get func(H, *byte) error) ([]byte, error) {
	n, err := size(handle)
	if err != nil || n == 0 {
		return nil, err
	}
	data := make([]byte, n+1) // the size of a text may leave out its NUL
	return data[:n], get(handle, &data[0])
}
