// Package kernelcall checks a kernel's arguments against its parameters, and lays
// them out for a driver. Package launch is its public face.
//
// A driver's launch evicts everything else from the instruction cache, so each
// instruction here costs several times its usual time. The common cases are
// kept short and straight, and all else is out of line.
package kernelcall

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// A Call holds this many arguments, and buffers among them, without allocating.
const inlineWords, inlineObjects = 20, 8

// Call is a kernel and a copy of its arguments. It is never changed once made.
type Call struct {
	_ [0]func()

	kernel  *Kernel
	extra   *extra
	buffers uint64 // a bit for each argument that has an element of objects
	objects [inlineObjects]*lifetime.Object
	extents [inlineObjects]extent
	// Devices are little-endian, so a narrow value starts where its word does.
	words [inlineWords]uint64
}

// extra is the part of a call that does not fit in a [Call], and that few calls need.
type extra struct {
	pointers []unsafe.Pointer   // the address of each value, if the call's words cannot hold them all
	objects  []*lifetime.Object // further buffers, and memory that is no argument
	uses     []memory.Use       // the uses that the call's extents do not describe
	bad      []memory.Use       // views that cannot be used
	places   []int              // places[i] is the index of the argument that uses[i] describes
	err      error
}

// Init fills in a zero Call. It copies values, and does not make them escape.
// A bad one is reported when the call is used.
func (c *Call) Init(k *Kernel, values []any) {
	c.kernel = k
	params := k.Params
	if k.Compiled != nil {
		c.initCompiled(k.Compiled, values)
		return
	}
	if len(values) != len(params) || len(values) > inlineWords {
		c.initSlowly(values)
		return
	}
	objects := 0
	for i, value := range values {
		p, word := &params[i], &c.words[i]
		switch v := value.(type) {
		case int:
			*word = uint64(v)
			if p.takesInt(v) {
				continue
			}
		case float32:
			*word = uint64(math.Float32bits(v))
			if p.takes&takesFloat32 != 0 {
				continue
			}
		case memory.Span:
			if r := memory.Peek(v); r.Err == nil && p.takes&takesBuffer != 0 && objects < inlineObjects {
				access := p.access
				if declared, ok := value.(*memory.Declared); ok {
					if declared.Rows != nil {
						break
					}
					access = declared.Access
				}
				*word, c.objects[objects], c.extents[objects] = r.Address, r.Lifetime, extentOf(r.Size, access)
				c.buffers |= 1 << (i % 64)
				objects++
				continue
			}
		default:
			if p.takesScalar(&values[i], word) {
				continue
			}
		}
		c.initSlowly(values)
		return
	}
}

// takesScalar stores the value in word, if it is no composite and p takes it.
//
//go:noinline
func (p *Param) takesScalar(value *any, word *uint64) bool {
	a := argOf(value)
	*word = a.bits
	return a.class != composite && p.check(&a) == nil
}

// initSlowly keeps the arguments on the heap, or else what is wrong with them.
func (c *Call) initSlowly(values []any) {
	params := c.kernel.Params
	e := new(extra)
	e.findUses(values, params)
	*c = Call{kernel: c.kernel, extra: e}
	if len(values) != len(params) {
		e.err = failure.Invalidf("got %d arguments, but the kernel takes %d", len(values), len(params))
		return
	}
	words, objects := make([]uint64, len(values)), 0
	e.pointers = make([]unsafe.Pointer, len(values))
	for i := range values {
		a := argOf(&values[i])
		if err := params[i].check(&a); err != nil {
			e.err = c.blame(i, err)
			return
		}
		words[i], e.pointers[i] = a.bits, unsafe.Pointer(&words[i])
		switch {
		case a.class == composite && a.size > 0:
			e.pointers[i] = unsafe.Pointer(&slices.Clone(boxed(&values[i], a.size))[0])
		case a.lifetime == nil:
		case objects < inlineObjects && i < 64:
			c.objects[objects] = a.lifetime
			c.buffers |= 1 << i
			objects++
		default:
			e.objects = append(e.objects, a.lifetime)
		}
	}
}

func (c *Call) blame(i int, err error) error {
	if name := c.kernel.Params[i].name; name != "" {
		return fmt.Errorf("argument %d (%s): %w", i+1, name, err)
	}
	return fmt.Errorf("argument %d: %w", i+1, err)
}

// Kernel returns the kernel, which is nil in the zero Call.
func (c *Call) Kernel() *Kernel { return c.kernel }

// Reaching returns c with spans added to the memory that it uses.
func (c *Call) Reaching(spans []memory.Span) Call {
	with, e := *c, new(extra)
	with.extra = e
	if c.extra != nil {
		*e = *c.extra
	}
	e.objects, e.uses, e.bad = slices.Clip(e.objects), slices.Clip(e.uses), slices.Clip(e.bad)
	for _, span := range spans {
		use := memory.UseOf(span)
		if use.Err == nil {
			e.objects, e.uses = append(e.objects, use.Lifetime), append(e.uses, use)
			continue
		}
		e.bad = append(e.bad, use)
		if e.err == nil {
			e.err = fmt.Errorf("a buffer given to Using: %w", use.Err)
		}
	}
	return with
}
