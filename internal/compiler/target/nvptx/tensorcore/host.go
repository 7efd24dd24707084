package tensorcore

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/tiling"
	"github.com/gustgpu/gust/internal/core/program"
)

// host builds what the host computes from the arguments at each launch.
type host struct {
	ir.Builder
	launch *ir.Launch
	words  int // of the arguments
	copies map[*ir.Value]*ir.Value
}

func newHost(f *ir.Func) *host {
	h := &host{Builder: ir.Builder{Func: new(ir.Func), Known: ir.NewKnown(64)}, words: program.Words(f.Params), copies: map[*ir.Value]*ir.Value{}}
	h.Block = h.NewBlock()
	h.Order()
	h.launch = &ir.Launch{Host: h.Func, Suits: h.Const(ir.Bool, 1)}
	return h
}

// argument returns a word of the arguments.
func (h *host) argument(word int64) *ir.Value {
	return h.Emit(ir.Value{Op: ir.Arg, Type: ir.I64, Mem: ir.I64, Aux: 8 * word})
}

// of returns the host's copy of a value of the kernel, in which a pointer is an I64. It returns nil
// unless the value follows from the arguments by operations on integers.
func (h *host) of(v *ir.Value) *ir.Value {
	copied, seen := h.copies[v]
	if !seen {
		copied = h.copy(v)
		h.copies[v] = copied
	}
	return copied
}

func (h *host) copy(v *ir.Value) *ir.Value {
	op, t := v.Op, v.Type
	if t == ir.Ptr {
		t = ir.I64
	}
	if op == ir.Offset {
		op = ir.Add
	}
	switch {
	case !op.Pure() || t.IsFloat():
		return nil
	case op == ir.Const:
		return h.Const(t, v.Aux)
	case (op == ir.Arg || op == ir.Length) && t == ir.I64:
		return h.argument(v.Aux / 8)
	case op == ir.Arg && t == ir.I32:
		return h.Extract(h.argument(v.Aux/8), v.Mem, v.Aux%8)
	}
	copied := ir.Value{Op: op, Type: t, Mem: v.Mem, Aux: v.Aux}
	for _, arg := range v.Args {
		copied.Args = append(copied.Args, h.of(arg))
	}
	if slices.Contains(copied.Args, nil) {
		return nil
	}
	if _, ok := ir.Evaluate(&copied, 1, 1, 1); !ok {
		return nil
	}
	return h.Emit(copied)
}

// require makes the code unfit for the launches in which cond is false.
func (h *host) require(cond *ir.Value) { h.launch.Suits = h.Do(ir.And, h.launch.Suits, cond) }

// within requires that an I64 is from 1 to most.
func (h *host) within(x *ir.Value, most int64) {
	h.require(h.Test(ir.LtU, h.With(ir.Add, x, -1), h.Int(most)))
}

// checkMatrices requires what the kernel would check of the matrices that the host knows, and drops those checks.
// A launch that fails one gets the general code, which reports it.
func (h *host) checkMatrices(f *ir.Func) {
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			known := v.Op == ir.Check && v.Site.Text == tiling.Unfit && h.of(v.Args[0]) != nil
			if known {
				h.require(h.of(v.Args[0]))
			}
			return known
		})
	}
}

// mostVisits bounds the search of [host.witness], which cannot keep what it finds inside a loop.
const mostVisits = 256

// witness returns an I64 such that each power of two up to a chunk that divides it also divides v, in every
// thread and at every time.
func (h *host) witness(v *ir.Value) *ir.Value {
	visits, open := 0, map[*ir.Value]bool{}
	var visit func(*ir.Value) *ir.Value
	all := func(values []*ir.Value) *ir.Value {
		result := h.Int(0)
		for _, v := range values {
			result = h.Do(ir.Or, result, visit(v))
		}
		return result
	}
	visit = func(v *ir.Value) *ir.Value {
		visits++
		known := h.of(v)
		switch {
		case known != nil && known.Type == ir.I32:
			return h.To(ir.I64, ir.Zext, known)
		case known != nil:
			return known
		case open[v]:
			return h.Int(0) // by induction over the loop
		case visits > mostVisits:
			return h.Int(1)
		}
		open[v] = true
		defer delete(open, v)
		switch v.Op {
		case ir.Phi, ir.Offset, ir.Add, ir.Sub, ir.Or, ir.MinS, ir.MaxS, ir.MinU, ir.MaxU, ir.Sext, ir.Zext, ir.Trunc:
			return all(v.Args)
		case ir.Select:
			return all(v.Args[1:])
		case ir.And:
			return visit(v.Args[1])
		case ir.Mul:
			return h.Do(ir.Mul, visit(v.Args[0]), visit(v.Args[1]))
		case ir.Shl:
			if v.Args[1].IsConst() {
				return h.With(ir.Shl, visit(v.Args[0]), v.Args[1].Aux)
			}
		}
		return h.Int(1)
	}
	return visit(v)
}

// aligns reports whether the rows of a load or a store consist of whole aligned chunks, if the arguments are
// round enough. It then requires that they are.
func (h *host) aligns(access *ir.Value) bool {
	m := matrixOf(access)
	counts := h.Do(ir.Or, h.Do(ir.Or, h.witness(m.stride), h.witness(m.cols)), h.witness(m.col))
	odd := h.With(ir.RemU, h.Do(ir.Or, h.witness(m.start), h.With(ir.Mul, counts, bytesOf(access.Shape()))), chunk)
	if odd.In(h.launch.Evaluate(make([]uint64, h.words), nil)) != 0 {
		return false
	}
	h.require(h.Test(ir.Eq, odd, h.Int(0)))
	return true
}
