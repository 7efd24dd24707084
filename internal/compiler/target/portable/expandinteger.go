package portable

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// carry finds what is carried or borrowed by comparisons, the form that C compilers recognize.
func (e *expander) carry(v *ir.Value) *ir.Value {
	x, y, in := v.Args[0], v.Args[1], v.Args[2]
	op := ir.Add
	if v.Op == ir.SubBorrow || v.Op == ir.Borrow {
		op = ir.Sub
	}
	partial := e.do(op, x, y)
	var first, second *ir.Value
	switch v.Op {
	case ir.Carry:
		first, second = e.test(ir.LtU, partial, x), e.test(ir.LtU, e.do(op, partial, in), partial)
	case ir.Borrow:
		first, second = e.test(ir.LtU, x, y), e.test(ir.LtU, partial, in)
	default:
		return e.do(op, partial, in)
	}
	return e.choose(e.do(ir.Or, first, second), e.b.Const(v.Type, 1), e.b.Const(v.Type, 0))
}

func (e *expander) mulWide(v *ir.Value) *ir.Value {
	extend := ir.Zext
	if v.Op == ir.MulWideS {
		extend = ir.Sext
	}
	return e.do(ir.Mul, e.to(ir.I64, extend, v.Args[0]), e.to(ir.I64, extend, v.Args[1]))
}

func (e *expander) mulHigh(v *ir.Value) *ir.Value {
	high := func(x *ir.Value) *ir.Value { return e.shift(ir.ShrU, x, 32) }
	product := func(x, y *ir.Value) *ir.Value { return e.to(ir.I64, ir.MulWideU, x, y) }
	if v.Type == ir.I32 {
		return e.to(ir.I32, ir.Trunc, high(product(v.Args[0], v.Args[1])))
	}
	halves := func(x *ir.Value) (_, _ *ir.Value) { return e.to(ir.I32, ir.Trunc, x), e.to(ir.I32, ir.Trunc, high(x)) }
	x0, x1 := halves(v.Args[0])
	y0, y1 := halves(v.Args[1])
	// A product of two halves leaves room to add two more halves.
	first := e.do(ir.Add, product(x1, y0), high(product(x0, y0)))
	second := e.do(ir.Add, product(x0, y1), e.with(ir.And, first, math.MaxUint32))
	return e.do(ir.Add, e.do(ir.Add, product(x1, y1), high(first)), high(second))
}

func (e *expander) rotate(v *ir.Value) *ir.Value {
	x, count, mask := v.Args[0], v.Args[1], v.Type.Bits()-1
	left := e.with(ir.And, count, mask)
	right := e.with(ir.And, e.do(ir.Sub, e.word(0), count), mask)
	return e.do(ir.Or, e.do(ir.Shl, x, left), e.do(ir.ShrU, x, right))
}

// reverse swaps neighbouring bits, then neighbouring pairs of them, and so on.
func (e *expander) reverse(v *ir.Value) *ir.Value {
	x := v.Args[0]
	for width := int64(1); width < v.Type.Bits(); width *= 2 {
		lower := int64(math.MaxUint64 / (uint64(1)<<width + 1)) // every other group of that width
		up := e.shift(ir.Shl, e.with(ir.And, x, lower), width)
		down := e.with(ir.And, e.shift(ir.ShrU, x, width), lower)
		x = e.do(ir.Or, up, down)
	}
	return x
}

func (e *expander) extreme(v *ir.Value) *ir.Value {
	x, y, less := v.Args[0], v.Args[1], ir.LtS
	if v.Op.Unsigned() {
		less = ir.LtU
	}
	if v.Op == ir.MinS || v.Op == ir.MinU {
		return e.choose(e.test(less, x, y), x, y)
	}
	return e.choose(e.test(less, x, y), y, x)
}

func (e *expander) wrap(v *ir.Value) *ir.Value {
	if v.Mem == ir.U8 || v.Mem == ir.U16 {
		return e.with(ir.And, v.Args[0], 1<<v.Mem.Bits()-1)
	}
	spare := 32 - v.Mem.Bits()
	return e.shift(ir.ShrS, e.shift(ir.Shl, v.Args[0], spare), spare)
}

func (e *expander) extract(v *ir.Value) *ir.Value {
	part := e.shift(ir.ShrU, v.Args[0], 8*v.Aux)
	if part.Type.Size() > v.Type.Size() {
		part = e.to(ir.I32, ir.Trunc, part)
	}
	if v.Mem != v.Type {
		return e.emit(ir.Value{Op: ir.Wrap, Type: v.Type, Mem: v.Mem, Args: []*ir.Value{part}})
	}
	return e.as(v.Type, part)
}

func (e *expander) insert(v *ir.Value) *ir.Value {
	part := e.bits(v.Args[1])
	if part.Type != v.Type {
		part = e.to(ir.I64, ir.Zext, part)
	}
	mask := (int64(1)<<v.Mem.Bits() - 1) << (8 * v.Aux)
	return e.do(ir.Or, e.with(ir.And, v.Args[0], ^mask), e.with(ir.And, e.shift(ir.Shl, part, 8*v.Aux), mask))
}
