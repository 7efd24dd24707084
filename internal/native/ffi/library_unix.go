//go:build unix && !gust_nogpu

package ffi

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func open(name string) (uintptr, error) {
	// dlerror is per thread, and purego reads it in a second call.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookup(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }

// pathOf asks the loader which file holds symbol.
func pathOf(_ uintptr, symbol Func) string {
	dladdr, err := purego.Dlsym(purego.RTLD_DEFAULT, "dladdr")
	if err != nil {
		return ""
	}
	var info struct {
		file *byte
		_    [3]uintptr
	}
	Call(nil, Func(dladdr), Int(symbol), Ptr(&info))
	return GoString(info.file)
}
