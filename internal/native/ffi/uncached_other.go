//go:build !amd64 || gust_portable || race

package ffi

// CopyUncached fills to from the start of from. It is a plain copy here, which the race
// detector can see.
func CopyUncached(to, from []byte) { copy(to, from[:len(to):len(from)]) }
