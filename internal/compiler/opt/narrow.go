package opt

import "github.com/gustgpu/gust/internal/compiler/ir"

// narrow turns 64-bit arithmetic, which Go's int asks for, into 32-bit arithmetic wherever
// the result is the same. A GPU's registers and adders have 32 bits.
func narrow(f *ir.Func) {
	r := analyze(f)
	defer r.release()
	// A device scales an index and adds it to an address in one wide instruction.
	scales := make([]bool, f.NumValues())
	for v := range f.All {
		if v.Op == ir.Offset && v.Args[1].Op == ir.Mul {
			scales[v.Args[1].ID] = true
		}
	}
	plans := newRewrites(f)
	defer plans.release()
	var phis []*ir.Value
	for v := range f.All {
		if v.Op != ir.Phi {
			plans[v.ID] = r.narrowed(v, scales[v.ID])
		} else if v.Type == ir.I64 && r.of[v.ID].within(int32s) {
			phis = append(phis, v)
		}
	}
	extensions := make(map[*ir.Block][]*ir.Value)
	for _, phi := range phis {
		b := phi.Block
		short := f.NewPhi(b, ir.I32)
		for i, arg := range phi.Args {
			short.Args = append(short.Args, low(&ir.Builder{Func: f, Block: b.Preds[i]}, arg))
		}
		long := f.NewValue(ir.Value{Op: extension(r.of[phi.ID]), Type: ir.I64, Args: []*ir.Value{short}})
		extensions[b] = append(extensions[b], long)
		phi.Become(long)
	}
	for b, values := range extensions {
		b.Values = append(values, b.Values...)
	}
	cleanWith(f, plans.apply)
}

func low(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.Type != ir.I64 {
		return v
	}
	return b.To(ir.I32, ir.Trunc, v)
}

func extension(r interval) ir.Op {
	if r.natural() {
		return ir.Zext
	}
	return ir.Sext
}

// onLow applies op to the low halves of the arguments.
func onLow(op ir.Op, t ir.Type) rewrite {
	return func(b *ir.Builder, v *ir.Value) *ir.Value {
		args := make([]*ir.Value, 0, 3)
		for _, arg := range v.Args {
			args = append(args, low(b, arg))
		}
		return b.To(t, op, args...)
	}
}

func (r *ranges) narrowed(v *ir.Value, scale bool) rewrite {
	if !v.Op.Pure() || len(v.Args) == 0 || v.Type != ir.I64 && v.Args[0].Type != ir.I64 {
		return nil
	}
	operands := nothing
	for _, arg := range v.Args {
		if arg.Type == ir.I64 {
			operands = operands.join(r.at(arg, r.before(v)))
		}
	}
	extended := func(op ir.Op) rewrite {
		return func(b *ir.Builder, v *ir.Value) *ir.Value { return b.To(ir.I64, op, onLow(v.Op, ir.I32)(b, v)) }
	}
	result := r.of[v.ID]
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Shl, ir.Select:
		// The low half of these depends only on the low halves of their operands.
		switch {
		case result.within(int32s) && !scale:
			return extended(extension(result))
		case v.Op == ir.Mul && operands.within(uint32s):
			return onLow(ir.MulWideU, ir.I64)
		case v.Op == ir.Mul && operands.within(int32s):
			return onLow(ir.MulWideS, ir.I64)
		}
	case ir.DivS, ir.RemS, ir.ShrS, ir.MinS, ir.MaxS:
		if operands.within(int32s) && result.within(int32s) {
			return extended(extension(result))
		}
	case ir.DivU, ir.RemU, ir.ShrU, ir.MinU, ir.MaxU:
		if operands.within(uint32s) {
			return extended(ir.Zext)
		}
	case ir.Eq, ir.Ne, ir.LtS, ir.LeS, ir.LtU, ir.LeU, ir.SToF:
		if v.Op == ir.LeS && v.Args[0].Is(0) && operands.natural() {
			return constant(1)
		}
		if operands.within(int32s) {
			return onLow(v.Op, v.Type)
		}
	}
	return nil
}
