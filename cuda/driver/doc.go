// Package driver is the CUDA driver API, one to one and without cgo. It checks
// nothing, and a wrong argument can crash the process as it would in C: most
// programs want package cuda instead.
//
// The bindings are generated from cuda.h and cudaGL.h of CUDA 13.0, and NVIDIA's
// documentation of the C functions applies.
//
// # Names
//
// Each function is a method of [Lib], without "cu": cuEventRecord is
// [Lib.EventRecord]. It calls the symbol that a C program would, such as
// cuMemAlloc_v2, with the legacy default stream. Symbols are looked up on first
// use, and one that the driver lacks fails only its own calls, with a
// [*MissingError]. Where the header picks a symbol that is newer than CUDA 12.0,
// the older symbols are there to fall back on, such as [Lib.EventElapsedTimeV1].
//
// A plain name stays at the symbol of CUDA 13.0 for good. When a later header
// picks a new version of a function, that arrives under a name with its version.
//
// Types, fields and constants are spelled in Go's style. Flags that C passes as
// plain integers are untyped constants. [HeaderVersion] and the markers of an
// enum's end, such as [DeviceAttributeMax] and [JITNumOptions], follow the header,
// so their values change when the bindings move to a later one.
//
// # Parameters
//
// Out-parameters are results, and hold whatever the driver wrote even when there
// is an error. Arrays, buffers and values that are both read and written stay
// pointers. A string with a NUL in it is an error. A void pointer that may hold
// something other than a host address (a callback's data, a JIT option's value)
// is a uintptr.
//
// A union is opaque storage, with a method that points to each member.
//
// Go memory must be pinned with a [runtime.Pinner] if the driver uses it after
// the call returns, as an asynchronous copy does, or if its address is kept in a
// uintptr or in a union, where the collector does not see it.
//
// # Contexts
//
// CUDA keeps the current context in the thread, and goroutines move between
// threads. [Lib.In] returns a view whose every call has a given context current,
// from any goroutine.
//
// The functions that work on a thread's stack of contexts ([Lib.CtxCreate],
// [Lib.CtxSetCurrent], [Lib.CtxPushCurrent] and their like) belong on a Lib
// without a context, under [runtime.LockOSThread].
//
// # Callbacks
//
// A callback, such as a [HostFn], is the address of a C function. If it leads into
// Go, the driver may call it from one of the driver's own threads, or during the call
// that it was passed to. No other call may re-enter Go on its thread, so a Go function
// must not be registered with [Lib.LogsRegisterCallback]: any call can log.
package driver
