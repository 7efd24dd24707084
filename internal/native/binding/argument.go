package binding

import (
	"fmt"
	"strings"
	"unsafe"
)

// CString returns a NUL-terminated copy of s. A NUL within s would cut it short
// in C, and gives an error that calls it what.
func CString(what, s string) (*byte, error) {
	if i := strings.IndexByte(s, 0); i >= 0 {
		return nil, fmt.Errorf("%s has a NUL at byte %d", what, i)
	}
	text := make([]byte, len(s)+1)
	copy(text, s)
	return &text[0], nil
}

// Borrow returns p, hidden from escape analysis: its target can stay on the
// stack although the result goes to an interface's method. That method must not
// let the pointer outlive the call or leave the goroutine.
func Borrow[T any](p *T) (hidden *T) {
	// Both variables have pointer type, so a moving stack adjusts them.
	*(*uintptr)(unsafe.Pointer(&hidden)) = *(*uintptr)(unsafe.Pointer(&p))
	return hidden
}
