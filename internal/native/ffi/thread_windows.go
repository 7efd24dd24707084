package ffi

import "golang.org/x/sys/windows"

// Thread identifies the calling thread among those that are alive.
func Thread() uint64 { return uint64(windows.GetCurrentThreadId()) }
