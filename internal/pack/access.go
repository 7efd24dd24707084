package pack

import (
	"math/bits"

	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
)

// extent is the size of a buffer argument and its access, in one word that is not 0.
type extent uint64

func extentOf(size int, access memory.Access) extent { return extent(size)<<3 | 4 | extent(access) }

// ReadOnly returns p as a parameter through which the kernel is known not to write.
func (p Param) ReadOnly() Param {
	p.access = memory.Read
	return p
}

// Kind returns what is known about the parameter beyond its size.
func (p Param) Kind() Kind { return p.kind }

// AppendUses appends the memory that c uses, as far as that is known of a call
// that is wrong. The regions have no Host.
func (c *Call) AppendUses(uses []memory.Use) []memory.Use {
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		if e := c.extents[n]; e != 0 { // or it is among the extra ones
			address := c.words[bits.TrailingZeros64(left)]
			uses = append(uses, memory.Use{Region: memory.Region{Life: c.lives[n], Address: address, Size: int(e >> 3)}, Access: memory.Access(e & 3)})
		}
	}
	if c.extra != nil {
		uses = append(uses, c.extra.uses...)
	}
	return uses
}

// Buffers returns a bit for each argument of a call that [Call.Reuse] accepts and that
// is a buffer.
func (c *Call) Buffers() uint64 { return c.buffers }

// Buffer describes the nth of [Call.Buffers], which is the lowest bit of left.
func (c *Call) Buffer(n int, left uint64) (life *lifetime.Object, start, end uint64, access memory.Access) {
	start, e := c.words[bits.TrailingZeros64(left)], c.extents[n]
	return c.lives[n], start, start + uint64(e>>3), memory.Access(e & 3)
}

// usesAmong returns the memory among the arguments of a call, and where each is.
func usesAmong(values []any, params []Param) (uses []memory.Use, places []int) {
	for i, value := range values {
		if span, ok := value.(memory.Span); ok {
			use := memory.UseOf(span)
			if use.Access == memory.ReadWrite && len(values) == len(params) {
				use.Access = params[i].access
			}
			if use.Err == nil {
				uses, places = append(uses, use), append(places, i)
			}
		}
	}
	return uses, places
}

// Err returns what is wrong with the arguments of c.
func (c *Call) Err() error {
	if c.extra == nil {
		return nil
	}
	return c.extra.err
}
