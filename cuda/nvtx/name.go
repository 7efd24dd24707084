package nvtx

import (
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/nvtxapi"
)

// NameContext gives a context the name that a profiler shows for it. Like the
// other naming functions it fails for an object that is nil or closed, with or
// without a profiler, and does nothing for one of the software device.
func NameContext(cu *cuda.Context, name string) error {
	return naming("name a context", cu, func(lib *nvtxapi.Lib, handle uintptr) error {
		if isNarrow(name) {
			return lib.NameCuContextA(handle, name)
		}
		return lib.NameCuContextW(handle, wide(name))
	})
}

// NameStream is [NameContext] for a stream.
func NameStream(s *cuda.Stream, name string) error {
	return naming("name a stream", s, func(lib *nvtxapi.Lib, handle uintptr) error {
		if isNarrow(name) {
			return lib.NameCuStreamA(handle, name)
		}
		return lib.NameCuStreamW(handle, wide(name))
	})
}

// NameEvent is [NameContext] for an event.
func NameEvent(e *cuda.Event, name string) error {
	return naming("name an event", e, func(lib *nvtxapi.Lib, handle uintptr) error {
		if isNarrow(name) {
			return lib.NameCuEventA(handle, name)
		}
		return lib.NameCuEventW(handle, wide(name))
	})
}

// naming holds the object during the call, as a profiler may pass its handle on
// to the driver.
func naming[P cudacore.Linked[T], T cudacore.Object](op string, public P, call func(*nvtxapi.Lib, uintptr) error) error {
	if public == *new(P) {
		return &cuda.Error{Op: op, Err: failure.Invalidf("it is nil")}
	}
	inside := cudacore.Inside[T](public)
	object := inside.Lifetime()
	if !object.Hold() {
		return &cuda.Error{Op: op, Err: object.ErrClosed()}
	}
	defer object.Unhold()
	if lib := listener(); lib != nil && isNative(cudacore.ContextOf(object)) {
		if err := call(lib, inside.Handle()); err != nil {
			return &cuda.Error{Op: op, Object: object.String(), Err: err}
		}
	}
	return nil
}

// isNative reports whether the handles of a context are C's. Tests replace it.
var isNative = func(c *cudacore.Context) bool { return c.Lib.Path() != "" }
