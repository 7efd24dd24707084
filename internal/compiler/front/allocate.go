package front

import (
	"fmt"
	"go/types"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// defaultRoom is the memory for a slice whose size has no evident bound, in bytes. The common
// passes must then prove that the slice fits.
const defaultRoom = 1024

// maxRoom is the most memory that a slice gets on the strength of a bound, in bytes.
const maxRoom = 64 << 10

// upperBound returns a number that an integer does not exceed when it is read as unsigned, if the
// operations that made it show one.
func upperBound(v *ir.Value, depth int) (bound int64, ok bool) {
	const limit = 1 << 30
	if v.IsConst() {
		return v.Aux, v.Aux >= 0 && v.Aux < limit
	}
	if v.Mem == ir.U8 {
		return 255, true
	}
	if depth == 0 || len(v.Args) == 0 || v.Op == ir.Phi {
		return 0, false
	}
	x, xOK := upperBound(v.Args[0], depth-1)
	y, yOK := upperBound(v.Args[len(v.Args)-1], depth-1)
	switch v.Op {
	case ir.Zext, ir.Sext, ir.Trunc, ir.ShrU, ir.ShrS, ir.DivU, ir.DivS, ir.Sub:
		bound, ok = x, xOK
	case ir.And, ir.MinU, ir.MinS:
		bound, ok = min(pick(xOK, x, limit), pick(yOK, y, limit)), xOK || yOK
	case ir.RemU, ir.RemS:
		bound, ok = y, yOK
	case ir.Add:
		bound, ok = x+y, xOK && yOK
	case ir.Mul:
		bound, ok = x*y, xOK && yOK
	}
	return bound, ok && bound < limit
}

// reserve returns the address of a new variable with room for n elements, which are not cleared.
// The bound is only a guess at the room, since the passes must still prove that they fit.
func (t *translator) reserve(typ types.Type, n *ir.Value) *ir.Value {
	size := max(1, sizes.Sizeof(typ))
	room, bounded := upperBound(n, 6)
	if !bounded || !n.IsConst() && room > maxRoom/size {
		room = defaultRoom / size
	}
	t.refuseUnless(t.Test(ir.LeS, n, t.Int(room)),
		fmt.Sprintf("a kernel cannot allocate on the heap, and nothing shows that this needs at most %d elements", room),
		"slice an array, bound the size with min, or pass a buffer")
	return t.Emit(variable(types.NewArray(typ, room), "a new slice"))
}

// makeSlice is Go's make.
func (t *translator) makeSlice(typ types.Type, length, capacity *ir.Value) value {
	t.check(t.Test(ir.LeS, t.Int(0), length), "makeslice: len out of range")
	t.check(t.Test(ir.LeS, length, capacity), "makeslice: cap out of range")
	base := t.reserve(typ, capacity)
	t.clear(typ, base, capacity)
	return scalar(base, length, capacity)
}

func (t *translator) clear(typ types.Type, base, n *ir.Value) {
	t.repeat(n, func(i *ir.Value) { t.store(typ, t.element(base, i, typ), t.constant(typ, nil)) })
}

// appended is the check of an append, and the address of the slice that it extends.
type appended struct{ check, base *ir.Value }

// append is Go's append. It allocates only for a slice that evidently has no capacity.
func (t *translator) append(s, more value, typ types.Type) value {
	base, length, capacity, n := s.parts[0], s.parts[1], s.parts[2], more.parts[1]
	if n.Is(0) {
		return s
	}
	if capacity.Is(0) {
		fresh := t.reserve(typ, n)
		t.copyElements(typ, fresh, more.parts[0], n)
		return scalar(t.Choose(t.Test(ir.Eq, n, t.Int(0)), base, fresh), n, n)
	}
	total := t.Do(ir.Add, length, n)
	fits := t.Test(ir.LeU, total, capacity)
	t.stopUnless(fits, program.Site{Text: "append needs a capacity of %d, and a kernel cannot grow the slice beyond %d", Types: "ii"}, total, capacity)
	if !fits.Is(1) {
		t.later.appends = append(t.later.appends, appended{t.Block.Values[len(t.Block.Values)-1], base})
	}
	t.copyElements(typ, t.element(base, length, typ), more.parts[0], n)
	return scalar(base, total, capacity)
}

// refuseAppendsToNil makes an error of each append that could only fail.
func (t *translator) refuseAppendsToNil(flow *flow) {
	for _, a := range t.later.appends {
		if len(flow.of(a.base).places) == 0 {
			a.check.Site = t.refusal(&ir.Error{
				At: a.check.At, What: "a kernel cannot allocate on the heap, as append does for a nil slice",
				Advice: "start from array[:0], or from make with a capacity",
			})
		}
	}
}
