//go:build unix && !gust_nogpu

package guard

import (
	"syscall"

	"github.com/ebitengine/purego"

	"github.com/gustgpu/gust/internal/native/ffi"
)

func startThread(main ffi.Func) error {
	var attributes [16]uint64 // larger than any system's pthread_attr_t
	var thread uintptr
	if err := pthread("attr_init", ffi.Ptr(&attributes)); err != nil {
		return err
	}
	defer pthread("attr_destroy", ffi.Ptr(&attributes)) //nolint:errcheck // It cannot fail once initialized.
	if err := pthread("attr_setstacksize", ffi.Ptr(&attributes), ffi.Int(stackSize)); err != nil {
		return err
	}
	if err := pthread("create", ffi.Ptr(&thread), ffi.Ptr(&attributes), ffi.Int(main), ffi.Int(0)); err != nil {
		return err
	}
	return pthread("detach", ffi.Int(thread))
}

func pthread(name string, args ...ffi.Arg) error {
	fn, err := purego.Dlsym(purego.RTLD_DEFAULT, "pthread_"+name)
	if err != nil {
		return err
	}
	errno := int32(ffi.Call(nil, ffi.Func(fn), args...))
	if errno != 0 {
		return syscall.Errno(errno)
	}
	return nil
}
