package pack

import (
	"fmt"
	"unsafe"

	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
)

// Frame holds the arguments of one launch at a time, as an array of pointers
// to their values. Reusing one makes launches free of allocation.
type Frame struct {
	words    []uint64
	pointers []unsafe.Pointer
}

// Pack checks c against params, and calls use for each allocation that the
// call uses. The result is valid until the next Pack, and nil for no parameters.
func (f *Frame) Pack(c *Call, params []Param, use func(*lifetime.Object) error) (*unsafe.Pointer, error) {
	if c.count != len(params) {
		return nil, failure.Invalidf("got %d arguments, but the kernel takes %d", c.count, len(params))
	}
	if len(f.words) < len(params) {
		f.words, f.pointers = make([]uint64, len(params)), make([]unsafe.Pointer, len(params))
	}
	if e := c.extra; e != nil {
		if e.err != nil {
			return nil, blame(params, e.bad, e.err)
		}
		for _, life := range e.reached {
			if err := use(life); err != nil {
				return nil, blame(params, -1, err)
			}
		}
	}
	for i := range params {
		a := c.arg(i)
		err := params[i].check(a)
		if err == nil && a.life != nil {
			err = use(a.life)
		}
		if err != nil {
			return nil, blame(params, i, err)
		}
		// Devices are little-endian, so a narrow value starts where its word does.
		f.words[i], f.pointers[i] = a.bits, unsafe.Pointer(&f.words[i])
		if a.class == composite {
			f.pointers[i] = unsafe.Pointer(&c.extra.structs[a.bits])
		}
	}
	if len(params) == 0 {
		return nil, nil
	}
	return &f.pointers[0], nil
}

func blame(params []Param, i int, err error) error {
	switch {
	case i < 0:
		return fmt.Errorf("a buffer given to Using: %w", err)
	case params[i].name == "":
		return fmt.Errorf("argument %d: %w", i+1, err)
	}
	return fmt.Errorf("argument %d (%s): %w", i+1, params[i].name, err)
}
