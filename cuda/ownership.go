package cuda

import (
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// Ownership says what becomes of a wrapped handle when its object is closed.
// The zero value is [Borrowed]. If wrapping fails, the handle stays the caller's.
type Ownership lifetime.Ownership

func (o Ownership) inner() lifetime.Ownership { return lifetime.Ownership(o) }

// Borrowed leaves the handle to its owner, who must keep it valid until the
// object is closed and the work that uses it is complete.
func Borrowed() Ownership { return Ownership{} }

// Owned has gust destroy the handle, as if it had created it.
func Owned() Ownership { return Ownership(lifetime.Owned()) }

// ReleasedBy has gust call release in place of destroying the handle. It is
// called once, on a goroutine of its own, when nothing uses the handle any more.
func ReleasedBy(release func()) Ownership { return Ownership(lifetime.ReleasedBy(release)) }

// given stands in for the creation of a handle that is wrapped.
func given[H ~uintptr | ~uint64](handle H) func() (H, error) {
	return func() (H, error) {
		if handle == 0 {
			return 0, failure.Nil("handle")
		}
		return handle, nil
	}
}

// adopt makes the lifetime of a handle, as a child of parent.
func adopt[H any](parent *lifetime.Object, kind string, own Ownership, cost lifetime.Cost, create func() (H, error), destroy func(H) error) (*lifetime.Object, H, error) {
	var handle H
	object, err := parent.New(func() (spec lifetime.Spec, err error) {
		handle, err = reclaiming(create)
		return own.inner().Destroying(kind, cost, func() error { return destroy(handle) }), err
	})
	return object, handle, err
}

// closeObject is the Close method of most types.
func closeObject(object *lifetime.Object) error {
	if hostThreads.has() {
		return fail("close", object, errInHostFunction)
	}
	if !object.Close() {
		return fail("close", nil, object.ErrClosed())
	}
	return nil
}

// asking is [holding] for a public method that has a result.
func asking[T any](op string, object *lifetime.Object, ask func() (T, error)) (result T, err error) {
	if err = holding(object, func() (err error) { result, err = ask(); return err }); err != nil {
		return *new(T), fail(op, object, err)
	}
	return result, nil
}

// setting is [holding] for a public method that passes a constant to the driver.
func setting[N any, C ~uint8](op string, object *lifetime.Object, table []N, c C, set func(N) error) error {
	return fail(op, object, holding(object, func() error {
		n, err := native(table, c)
		if err != nil {
			return err
		}
		return set(n)
	}))
}
