package ffi

import "syscall"

// Thread identifies the calling thread among those that are alive.
func Thread() uint64 {
	id, _, _ := syscall.RawSyscall(syscall.SYS_THREAD_SELFID, 0, 0, 0) // cannot fail
	return uint64(id)
}
