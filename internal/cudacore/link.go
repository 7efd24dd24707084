package cudacore

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Link leads from a public type of package cuda, which embeds it, to what gust's other
// packages may use of that type. It has no exported method, so users see nothing of it.
type Link[T any] struct{ inside T }

// LinkTo returns a link.
func LinkTo[T any](inside T) Link[T] { return Link[T]{inside} }

func (l *Link[T]) follow() T { return l.inside }

// Linked is a pointer to a type that embeds a Link.
type Linked[T any] interface {
	comparable
	follow() T
}

// Inside follows the link of a public object, which must not be nil.
func Inside[T any](public interface{ follow() T }) T { return public.follow() }

// Object is what a [Link] leads to from a *cuda.Context or a *cuda.Event.
type Object interface {
	// Lifetime returns the object's lifetime. The handle is valid while that is held.
	Lifetime() *lifetime.Object
	Handle() uintptr
}

// UserStream is what a [Link] leads to from a *cuda.Stream. Through it, a library submits as
// package cuda itself does.
type UserStream interface {
	Object
	// Begin starts a submission, and others wait for its End. Unless it fails, the handle is
	// valid until then.
	Begin() (handle driver.Stream, seq uint64, err error)
	// Use keeps an object until that work is complete, or in a capture for as long as the
	// graph. It fails for an object that is closed, or of another context.
	Use(object *lifetime.Object, seq uint64) error
	// Note says what the work does to memory, once it is submitted. Unless the hazard is nil,
	// the work fails if the hazard does first.
	Note(seq uint64, hazard *outcome.Hazard, uses ...memory.Use)
	End()
	// Journal returns what knows the stream's failures, or nil in a capture.
	Journal() *outcome.Journal
	// Fail returns the *cuda.Error of an operation.
	Fail(op string, err error) error
	// SetTap gives the stream a tap, unless it is being captured or has one. Once stop
	// returns, the stream has let go of the tap.
	SetTap(tap backend.Tap) (stop func(), err error)
}
