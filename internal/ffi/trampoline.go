//go:build linux && (amd64 || arm64) && !gust_portable

package ffi

import (
	"runtime"
	"unsafe"
)

// Trampoline reports whether calls take the assembly path.
const Trampoline = true

// frame is what the trampoline reads and writes.
type frame struct {
	fn     Func
	scope  *Scope
	args   []Arg
	floats *floatRegisters
	result uintptr
}

// trampolineAddress is set by the assembly file.
var trampolineAddress uintptr

//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(fn uintptr, arg unsafe.Pointer) int32

func call(scope *Scope, fn Func, args []Arg) uintptr {
	// A literal would be built by words and copied by pairs of them, which stalls the processor.
	var f frame
	f.fn, f.scope, f.args = fn, scope, args
	if len(args) > maxWords {
		panic("ffi: too many arguments")
	}
	cgocall(trampolineAddress, unsafe.Pointer(&f))
	return f.result
}

func callGeneral(scope *Scope, fn Func, args []Arg, floats *floatRegisters) uintptr {
	// Pinning moves the frame, and so all that it points to, to the heap: a
	// callback may move the stack while the trampoline holds their addresses.
	f := &frame{fn: fn, scope: scope, args: args, floats: floats}
	var pin runtime.Pinner
	pin.Pin(f)
	defer pin.Unpin()
	cgocall(trampolineAddress, unsafe.Pointer(f))
	return f.result
}
