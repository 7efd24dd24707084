package front

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// stackVariables gives memory at each depth to the variables that several calls of a routine may
// need at once. The others stay as they are, so that they can go to registers.
func (s *stack) stackVariables() {
	births := s.births()
	accesses, shared := make(map[*ir.Value][]*ir.Block), make(map[*ir.Value]bool)
	for v := range s.All {
		for i, arg := range v.Args {
			local := root(arg)
			switch {
			case local.Op != ir.Local || v.Op == ir.Offset:
			case i == 0 && (v.Reads() || v.Writes()):
				accesses[local] = append(accesses[local], v.Block)
			default:
				shared[local] = true
			}
		}
	}
	born := make(map[*ir.Value]*ir.Block)
	for _, b := range births {
		born[b.local] = b.block
	}
	for _, b := range births {
		if shared[b.local] && s.outlives(b, born) {
			s.refuseBlock(b.block, &ir.Error{
				At: b.local.At, What: "a kernel cannot allocate on the heap, as this variable needs: its address may outlive a call of a recursive function",
				Advice: "declare an array before the recursion, and use its elements",
			})
		}
	}
	for _, b := range births {
		if shared[b.local] || len(s.callsCrossed(b.block, accesses[b.local])) > 0 {
			size := (b.local.Sym.Size + ir.MaxAlign - 1) &^ (ir.MaxAlign - 1)
			array := s.newArray(size, b.local.Sym.Name)
			s.atStart(s.around(b.block).head, func() {
				b.local.Become(s.Do(ir.Offset, array, s.With(ir.Mul, s.Load(ir.I64, s.depth), size)))
			})
		}
	}
	s.ResolveCopies()
}

// births returns the variables of the routines.
func (s *stack) births() []birth {
	births := slices.Clone(s.recursion.temporaries)
	for v := range s.All {
		if v.Op == ir.Local {
			births = append(births, birth{v, v.Block})
		}
	}
	return slices.DeleteFunc(births, func(b birth) bool { return s.around(b.block) == nil })
}

// outlives reports whether the address of a variable may be kept beyond the call that made the
// variable, or beyond a round of a loop.
func (s *stack) outlives(b birth, born map[*ir.Value]*ir.Block) bool {
	r := s.around(b.block)
	holds := func(v *ir.Value) bool { return s.flow.of(v).reaches(b.local.Sym) }
	for _, result := range r.results {
		if slices.ContainsFunc(result.value.parts, holds) {
			return true
		}
	}
	repeats := func(avoided *ir.Block) bool {
		return b.local.Block == b.block && s.reach(r, s.next(r, b.block), avoided)[b.block]
	}
	inLoop := repeats(nil)
	for v := range s.All {
		switch {
		case v.Op == ir.Store && holds(v.Args[1]):
			holder := born[root(v.Args[0])]
			if !s.bodies[r][holder] || inLoop && repeats(holder) {
				return true
			}
		case v.Op == ir.Phi && inLoop && v.Block != r.head && s.bodies[r][v.Block] && holds(v):
			// A phi that a thread can pass only after the birth, in the same round, keeps nothing.
			if s.reach(r, []*ir.Block{r.head}, b.block)[v.Block] || v.Block == b.block {
				return true
			}
		}
	}
	return false
}
