package portable_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/kernel"
)

// simple has all that may be left for a language that has nothing.
var simple = []ir.Op{
	ir.Arg, ir.Store, ir.Add, ir.Sub, ir.Mul, ir.DivS, ir.DivU, ir.RemS, ir.RemU, ir.And, ir.Or, ir.Xor, ir.Shl, ir.ShrS, ir.ShrU,
	ir.Eq, ir.LtS, ir.LtU, ir.LeU, ir.Select, ir.Sext, ir.Zext, ir.Trunc, ir.Bitcast, ir.LeadingZeros, ir.UToF, ir.FToS, ir.FToU,
	ir.FAdd, ir.FSub, ir.FMul, ir.FDiv, ir.FMA, ir.FAbs, ir.Sqrt, ir.FLt, ir.FLe,
}

func hasNothing(*ir.Value) bool { return false }

// expanded returns an operation on arguments of some types, and a function that runs its expansion.
func expanded(t *testing.T, operation ir.Value, types ...ir.Type) (*ir.Value, func(args ...int64) int64) {
	t.Helper()
	return expandedFor(t, portable.Expand(hasNothing), strictly, operation, types...)
}

type evaluator func(t *testing.T, v *ir.Value, x, y, z int64) int64

func expandedFor(t *testing.T, pass opt.Pass, evaluate evaluator, operation ir.Value, types ...ir.Type) (*ir.Value, func(args ...int64) int64) {
	t.Helper()
	f := &ir.Func{Params: []program.Param{{Kind: program.Value, Size: 24, Align: 8}}}
	b := ir.Builder{Func: f, Block: f.NewBlock()}
	for i, argType := range types {
		operation.Args = append(operation.Args, b.Emit(ir.Value{Op: ir.Arg, Type: argType, Mem: argType, Aux: 8 * int64(i)}))
	}
	v := f.NewValue(operation)
	b.Block.Append(v)
	b.Store(v.Type, f.Const(ir.Ptr, 0), v)
	pass.Run(f)
	if err := ir.Verify(f); err != nil {
		t.Fatalf("%v:\n%v", err, f)
	}
	for v := range f.All {
		if !slices.Contains(simple, v.Op) || v.Type == ir.F64 && !slices.Contains(types, ir.F64) && operation.Type != ir.F64 {
			t.Fatalf("%v of %v is left:\n%v", v.Op, v.Type, f)
		}
	}
	results := make([]int64, f.NumValues())
	return &operation, func(args ...int64) int64 {
		for _, v := range b.Block.Values {
			var in [3]int64
			for i, arg := range v.Args {
				in[i] = results[arg.ID]
				if arg.IsConst() {
					in[i] = arg.Aux
				}
			}
			switch v.Op {
			case ir.Arg:
				results[v.ID] = cut(v.Type, args[v.Aux/8])
			case ir.Store:
				return in[1]
			default:
				results[v.ID] = cut(v.Type, evaluate(t, v, in[0], in[1], in[2]))
			}
		}
		panic("the result is not stored")
	}
}

func cut(t ir.Type, x int64) int64 {
	if t.Bits() == 32 {
		return int64(int32(x))
	}
	return x
}

func floatOf(t ir.Type, x int64) float64 {
	if t == ir.F32 {
		return float64(math.Float32frombits(uint32(x)))
	}
	return math.Float64frombits(uint64(x))
}

func bitsOf(t ir.Type, x float64) int64 {
	if t == ir.F32 {
		return int64(int32(math.Float32bits(float32(x))))
	}
	return int64(math.Float64bits(x))
}

// strictly evaluates a simple operation, and fails where C leaves it undefined.
func strictly(t *testing.T, v *ir.Value, x, y, z int64) int64 {
	from := v.Args[0].Type
	a, b := floatOf(from, x), floatOf(from, y)
	var undefined bool
	switch v.Op {
	case ir.Shl, ir.ShrS, ir.ShrU:
		undefined = uint64(y) >= uint64(from.Bits())
	case ir.DivS, ir.DivU, ir.RemS, ir.RemU:
		undefined = y == 0 || !v.Op.Unsigned() && y == -1 && x == -1<<(from.Bits()-1)
	case ir.FToS, ir.FToU:
		if result, fits := converted(v, a); fits {
			return result
		}
		undefined = true
	case ir.UToF:
		return bitsOf(v.Type, float64(uint32(x)))
	case ir.FAdd:
		return bitsOf(from, a+b)
	case ir.FSub:
		return bitsOf(from, a-b)
	case ir.FMul:
		return bitsOf(from, a*b)
	case ir.FDiv:
		return bitsOf(from, a/b)
	case ir.FMA:
		return bitsOf(from, float64(kernel.FMA(float32(a), float32(b), float32(floatOf(from, z)))))
	case ir.FAbs:
		return bitsOf(from, math.Abs(a))
	case ir.Sqrt:
		return bitsOf(from, math.Sqrt(a))
	case ir.FLt, ir.FLe:
		if a < b || a == b && v.Op == ir.FLe {
			return 1
		}
		return 0
	}
	result, ok := ir.Evaluate(v, x, y, z)
	if undefined || !ok {
		t.Fatalf("%v of %#x and %#x is undefined", v.Op, x, y)
	}
	return result
}

// converted returns the integer of the type of v that is nearest to the whole part of x, or 0 for NaN.
func converted(v *ir.Value, x float64) (result int64, fits bool) {
	least, end := int64(0), math.Ldexp(1, int(v.Type.Bits()))
	if v.Op == ir.FToS {
		least, end = -1<<(v.Type.Bits()-1), end/2
	}
	switch {
	case math.IsNaN(x):
		return 0, false
	case math.Trunc(x) < float64(least):
		return least, false
	case x >= end:
		return ^least, false
	case x < 0:
		return int64(x), true
	}
	return cut(v.Type, int64(uint64(x))), true
}

const samples = 4000

// integer returns a number that is often small, or next to a power of two.
func integer(random *rand.Rand) int64 {
	switch random.IntN(4) {
	case 0:
		return random.Int64N(5) - 2
	case 1:
		return 1<<[]int{5, 6, 31, 32, 63}[random.IntN(5)] + random.Int64N(3) - 1
	case 2:
		return random.Int64N(70)
	}
	return int64(random.Uint64())
}

func TestIntegerExpansions(t *testing.T) {
	check := func(operation ir.Value, types ...ir.Type) {
		v, run := expanded(t, operation, types...)
		random := rand.New(rand.NewPCG(1, uint64(v.Op)))
		for range samples {
			x, y, z := cut(types[0], integer(random)), cut(types[len(types)-1], integer(random)), random.Int64N(2)
			want, defined := ir.Evaluate(v, x, y, z)
			if v.Op == ir.Reverse {
				want, defined = int64(bits.Reverse64(uint64(x)))>>(64-v.Type.Bits()), true
			}
			got := run(x, y, z)
			if defined && got != cut(v.Type, want) {
				t.Fatalf("%v %v %v +%d of %#x, %#x and %d is %#x, want %#x", v.Type, v.Op, v.Mem, v.Aux, x, y, z, got, want)
			}
		}
	}
	for _, size := range []ir.Type{ir.I32, ir.I64} {
		check(ir.Value{Op: ir.Reverse, Type: size}, size)
		for _, op := range []ir.Op{ir.AddCarry, ir.Carry, ir.SubBorrow, ir.Borrow} {
			check(ir.Value{Op: op, Type: size}, size, size, size)
		}
		for _, op := range []ir.Op{ir.MulHigh, ir.MinS, ir.MaxS, ir.MinU, ir.MaxU, ir.DivS, ir.DivU, ir.RemS, ir.RemU} {
			check(ir.Value{Op: op, Type: size}, size, size)
		}
		for _, op := range []ir.Op{ir.Shl, ir.ShrS, ir.ShrU, ir.Rotate} {
			check(ir.Value{Op: op, Type: size}, size, ir.I32)
		}
		for _, mem := range []ir.Type{ir.I8, ir.U8, ir.I16, ir.U16, ir.I32, ir.F32, ir.I64, ir.F64} {
			for at := int64(0); at+mem.Size() <= size.Size(); at += mem.Size() {
				check(ir.Value{Op: ir.Extract, Type: mem.Loaded(), Mem: mem, Aux: at}, size)
				check(ir.Value{Op: ir.Insert, Type: size, Mem: mem, Aux: at}, size, mem.Loaded())
			}
		}
	}
	for _, mem := range []ir.Type{ir.I8, ir.U8, ir.I16, ir.U16} {
		check(ir.Value{Op: ir.Wrap, Type: ir.I32, Mem: mem}, ir.I32)
	}
	check(ir.Value{Op: ir.MulWideS, Type: ir.I64}, ir.I32, ir.I32)
	check(ir.Value{Op: ir.MulWideU, Type: ir.I64}, ir.I32, ir.I32)
}

// float returns the bits of a float that is often special, or next to the limit of an integer.
func float(random *rand.Rand, t ir.Type) int64 {
	edges := []float64{0, 1, 0x1p31, 0x1p32, 0x1p63, 0x1p64, math.Inf(1), math.NaN()}
	x := bitsOf(t, edges[random.IntN(len(edges))]) + []int64{0, 0, 1, -1}[random.IntN(4)]
	if random.IntN(3) == 0 {
		x = int64(random.Uint64())
	}
	return cut(t, x^random.Int64N(2)<<(t.Bits()-1))
}

func sameFloat(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func TestFloatExpansions(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range []ir.Type{ir.F32, ir.F64} {
		_, least := expanded(t, ir.Value{Op: ir.FMin, Type: size}, size, size)
		_, most := expanded(t, ir.Value{Op: ir.FMax, Type: size}, size, size)
		for range samples {
			x, y := float(random, size), float(random, size)
			a, b := floatOf(size, x), floatOf(size, y)
			if !sameFloat(floatOf(size, least(x, y)), min(a, b)) || !sameFloat(floatOf(size, most(x, y)), max(a, b)) {
				t.Fatalf("the extremes of %#x and %#x are %#x and %#x", x, y, least(x, y), most(x, y))
			}
		}
		for _, op := range []ir.Op{ir.FToS, ir.FToU} {
			for _, to := range []ir.Type{ir.I32, ir.I64} {
				v, run := expanded(t, ir.Value{Op: op, Type: to}, size)
				for range samples {
					x := float(random, size)
					want, _ := converted(v, floatOf(size, x))
					if run(x) != want {
						t.Fatalf("%v %v of %v is %d, want %d", to, op, floatOf(size, x), run(x), want)
					}
				}
			}
		}
	}
}

func TestApproximationsAreWithin2Ulp(t *testing.T) {
	for op, exact := range map[ir.Op]func(float64) float64{ir.NearExp2: math.Exp2, ir.NearRsqrt: func(x float64) float64 { return 1 / math.Sqrt(x) }} {
		_, run := expanded(t, ir.Value{Op: op, Type: ir.F32}, ir.F32)
		random := rand.New(rand.NewPCG(3, 3))
		for range 10 * samples {
			x := []int64{float(random, ir.F32), bitsOf(ir.F32, 330*random.Float64()-165), bitsOf(ir.F32, random.NormFloat64())}[random.IntN(3)]
			got, want := floatOf(ir.F32, run(x)), exact(floatOf(ir.F32, x))
			ulp := math.Ldexp(1, max(math.Ilogb(want), -126)-23)
			if !sameFloat(got, float64(float32(want))) && !(math.Abs(got-want) <= 2*ulp) {
				t.Fatalf("%v of %v is %v, want %v", op, floatOf(ir.F32, x), got, want)
			}
		}
	}
}

func TestRoughQuotientsAndRootsAreCorrected(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	roughly := func(t *testing.T, v *ir.Value, x, y, z int64) int64 {
		result := strictly(t, v, x, y, z)
		if v.Op != ir.FDiv && v.Op != ir.Sqrt {
			return result
		}
		if min(x, result) < 1<<23 || v.Op == ir.FDiv && y < 1<<23 {
			t.Fatalf("%v of %#x and %#x depends on subnormals", v.Op, x, y)
		}
		return result + random.Int64N(9) - 4
	}
	pass := new(portable.Device).Expand(hasNothing)
	_, divide := expandedFor(t, pass, roughly, ir.Value{Op: ir.FDiv, Type: ir.F32}, ir.F32, ir.F32)
	_, root := expandedFor(t, pass, roughly, ir.Value{Op: ir.Sqrt, Type: ir.F32}, ir.F32)
	operand := func() int64 {
		// These make subnormals, exact results and ties.
		masks := []int64{0x80ffffff, 0x8000000f, 0xc1e00000, 0xff800001, 0xffffffff}
		return []int64{float(random, ir.F32), random.Int64() & masks[random.IntN(len(masks))]}[min(1, random.IntN(4))]
	}
	for range 20 * samples {
		x, y := operand(), operand()
		a, b := float32(floatOf(ir.F32, x)), float32(floatOf(ir.F32, y))
		quotient, squareRoot := floatOf(ir.F32, divide(x, y)), floatOf(ir.F32, root(x))
		if !sameFloat(quotient, float64(a/b)) || !sameFloat(squareRoot, float64(kernel.Sqrt(a))) {
			t.Fatalf("%x divided by %x is %x, and its root is %x", a, b, quotient, squareRoot)
		}
	}
}

func TestShortConversions(t *testing.T) {
	_, fromHalf := expanded(t, ir.Value{Op: ir.FromHalf, Type: ir.F32}, ir.I32)
	_, toHalf := expanded(t, ir.Value{Op: ir.ToHalf, Type: ir.I32}, ir.F32)
	_, toBFloat16 := expanded(t, ir.Value{Op: ir.ToBFloat16, Type: ir.I32}, ir.F32)
	for short := range int64(1 << 16) {
		exact := float64(kernel.HalfFromBits(uint16(short)).Float32())
		if !sameFloat(floatOf(ir.F32, fromHalf(short|short<<16)), exact) {
			t.Fatalf("the half %#x is not %v", short, exact)
		}
		next := float64(kernel.HalfFromBits(uint16(short + 1)).Float32())
		nudge := short%3 - 1
		for _, x := range []int64{bitsOf(ir.F32, (exact+next)/2) + nudge, short<<16 + 0x8000 + nudge, short<<16 + nudge} {
			single := math.Float32frombits(uint32(x))
			half, brain := toHalf(x), toBFloat16(x)
			if (half|brain)>>16 != 0 || !sameShort(kernel.HalfFromBits(uint16(half)), kernel.HalfOf(single)) ||
				!sameShort(kernel.BFloat16FromBits(uint16(brain)), kernel.BFloat16Of(single)) {
				t.Fatalf("%v is rounded to %#x and %#x", single, half, brain)
			}
		}
	}
}

type short[T any] interface {
	Add(T) T
	Sub(T) T
	Mul(T) T
	FMA(T, T) T
	Float32() float32
}

func sameShort[T short[T]](x, y T) bool { return sameFloat(float64(x.Float32()), float64(y.Float32())) }

func TestPairExpansions(t *testing.T) {
	testPairs(t, ir.Halves, kernel.HalfFromBits)
	testPairs(t, ir.BFloat16s, kernel.BFloat16FromBits)
}

func testPairs[T short[T]](t *testing.T, kind ir.PairKind, fromBits func(uint16) T) {
	t.Helper()
	random := rand.New(rand.NewPCG(4, 4))
	// Few ones make ties, and these exponents make products at both ends of the range.
	operand := func() int64 {
		exponents := []int64{0, 0x80, 0x1e00, 0x1f00, 0x3c00, 0x3f00, 0x5f00, 0x7b00, 0x7c00, 0x7f00, 0x7f80}
		mask := []int64{0x8000, 0x8071, 0x80ff, 0x81e1, 0xffff}[random.IntN(5)]
		return exponents[random.IntN(len(exponents))] ^ random.Int64()&mask
	}
	for i, op := range []ir.Op{ir.PairAdd, ir.PairSub, ir.PairMul, ir.PairFMA} {
		types, n := []ir.Type{ir.I32, ir.I32}, samples
		if op == ir.PairFMA {
			types, n = append(types, ir.I32), 15*samples
		}
		_, run := expanded(t, ir.Value{Op: op, Type: ir.I32, Aux: kind}, types...)
		for range n {
			x, y, z := operand()<<16|operand(), operand()<<16|operand(), operand()<<16|operand()
			got := run(x, y, z)
			for _, at := range []int{0, 16} {
				a, b, c := fromBits(uint16(x>>at)), fromBits(uint16(y>>at)), fromBits(uint16(z>>at))
				want := [...]T{a.Add(b), a.Sub(b), a.Mul(b), a.FMA(b, c)}[i]
				if !sameShort(fromBits(uint16(got>>at)), want) {
					t.Fatalf("%v of %T %v, %v and %v is %v, want %v", op, a, a, b, c, fromBits(uint16(got>>at)), want)
				}
			}
		}
	}
}

func TestOnlyHazardsAreGuarded(t *testing.T) {
	const code = `b0
	v0 i32 = arg i32 +8
	v1 i32 = arg i32 +12
	v2 i32 = and v1 31:i32
	v3 bool = ne v1 0:i32
	if v3 b1 b2
b1 from b0
	v4 i32 = %s
	store i32 0:ptr v4
	goto b2
b2 from b0 b1
	end
`
	for operation, guarded := range map[string]bool{
		"shl v0 v2": false, "shl v0 v1": true, "shru v0 7:i32": false,
		"divu v0 v1": false, "divu v0 v2": true, "divu v0 0:i32": true,
		"divs v0 v1": true, "divs v2 v1": false, "rems v0 3:i32": false, "rems v0 -1:i32": true,
	} {
		for _, has := range []bool{false, true} {
			f, err := ir.Decode(&program.Kernel{Params: []program.Param{{Kind: program.Value, Size: 8, Align: 8}}, Code: fmt.Sprintf(code, operation)})
			if err != nil {
				t.Fatal(err)
			}
			portable.Expand(func(*ir.Value) bool { return has }).Run(f)
			if strings.Contains(f.String(), operation) == (guarded && !has) {
				t.Errorf("%s, if has is %v:\n%v", operation, has, f)
			}
		}
	}
}
