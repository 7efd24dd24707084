package nvptx

import "github.com/gustgpu/gust/internal/compiler/ir"

// firstWithBFloat16 is the first compute capability that has instructions for bfloat16.
const firstWithBFloat16 = 80

// toBFloat16 rounds a float32, and leaves its bits in the low half of result.
func (w *writer) toBFloat16(result, x string) {
	if w.capability >= firstWithBFloat16 {
		half := w.register(ir.U16)
		w.emit("cvt.rn.bf16.f32", half, x)
		w.emit("cvt.u32.u16", result, half)
		return
	}
	bits, nan := w.register(ir.I32), w.register(ir.Bool)
	w.emit("bfe.u32", bits, x, 16, 1)
	w.emit("add.u32", bits, bits, x)
	w.emit("add.u32", bits, bits, 0x7fff)
	w.emit("shr.u32", bits, bits, 16)
	w.emit("setp.nan.f32", nan, x, x)
	w.emit("selp.b32", result, 0x7fff, bits, nan)
}

var pairOpcodes = map[ir.Op]string{ir.PairAdd: "add", ir.PairSub: "sub", ir.PairMul: "mul", ir.PairFMA: "fma"}

// pair writes an operation on two floats of 16 bits.
func (w *writer) pair(v *ir.Value) {
	var args []any
	for _, arg := range v.Args {
		args = append(args, w.inRegister(arg))
	}
	if v.Aux == ir.Halves {
		w.emit(pairOpcodes[v.Op]+".rn.f16x2", append([]any{v}, args...)...)
		return
	}
	// Before sm_90 there is only an FMA, which can add, subtract and multiply exactly.
	twice := func(bits int64) string {
		r := w.register(ir.I32)
		w.emit("mov.b32", r, bits<<16|bits)
		return r
	}
	const one, minusOne, minusZero = 0x3f80, 0xbf80, 0x8000
	switch v.Op {
	case ir.PairAdd:
		args = []any{args[1], twice(one), args[0]}
	case ir.PairSub:
		args = []any{args[1], twice(minusOne), args[0]}
	case ir.PairMul:
		args = append(args, twice(minusZero))
	}
	if w.capability >= firstWithBFloat16 {
		w.emit("fma.rn.bf16x2", append([]any{v}, args...)...)
		return
	}
	w.emit("prmt.b32", v, w.bfloat16FMA(args, 0x1044), w.bfloat16FMA(args, 0x3244), 0x5410)
}

// bfloat16FMA computes one half of an FMA in float32. The selector moves that half of a pair to the
// top of a word. The sum is rounded to odd, so that rounding it again does no harm.
func (w *writer) bfloat16FMA(pairs []any, selector int) string {
	var floats []any
	for _, pair := range pairs {
		x := w.register(ir.F32)
		w.emit("prmt.b32", x, pair, 0, selector)
		floats = append(floats, x)
	}
	rounded := func(mode string) string {
		r := w.register(ir.F32)
		w.emit("fma."+mode+".f32", append([]any{r}, floats...)...)
		return r
	}
	sum, odd, inexact := rounded("rz"), w.register(ir.F32), w.register(ir.Bool)
	w.emit("setp.lt.f32", inexact, rounded("rm"), rounded("rp"))
	w.emit("or.b32", odd, sum, 1)
	w.emit("selp.b32", sum, odd, sum, inexact)
	w.toBFloat16(odd, sum)
	return odd
}
