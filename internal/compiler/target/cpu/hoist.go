package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// hoist moves what is the same in every round out of each loop, which Go's compiler does not.
func hoist(f *ir.Func) {
	f.SplitEdges()
	for _, loop := range f.Loops() {
		h := &hoister{ir.Builder{Func: f, Block: loop.Head.Idom}, loop, map[*ir.Value]bool{}}
		for _, b := range loop.Blocks {
			for _, v := range b.Values {
				h.visit(v)
			}
		}
		for _, b := range loop.Blocks {
			b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return v.Block != b })
		}
	}
	opt.Run(f, opt.Clean)
}

// hoister builds in the block before a loop.
type hoister struct {
	ir.Builder
	loop *ir.Loop
	left map[*ir.Value]bool // invariant values that would only take a register if they were moved
}

func (h *hoister) isInvariant(v *ir.Value) bool { return !h.loop.Has(v.Block) || h.left[v] }

func (h *hoister) visit(v *ir.Value) {
	h.At = v.At
	switch {
	case !v.Op.Pure():
	case slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return !h.isInvariant(arg) }):
		h.regroup(v)
	case v.Op.Compares() || v.Op == ir.Offset && v.Args[1].IsConst():
		h.left[v] = true
	default:
		h.move(v)
	}
}

// move takes an invariant value out of the loop, and returns it.
func (h *hoister) move(v *ir.Value) *ir.Value {
	if h.loop.Has(v.Block) {
		for _, arg := range v.Args {
			h.move(arg)
		}
		guardDivisor(&h.Builder, v)
		h.Block.Append(v)
	}
	return v
}

// regroup turns a sum of three terms, of which two are invariant, into a sum of two.
func (h *hoister) regroup(v *ir.Value) {
	if v.Op != ir.Add && v.Op != ir.Offset {
		return
	}
	split := func(sum *ir.Value) (varying, invariant *ir.Value) {
		i := slices.IndexFunc(sum.Args, h.isInvariant)
		if i < 0 || sum.Op != v.Op || sum.Args[i].IsConst() || h.isInvariant(sum) {
			return nil, nil
		}
		return sum.Args[1-i], sum.Args[i]
	}
	inner, last := split(v)
	if inner == nil {
		return
	}
	varying, first := split(inner)
	if varying != nil && varying.Type != ir.Ptr {
		v.Args[0], v.Args[1] = h.Do(v.Op, h.move(first), h.move(last)), varying
	}
}

// guardDivisor lets a division run even where the kernel would not have come to it, which Go would
// punish with a panic. What it needs for that goes to the builder's block.
func guardDivisor(b *ir.Builder, v *ir.Value) {
	if v.Op != ir.DivS && v.Op != ir.DivU && v.Op != ir.RemS && v.Op != ir.RemU {
		return
	}
	divisor := v.Args[1]
	if divisor.Op != ir.MaxU || !divisor.Args[1].Is(1) {
		v.Args[1] = b.With(ir.MaxU, divisor, 1)
	}
}
