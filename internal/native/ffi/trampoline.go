//go:build linux && (amd64 || arm64) && !gust_portable && !gust_nogpu

package ffi

import (
	"runtime"
	"unsafe"
)

// Trampoline reports whether calls take the assembly path.
const Trampoline = true

// trampolineAddress is set by the assembly file.
var trampolineAddress uintptr

//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(fn uintptr, arg unsafe.Pointer) int32

// Call makes the call that f describes.
func (f *Frame) Call() uintptr {
	cgocall(trampolineAddress, unsafe.Pointer(f))
	return f.result
}

func callGeneral(scope *Scope, fn Func, args []Arg, floats *floatRegisters) uintptr {
	// Pinning moves the frame, and so all that it points to, to the heap: a
	// callback may move the stack while the trampoline holds their addresses.
	f := &Frame{Func: fn, Scope: scope, Args: args, floats: floats}
	var pin runtime.Pinner
	pin.Pin(f)
	defer pin.Unpin()
	cgocall(trampolineAddress, unsafe.Pointer(f))
	return f.result
}
