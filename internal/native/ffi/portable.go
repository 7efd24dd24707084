//go:build !gust_nogpu

package ffi

import (
	"math"
	"reflect"
	"runtime"

	"github.com/ebitengine/purego"
)

// Dynamic reports whether the program can load libraries.
const Dynamic = true

// callPortable is the call path that needs no assembly of ours.
func callPortable(scope *Scope, fn Func, args []Arg, floats *floatRegisters) uintptr {
	// Pinning moves the targets to the heap, where their addresses are stable.
	var pins runtime.Pinner
	defer pins.Unpin()
	words := make([]uintptr, len(args))
	for i, a := range args {
		if a.ptr != nil {
			pins.Pin(a.ptr)
		}
		words[i] = uintptr(a.ptr) + a.word
	}

	if scope != nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		current := new(uintptr)
		callPortable(nil, scope.Get, []Arg{Ptr(current)}, nil)
		if *current != scope.Context {
			enter := scope.Set
			if *current != 0 {
				enter = scope.Push
			}
			status := callPortable(nil, enter, []Arg{Int(scope.Context)}, nil)
			if uint32(status) != 0 {
				return status
			}
			if *current != 0 {
				defer callPortable(nil, scope.Pop, []Arg{Ptr(current)}, nil)
			}
		}
	}

	if floats != nil {
		return callWithFloats(fn, words, floats)
	}
	result, _, _ := purego.SyscallN(uintptr(fn), words...)
	return result
}

// callWithFloats exists because SyscallN cannot fill the float registers apart
// from the integer registers.
func callWithFloats(fn Func, words []uintptr, floats *floatRegisters) uintptr {
	var args []reflect.Value
	for _, bits := range floats {
		args = append(args, reflect.ValueOf(math.Float64frombits(bits)))
	}
	for _, w := range words {
		args = append(args, reflect.ValueOf(w))
	}
	types := make([]reflect.Type, len(args))
	for i, a := range args {
		types[i] = a.Type()
	}
	f := reflect.New(reflect.FuncOf(types, []reflect.Type{reflect.TypeFor[uintptr]()}, false))
	purego.RegisterFunc(f.Interface(), uintptr(fn))
	return uintptr(f.Elem().Call(args)[0].Uint())
}
