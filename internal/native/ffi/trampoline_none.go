//go:build !(linux && (amd64 || arm64)) || gust_portable || gust_nogpu

package ffi

// Trampoline reports whether calls take the assembly path.
const Trampoline = false

// Call makes the call that f describes.
func (f *Frame) Call() uintptr {
	f.result = callPortable(f.Scope, f.Func, f.Args, f.floats)
	if f.Next != nil && uint32(f.result) == 0 {
		f.Next.Call()
	}
	return f.result
}

func callGeneral(scope *Scope, fn Func, args []Arg, floats *floatRegisters) uintptr {
	return callPortable(scope, fn, args, floats)
}
