package bridge

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Handle is a driver's handle, which is valid while Lifetime is held.
type Handle struct {
	Value    uintptr
	Native   bool // it is C's, and not a software driver's
	Lifetime *lifetime.Object
}

// HandleOf returns the handle of a *cuda.Context, a *cuda.Stream or a *cuda.Event, or
// the zero Handle for a nil one. Package cuda sets it.
var HandleOf func(object any) Handle

// Stream is a *cuda.Stream, to which a library submits as package cuda itself does.
type Stream interface {
	// Begin starts a submission, and others wait for its End. Unless it fails, the
	// handle is valid until then.
	Begin() (handle driver.Stream, seq uint64, err error)
	// Use keeps an object until that work is complete, or in a capture for as long as
	// the graph. It fails for one that is closed, or of another context.
	Use(object *lifetime.Object, seq uint64) error
	// Note says what the work does to memory, once it is submitted. Unless the hazard is nil,
	// the work fails if that does first.
	Note(seq uint64, hazard *outcome.Hazard, uses ...memory.Use)
	End()
	// Fail returns the *cuda.Error of an operation.
	Fail(op string, err error) error
}

var (
	// StreamOf takes a *cuda.Stream, and gives nil for a nil one.
	StreamOf func(stream any) Stream
	// Spec describes an object that is held as a cuda.Ownership says, and that gust
	// would end with destroy.
	Spec func(ownership any, kind string, cost lifetime.Cost, destroy func() error) lifetime.Spec
	// Owns reports whether a cuda.Ownership lets gust destroy a handle.
	Owns func(ownership any) bool
	// ReleaseOf returns the function that was given to cuda.ReleasedBy, or nil.
	ReleaseOf func(ownership any) func()
)
