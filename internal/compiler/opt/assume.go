package opt

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// maxUsualInt leaves room for the sum of two such numbers in an int32.
const maxUsualInt = 1<<30 - 1

// The bits of an argument that are 0 in most launches.
const (
	lowBits  = ir.MaxAlign - 1
	highBits = ^uint64(maxUsualInt)
)

// Assume makes f special code for the usual launch: its buffers are aligned and apart, and its
// ints are round and from 0 to maxUsualInt. [Vectorize] later drops
// the parts of that which it had no use for.
func Assume(f *ir.Func) {
	f.Assumed = program.Assumption{Zeros: make([]uint64, program.Words(f.Params)), Disjoint: true}
	isInt := make([]bool, len(f.Assumed.Zeros))
	for i, p := range f.Params {
		isInt[program.Words(f.Params[:i])] = p.Kind == program.Value && p.Type == "int"
	}
	indexes := inIndices(f)
	for v := range f.All {
		switch {
		case v.Op != ir.Arg && v.Op != ir.Length:
		case v.Type == ir.Ptr, v.Op == ir.Length:
			f.Assumed.Zeros[v.Aux/8] = lowBits
		case v.Mem == ir.I64 && (indexes[v.ID] || isInt[v.Aux/8]):
			f.Assumed.Zeros[v.Aux/8] = lowBits | highBits
		case v.Mem == ir.I32 && indexes[v.ID]:
			f.Assumed.Zeros[v.Aux/8] |= lowBits << (8 * (v.Aux % 8))
		}
	}
}

// inIndices returns, by ID, the values that are terms or factors of an index.
func inIndices(f *ir.Func) []bool {
	found := make([]bool, f.NumValues())
	var visit func(*ir.Value)
	visit = func(v *ir.Value) {
		if found[v.ID] {
			return
		}
		found[v.ID] = true
		if slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Sext, ir.Zext, ir.Phi}, v.Op) {
			for _, arg := range v.Args {
				visit(arg)
			}
		}
	}
	for v := range f.All {
		if v.Op == ir.Offset {
			visit(v.Args[1])
		}
	}
	return found
}

// assumedZeros returns the bits of an Arg or a Length that are assumed to be 0.
func assumedZeros(f *ir.Func, v *ir.Value) uint64 {
	if f.Assumed.Zeros == nil || v.Mem.Size() < 4 {
		return 0
	}
	return f.Assumed.Zeros[v.Aux/8] >> (8 * (v.Aux % 8))
}

// alignments knows a power of two, up to [ir.MaxAlign], that divides each of some pointers and
// each value that they are computed from.
type alignments struct {
	f      *ir.Func
	values []*ir.Value
	of     []int8 // by ID; 0 for a value that is not among them
}

func newAlignments(f *ir.Func, pointers []*ir.Value) *alignments {
	a := &alignments{f: f, of: make([]int8, f.NumValues())}
	var visit func(*ir.Value)
	visit = func(v *ir.Value) {
		if a.of[v.ID] != 0 {
			return
		}
		a.of[v.ID] = 1
		if v.Op.Pure() || v.Op == ir.Phi {
			for _, arg := range v.Args {
				visit(arg)
			}
		}
		a.values = append(a.values, v)
	}
	for _, p := range pointers {
		visit(p)
	}
	a.update()
	return a
}

// update computes the alignments, under the present assumption.
func (a *alignments) update() {
	for _, v := range a.values {
		a.of[v.ID] = ir.MaxAlign
	}
	for changed := true; changed; {
		changed = false
		for _, v := range a.values {
			next := int8(min(a.transfer(v), ir.MaxAlign))
			a.of[v.ID], changed = next, changed || next != a.of[v.ID]
		}
	}
}

func (a *alignments) transfer(v *ir.Value) int64 {
	arg := func(i int) int64 { return int64(a.of[v.Args[i].ID]) }
	switch v.Op {
	case ir.Const:
		return 1 << bits.TrailingZeros64(uint64(v.Aux)|ir.MaxAlign)
	case ir.Arg, ir.Length:
		assumed := int64(1) << bits.TrailingZeros64(^(assumedZeros(a.f, v) & lowBits))
		if v.Sym != nil {
			return max(assumed, v.Sym.Align)
		}
		return assumed
	case ir.Addr, ir.Local:
		return v.Sym.Align
	case ir.Mul, ir.MulWideS, ir.MulWideU:
		return arg(0) * arg(1)
	case ir.Shl:
		if v.Args[1].IsConst() {
			return arg(0) << min(uint32(v.Args[1].Aux), 4)
		}
		return arg(0)
	case ir.And:
		return max(arg(0), arg(1))
	case ir.Select:
		return min(arg(1), arg(2))
	case ir.Offset, ir.Add, ir.Sub, ir.Or, ir.Xor, ir.MinS, ir.MaxS, ir.MinU, ir.MaxU, ir.Sext, ir.Zext, ir.Trunc, ir.Phi:
		least := int64(ir.MaxAlign)
		for i := range v.Args {
			least = min(least, arg(i))
		}
		return least
	}
	return 1
}

// assumeLess drops each assumed low bit without which the pointers still have the alignment that they need.
func assumeLess(f *ir.Func, needs map[*ir.Value]int64) {
	var pointers []*ir.Value
	for p := range needs {
		pointers = append(pointers, p)
	}
	a := newAlignments(f, pointers)
	enough := func() bool {
		a.update()
		return !slices.ContainsFunc(pointers, func(p *ir.Value) bool { return int64(a.of[p.ID]) < needs[p] })
	}
	for i := range f.Assumed.Zeros {
		zeros := &f.Assumed.Zeros[i]
		for _, shift := range [...]int{0, 32} {
			all := *zeros
			if all>>shift&lowBits == 0 || shift > 0 && all&highBits == highBits {
				continue
			}
			// Try no bit, then the lowest, and so on.
			for kept := uint64(0); ; kept = kept<<1 | 1 {
				*zeros = all &^ ((lowBits &^ kept) << shift)
				if kept == lowBits || enough() {
					break
				}
			}
		}
	}
}
