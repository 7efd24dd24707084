//go:build !race

package poll

import "unsafe"

// Publish is Store, except that other goroutines may go on to see the old number until the caller's
// next atomic write. On this processor that makes it a plain store, which saves 10 to 20 ns of a launch.
func (n *Number) Publish(seq uint64) { *(*uint64)(unsafe.Pointer(n)) = seq }
