//go:build !gust_portable && !race

package ffi

import "unsafe"

const (
	cacheLine = 64
	// minUncached is enough to hide the wait for the last store.
	minUncached = 32 << 10
)

// CopyUncached fills to, which a device is about to read, from the start of from. It
// stores past the caches, where the device's reads would be several times slower.
func CopyUncached(to, from []byte) {
	from = from[:len(to):len(from)]
	if len(to) >= minUncached {
		start := int(-uintptr(unsafe.Pointer(&to[0])) % cacheLine)
		lines := (len(to) - start) / cacheLine
		copy(to[:start], from)
		storeLines(&to[start], &from[start], lines)
		to, from = to[start+lines*cacheLine:], from[start+lines*cacheLine:]
	}
	copy(to, from)
}

// storeLines copies at least one cache line, to an address that starts a line. It needs only
// SSE2, and was as fast as with AVX.
//
//go:noescape
func storeLines(to, from *byte, lines int)
