package kernelcall

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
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

// AppendUses appends the memory that c uses. For a wrong call, it appends the arguments that
// are usable. The regions have no Host.
func (c *Call) AppendUses(uses []memory.Use) []memory.Use {
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		if e := c.extents[n]; e != 0 { // otherwise the use is in c.extra
			address := c.words[bits.TrailingZeros64(left)]
			uses = append(uses, memory.Use{Region: memory.Region{Lifetime: c.objects[n], Address: address, Size: int(e >> 3)}, Access: memory.Access(e & 3)})
		}
	}
	if c.extra != nil {
		uses = append(uses, c.extra.uses...)
	}
	return uses
}

// AppendClaims is [Call.AppendUses] in the form of [memory.Use.Claim].
func (c *Call) AppendClaims(claims []outcome.Use) []outcome.Use {
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		if e := c.extents[n]; e != 0 {
			// Setting the fields in place is several times faster than copying a whole one.
			claims = append(claims, outcome.Use{})
			u, start := &claims[len(claims)-1], c.words[bits.TrailingZeros64(left)]
			u.Contents, u.Start, u.End, u.Access = c.objects[n].Contents(), start, start+uint64(e>>3), memory.Access(e&3)
		}
	}
	if c.extra != nil {
		claims = memory.AppendClaims(memory.AppendClaims(claims, c.extra.uses...), c.extra.bad...)
	}
	return claims
}

// Adopt reports whether the buffers of c are just those that a library has declared, so that a launch of c can stand
// for the library's whole command. If they are, c overwrites those that are declared so, and that nothing reads.
func (c *Call) Adopt(declared []memory.Declared) bool {
	if c.extra != nil {
		return false
	}
	extents, found := c.extents, 0
	for n, left := 0, c.buffers; left != 0; n, left = n+1, left&(left-1) {
		object, start, end, _ := c.Buffer(n, left)
		same, overwritten := 0, true
		for i := range declared {
			if d := &declared[i]; d.Lifetime == object && d.Address == start && d.Size == int(end-start) && d.Err == nil {
				same, overwritten = same|1<<i, overwritten && d.Access == memory.Overwrite
			}
		}
		if same == 0 {
			return false
		}
		if overwritten {
			extents[n] = extentOf(int(end-start), memory.Overwrite)
		}
		found |= same
	}
	if found != 1<<len(declared)-1 {
		return false
	}
	c.extents = extents
	return true
}

// Tracked reports whether c may use memory that is [outcome.Contents.Tracked].
func (c *Call) Tracked() bool {
	for _, object := range &c.objects {
		if object == nil {
			break
		}
		if object.Contents().Tracked() {
			return true
		}
	}
	return c.extra != nil
}

// Unzeroed reports whether c uses memory that is still to be zeroed.
func (c *Call) Unzeroed() bool {
	pending := func(object *lifetime.Object) bool { return object != nil && object.Zeroing().Pending() }
	return slices.ContainsFunc(c.objects[:], pending) || c.extra != nil && slices.ContainsFunc(c.extra.objects, pending)
}

// Buffers returns a bit for each argument that is a buffer. It reports false if c is wrong, or uses
// memory that [Call.Buffer] does not describe.
func (c *Call) Buffers() (arguments uint64, ok bool) { return c.buffers, c.extra == nil }

// Buffer describes the nth buffer among the arguments. left is [Call.Buffers] without the bits of
// the earlier ones.
func (c *Call) Buffer(n int, left uint64) (object *lifetime.Object, start, end uint64, access memory.Access) {
	start, e := c.words[bits.TrailingZeros64(left)], c.extents[n]
	return c.objects[n], start, start + uint64(e>>3), memory.Access(e & 3)
}

// findUses notes the memory among the arguments of a call, and where each is.
func (e *extra) findUses(values []any, params []Param) {
	for i, value := range values {
		if span, ok := value.(memory.Span); ok {
			use := memory.UseOf(span)
			if use.Access == memory.ReadWrite && len(values) == len(params) {
				use.Access = params[i].access
			}
			if use.Err == nil {
				e.uses, e.places = append(e.uses, use), append(e.places, i)
			} else {
				e.bad = append(e.bad, use)
			}
		}
	}
}

// Err returns what is wrong with the arguments of c.
func (c *Call) Err() error {
	if c.extra == nil {
		return nil
	}
	return c.extra.err
}
