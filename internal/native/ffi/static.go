//go:build gust_nogpu

package ffi

import (
	"reflect"
	"sync"
	"sync/atomic"
)

// Dynamic reports whether the program can load libraries.
const Dynamic = false

func open(string) (uintptr, error) { return 0, errStatic }

func lookup(uintptr, string) (uintptr, error) { return 0, errStatic }

func pathOf(uintptr, Func) string { return "" }

// callbacks has the only functions that there are to call. The software device calls them.
var (
	callbacks    sync.Map // from each Func to a reflect.Value
	lastCallback atomic.Uintptr
)

// Callback returns a Func that calls the Go function f, whose parameters and result are integers.
func Callback[F any](f F) Func {
	fn := Func(lastCallback.Add(1))
	callbacks.Store(fn, reflect.ValueOf(f))
	return fn
}

func callPortable(_ *Scope, fn Func, args []Arg, _ *floatRegisters) uintptr {
	found, ok := callbacks.Load(fn)
	if !ok {
		panic("ffi: a call of C, but " + errStatic.Error())
	}
	f := found.(reflect.Value)
	values := make([]reflect.Value, f.Type().NumIn())
	for i := range values {
		values[i] = reflect.ValueOf(args[i].word).Convert(f.Type().In(i))
	}
	results := f.Call(values)
	if len(results) == 0 {
		return 0
	}
	return uintptr(results[0].Convert(reflect.TypeFor[uintptr]()).Uint())
}
