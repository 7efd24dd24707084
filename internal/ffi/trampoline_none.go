//go:build !(linux && (amd64 || arm64)) || gust_portable

package ffi

// Trampoline reports whether calls take the assembly path.
const Trampoline = false

func call(scope *Scope, fn Func, args []Arg) uintptr {
	return callPortable(scope, fn, args, nil)
}

func callGeneral(scope *Scope, fn Func, args []Arg, floats *floatRegisters) uintptr {
	return callPortable(scope, fn, args, floats)
}
