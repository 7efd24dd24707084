// Package ffi loads C libraries and calls them without cgo.
//
// On linux/amd64 and linux/arm64 a call goes through runtime.cgocall into an
// assembly trampoline. Other platforms, and builds with the tag gust_portable, call
// through purego on a locked thread. A build with the tag gust_nogpu has neither
// purego nor C, so it needs no dynamic loader, and every library is missing.
//
// Generated bindings find their functions through a [Table]. As the home of all
// assembly, the package also has [CopyUncached].
package ffi

import "unsafe"

// maxWords bounds the integer registers and stack slots of one call.
const maxWords = 24

// Func is the address of a C function.
type Func uintptr

// Arg is an integer or a pointer. A pointer stays a pointer until C runs, so
// the collector keeps its target alive and a growing stack adjusts it.
type Arg struct {
	// The trampoline adds the two fields, of which one is zero.
	ptr  unsafe.Pointer
	word uintptr
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Int passes an integer, an enum or a handle.
func Int[T integer](v T) Arg { return Arg{word: uintptr(v)} }

// Ptr passes a typed pointer.
func Ptr[T any](p *T) Arg { return Arg{ptr: unsafe.Pointer(p)} }

// Pointer passes a void pointer.
func Pointer(p unsafe.Pointer) Arg { return Arg{ptr: p} }

// Foreign turns an address that C returned into a pointer. The memory must not
// belong to Go.
func Foreign[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// Borrow returns p, hidden from escape analysis: its target can stay on the
// stack although the result goes to an interface's method. That method must not
// let the pointer outlive the call or leave the goroutine.
func Borrow[T any](p *T) (hidden *T) {
	// Both variables have pointer type, so a moving stack adjusts them.
	*(*uintptr)(unsafe.Pointer(&hidden)) = *(*uintptr)(unsafe.Pointer(&p))
	return hidden
}

// Scope is a context that must be current on the thread during a call, with
// the C functions that arrange it. Each returns a 32-bit status, 0 for success.
//
// Where the thread has no context, this one is set and stays, which makes the
// next call cheaper. Where it has another, this one is pushed and then popped:
// setting the other again could revive a context that was destroyed meanwhile.
type Scope struct {
	Context uintptr
	Get     Func // (context *)
	Set     Func // (context)
	Push    Func // (context)
	Pop     Func // (context *)
}

// Call calls fn, within scope unless that is nil, and returns the integer
// result register, whose bits above the C result's width are undefined. If the
// context cannot be made current, fn is not called and that status is returned.
//
// Pointers may point into the stack, so fn must not call back into Go on the
// same thread: use [CallGeneral] for such functions.
func Call(scope *Scope, fn Func, args ...Arg) uintptr {
	if len(args) > maxWords {
		panic("ffi: too many arguments")
	}
	var f Frame
	f.Scope, f.Func, f.Args = scope, fn, args
	return f.Call()
}

// Frame is [Call] in a form that is inlined. A launch goes so deep into the driver that the processor
// forgets where the outer functions return to, and then each of them costs 20 ns. Set its fields one by
// one: the compiler builds a struct literal word by word and then copies it two words at a
// time, which stalls the processor.
type Frame struct {
	Func  Func
	Scope *Scope
	Args  []Arg // at most maxWords, which only [Call] checks
	// Next is a further call, which is made only if this one returns the 32-bit status 0. The two
	// share one passage from Go to C and back. The second has no Scope and no Next.
	Next *Frame

	floats *floatRegisters
	result uintptr
}

// Followed reports whether the Next of f has returned the 32-bit status 0, once f has.
func (f *Frame) Followed() bool { return f.Next != nil && uint32(f.Next.result) == 0 }

// Deferred is a call that one function describes, and an outer one makes.
type Deferred struct {
	Frame
	args [maxWords]Arg
}

// Set describes the call, which has no Next.
func (d *Deferred) Set(scope *Scope, fn Func, args []Arg) {
	d.Func, d.Scope, d.Args, d.Next = fn, scope, d.args[:len(args)], nil
	copy(d.Args, args)
}
