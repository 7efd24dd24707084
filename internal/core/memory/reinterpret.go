package memory

import (
	"reflect"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Reinterpret returns r for use as elements of type T. If its bytes cannot be such elements, the
// result is an empty region with Err set.
func Reinterpret[T any](r Region) Region {
	if r.Err != nil {
		return r
	}
	t := reflect.TypeFor[T]()
	if err := checkElements(r, t); err != nil {
		return BadView(r, failure.Invalidf("%v cannot be viewed as elements of %v: %w", r, t, err))
	}
	return r
}

func checkElements(r Region, t reflect.Type) error {
	if err := CheckPlain(t); err != nil {
		return err
	}
	if r.Size%int(t.Size()) != 0 {
		return failure.Invalidf("the view has %d bytes, and an element has %d; slice it to a multiple of that", r.Size, t.Size())
	}
	if r.Size > 0 && r.Address%uint64(t.Align()) != 0 {
		return failure.Invalidf("the view starts at address %#x; slice it to start at a multiple of %d", r.Address, t.Align())
	}
	return nil
}
