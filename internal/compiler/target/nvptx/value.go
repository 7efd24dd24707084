package nvptx

import (
	"fmt"
	"math/bits"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// plain has the operations that are one instruction, whose type is that of the first
// argument. An explicit rounding also keeps the driver from fusing a product and a sum.
var plain = [1 << 8]struct {
	opcode string
	letter byte
}{
	ir.Add: {"add", 's'}, ir.Offset: {"add", 's'}, ir.Sub: {"sub", 's'}, ir.Mul: {"mul.lo", 's'}, ir.MulHigh: {"mul.hi", 'u'},
	ir.MulWideS: {"mul.wide", 's'}, ir.MulWideU: {"mul.wide", 'u'},
	ir.DivS: {"div", 's'}, ir.DivU: {"div", 'u'}, ir.RemS: {"rem", 's'}, ir.RemU: {"rem", 'u'},
	ir.And: {"and", 'b'}, ir.Or: {"or", 'b'}, ir.Xor: {"xor", 'b'}, ir.Shl: {"shl", 'b'}, ir.ShrS: {"shr", 's'}, ir.ShrU: {"shr", 'u'},
	ir.MinS: {"min", 's'}, ir.MaxS: {"max", 's'}, ir.MinU: {"min", 'u'}, ir.MaxU: {"max", 'u'},
	ir.OnesCount: {"popc", 'b'}, ir.LeadingZeros: {"clz", 'b'}, ir.Reverse: {"brev", 'b'},
	ir.Eq: {"setp.eq", 's'}, ir.LtS: {"setp.lt", 's'}, ir.LeS: {"setp.le", 's'}, ir.LtU: {"setp.lt", 'u'}, ir.LeU: {"setp.le", 'u'},
	ir.FEq: {"setp.eq", 0}, ir.FNe: {"setp.neu", 0}, ir.FLt: {"setp.lt", 0}, ir.FLe: {"setp.le", 0},
	ir.FAdd: {"add.rn", 0}, ir.FSub: {"sub.rn", 0}, ir.FMul: {"mul.rn", 0}, ir.FDiv: {"div.rn", 0}, ir.FMA: {"fma.rn", 0},
	ir.FNeg: {"neg", 0}, ir.FAbs: {"abs", 0}, ir.Sqrt: {"sqrt.rn", 0}, ir.NearExp2: {"ex2.approx", 0}, ir.NearRsqrt: {"rsqrt.approx", 0},
	ir.PtrToInt: {"mov", 'b'},
}

// conversions has the operations that are one cvt instruction: its rounding, and the
// letters that [typed] takes for its result and its operand.
var conversions = map[ir.Op]struct {
	rounding string
	to, from byte
}{
	ir.Sext: {"", 's', 's'}, ir.Zext: {"", 'u', 'u'}, ir.Trunc: {"", 'u', 'u'},
	ir.SToF: {".rn", 0, 's'}, ir.UToF: {".rn", 0, 'u'}, ir.FToS: {".rzi", 's', 0}, ir.FToU: {".rzi", 'u', 0}, ir.FConv: {},
	ir.Floor: {".rmi", 0, 0}, ir.Ceil: {".rpi", 0, 0}, ir.FTrunc: {".rzi", 0, 0}, ir.RoundEven: {".rni", 0, 0},
}

func coordinate(c ir.Coordinate) string {
	if c >= ir.Lane {
		return map[ir.Coordinate]string{ir.Lane: "%laneid", ir.DynamicBytes: "%dynamic_smem_size"}[c]
	}
	return [...]string{"%tid.", "%ctaid.", "%ntid.", "%nctaid."}[c/3] + "xyz"[c%3:][:1]
}

const everyLane = -1

func (w *writer) value(v *ir.Value) {
	var x, y *ir.Value
	if len(v.Args) > 0 {
		x, y = v.Args[0], v.Args[min(1, len(v.Args)-1)]
	}
	switch {
	case v.Type == ir.Bool && v.Op == ir.Xor && y.Is(1):
		w.emit("not.pred", v, x)
	case v.Op == ir.Mul && y.IsConst() && bits.OnesCount64(uint64(y.Aux)) == 1:
		w.emit("shl"+typed(v.Type, 'b'), v, x, bits.TrailingZeros64(uint64(y.Aux)))
	case v.Op.Costly() && v.Type == ir.I64 && !y.IsConst():
		w.divide(v)
	case v.Op.Compares():
		w.compare(v, x, y)
	case (v.Op == ir.NearExp2 || v.Op == ir.NearRsqrt) && w.flushes[v]:
		w.compute(plain[v.Op].opcode, ".ftz.f32", v)
	case v.Op == ir.Bitcast:
		w.compute("mov", ir.Pick(v.Type.Bits() == 32, ".b32", ".b64"), v)
	case plain[v.Op].opcode != "":
		w.compute(plain[v.Op].opcode, typed(x.Type, plain[v.Op].letter), v)
	default:
		if c, ok := conversions[v.Op]; ok {
			if v.Op == ir.FConv && v.Type == ir.F32 {
				c.rounding = ".rn"
			}
			w.emit("cvt"+c.rounding+typed(v.Type, c.to)+typed(x.Type, c.from), v, w.inRegister(x))
		} else {
			w.special(v, x, y)
		}
	}
}

func (w *writer) special(v, x, y *ir.Value) {
	switch v.Op {
	case ir.Arg, ir.Length:
		w.load(".param", fmt.Sprintf("[args+%d]", v.Aux), v)
	case ir.Place:
		w.emit("mov.u32", v, coordinate(v.Aux))
	case ir.Addr, ir.Local:
		w.addressOf(v)
	case ir.Load:
		where := space(x.Space)
		if x.Space == ir.Table {
			where += ".nc"
		}
		w.load(where, w.address(x, v.Aux), v)
	case ir.Store:
		w.store(v)
	case ir.Rotate:
		w.rotate(v, x, y)
	case ir.Extract:
		w.extract(v)
	case ir.Insert:
		w.insert(v)
	case ir.ToBFloat16:
		w.toBFloat16(w.operand(v), w.inRegister(x))
	case ir.PairAdd, ir.PairSub, ir.PairMul, ir.PairFMA:
		w.pair(v)
	case ir.Match:
		w.emit("match.any.sync"+typed(x.Type, 'b'), v, w.inRegister(x), everyLane)
	case ir.Select:
		w.emit("selp"+typed(v.Type, 'b'), v, w.like(y, v), w.like(v.Args[2], v), x)
	case ir.Wrap:
		if v.Mem == ir.U8 || v.Mem == ir.U16 {
			w.emit("and.b32", v, x, 1<<v.Mem.Bits()-1)
		} else {
			w.emit("cvt.s32"+typed(v.Mem, 's'), v, x)
		}
	case ir.FMin, ir.FMax:
		w.extreme(v, x, y)
	case ir.ToHalf:
		half := w.register(ir.U16)
		w.emit("cvt.rn.f16.f32", half, w.inRegister(x))
		w.emit("cvt.u32.u16", v, half)
	case ir.FromHalf:
		half := w.register(ir.U16)
		w.emit("cvt.u16.u32", half, w.inRegister(x))
		w.emit("cvt.f32.f16", v, half)
	case ir.Atomic:
		w.atomic(v)
	case ir.Barrier:
		w.emit("bar.sync", 0)
	case ir.WarpBarrier:
		w.emit("bar.warp.sync", everyLane)
	case ir.Fence:
		w.emit("fence.sc.gpu")
	case ir.Shuffle:
		edge := 31 // the last lane that can be read, or for ShuffleUp the first
		if v.Aux == ir.ShuffleUp {
			edge = 0
		}
		w.emit("shfl.sync."+[...]string{"idx", "up", "down", "bfly"}[v.Aux]+".b32", v, w.inRegister(x), y, edge, everyLane)
	case ir.Vote:
		w.emit("vote.sync."+[...]string{"all.pred", "any.pred", "ballot.b32"}[v.Aux], v, x, everyLane)
	case ir.Check:
		w.check(v)
	case ir.Faulted:
		w.faulted(v)
	case ir.Report:
		w.report(v)
	case ir.Assembly:
		w.assembly(v)
	case ir.Result:
		w.names[v.ID] = w.results[x][v.Aux]
	case ir.Print:
		w.print(v)
	default:
		panic(fmt.Sprintf("nvptx: no code for operation %v", v.Op))
	}
}

// extreme writes Go's min or max of floats. PTX's ignore an operand that is NaN, unless told otherwise.
func (w *writer) extreme(v, x, y *ir.Value) {
	opcode, suffix := "min", typed(v.Type, 0)
	if v.Op == ir.FMax {
		opcode = "max"
	}
	if v.Type == ir.F32 && w.capability >= 80 {
		w.emit(opcode+".NaN.f32", v, x, y)
		return
	}
	extreme, unordered := w.register(v.Type), w.register(ir.Bool)
	w.emit(opcode+suffix, extreme, x, y)
	w.emit("setp.nan"+suffix, unordered, x, y)
	w.emit("selp"+suffix, v, map[ir.Type]string{ir.F32: "0f7FC00000", ir.F64: "0d7FF8000000000001"}[v.Type], extreme, unordered)
}

// rotate writes funnel shifts, which ptxas does not make of two shifts and an or.
func (w *writer) rotate(v, x, count *ir.Value) {
	words := w.words(x)
	if v.Type == ir.I32 {
		w.emit("shf.l.wrap.b32", v, words[0], words[0], count)
		return
	}
	low, high := w.register(ir.I32), w.register(ir.I32)
	w.emit("shf.l.wrap.b32", low, words[1], words[0], count)
	w.emit("shf.l.wrap.b32", high, words[0], words[1], count)
	switch {
	case !count.IsConst():
		bit, straight := w.register(ir.I32), w.register(ir.Bool)
		w.emit("and.b32", bit, count, 32)
		w.emit("setp.eq.s32", straight, bit, 0)
		w.emit("selp.b32", words[0], low, high, straight)
		w.emit("selp.b32", words[1], high, low, straight)
		w.emit("mov.b64", v, braced(words))
	case count.Aux&32 == 0:
		w.emit("mov.b64", v, braced([]string{low, high}))
	default:
		w.emit("mov.b64", v, braced([]string{high, low}))
	}
}

// divide writes a 64-bit division that uses 32 bits when both operands fit, as indices
// nearly always do. The full division is a routine of about a hundred instructions.
func (w *writer) divide(v *ir.Value) {
	opcode := plain[v.Op].opcode
	x := w.inRegister(v.Args[0])
	y := v.Args[1]
	both, large, long, after := w.register(ir.I64), w.register(ir.Bool), w.newLabel(), w.newLabel()
	w.emit("or.b64", both, x, y)
	w.emit("setp.gt.u64", large, both, "0xffffffff")
	w.emit("@"+large+" bra", long)
	a, b, result := w.register(ir.I32), w.register(ir.I32), w.register(ir.I32)
	w.emit("cvt.u32.u64", a, x)
	w.emit("cvt.u32.u64", b, y)
	w.emit(opcode+".u32", result, a, b)
	w.emit("cvt.u64.u32", v, result)
	w.emit("bra", after)
	w.placeLabel(long)
	w.emit(opcode+typed(ir.I64, plain[v.Op].letter), v, x, y)
	w.placeLabel(after)
}
