package strictgpu

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/kernel"
)

func floatOf(t ir.Type, bits int64) float64 {
	if t == ir.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(uint64(bits))
}

func bitsOf(t ir.Type, x float64) int64 {
	if t == ir.F32 {
		return int64(math.Float32bits(float32(x)))
	}
	return int64(math.Float64bits(x))
}

func convert[T int64 | uint64](t ir.Type, x T) int64 {
	if t == ir.F32 {
		return int64(math.Float32bits(float32(x)))
	}
	return bitsOf(t, float64(x))
}

var functions = map[ir.Op]func(float64) float64{
	ir.Sqrt: math.Sqrt, ir.Floor: math.Floor, ir.Ceil: math.Ceil, ir.FTrunc: math.Trunc, ir.RoundEven: math.RoundToEven,
	ir.FConv: func(x float64) float64 { return x },
}

// floatOperation computes in float64. Rounding a float32 twice does no harm, but for a sum of three terms.
func floatOperation(v *ir.Value, first, second, third int64) int64 {
	from := v.Args[0].Type
	x, y, z := floatOf(from, first), floatOf(from, second), floatOf(from, third)
	sign := int64(-1) << (from.Bits() - 1)
	switch v.Op {
	case ir.FAdd:
		return bitsOf(from, x+y)
	case ir.FSub:
		return bitsOf(from, x-y)
	case ir.FMul:
		return bitsOf(from, x*y)
	case ir.FDiv:
		return bitsOf(from, x/y)
	case ir.FMA:
		if from == ir.F32 {
			return int64(math.Float32bits(kernel.FMA(float32(x), float32(y), float32(z))))
		}
		return bitsOf(from, math.FMA(x, y, z))
	case ir.FNeg:
		return first ^ sign
	case ir.FAbs:
		return first &^ sign
	case ir.FEq, ir.FNe, ir.FLt, ir.FLe:
		if map[ir.Op]bool{ir.FEq: x == y, ir.FNe: x != y, ir.FLt: x < y, ir.FLe: x <= y}[v.Op] {
			return 1
		}
		return 0
	case ir.SToF:
		return convert(v.Type, first)
	case ir.UToF:
		return convert(v.Type, uint64(first)&^uint64(sign<<1))
	case ir.FToS:
		return int64(x)
	case ir.FToU:
		return int64(uint64(x))
	}
	if functions[v.Op] == nil {
		refuse("the device cannot do a %v of %#x and %#x", v.Op, first, second)
	}
	return bitsOf(v.Type, functions[v.Op](x))
}
