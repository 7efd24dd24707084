package front

import (
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

const progressPath = "github.com/gustgpu/gust/internal/core/progress"

// operations are the functions that are one operation on their arguments.
var operations = map[string]ir.Op{
	"math.Abs": ir.FAbs, "math.Sqrt": ir.Sqrt, "math.FMA": ir.FMA,
	"math.Floor": ir.Floor, "math.Ceil": ir.Ceil, "math.Trunc": ir.FTrunc, "math.RoundToEven": ir.RoundEven,
	"math.Float32bits": ir.Bitcast, "math.Float32frombits": ir.Bitcast, "math.Float64bits": ir.Bitcast, "math.Float64frombits": ir.Bitcast,
	kernelPath + ".FMA": ir.FMA, kernelPath + ".Exp2": ir.NearExp2, kernelPath + ".Rsqrt": ir.NearRsqrt,
	kernelPath + ".HalfOf": ir.ToHalf, kernelPath + ".Half.Float32": ir.FromHalf,
	kernelPath + ".Sync": ir.Barrier, kernelPath + ".SyncWarp": ir.WarpBarrier, kernelPath + ".Fence": ir.Fence,
	progressPath + ".CanWait": ir.CanWait, progressPath + ".Faulted": ir.Faulted,
}

// intrinsic translates a call if the device has instructions for the function.
func (t *translator) intrinsic(path, name string, c *ssa.Call, args []value) (value, bool) {
	result := ir.Void
	var operands []*ir.Value
	if op, ok := operations[path+"."+name]; ok {
		if c.Call.Signature().Results().Len() > 0 {
			result = t.mem(c.Type()).Loaded()
		}
		for _, arg := range args {
			operands = append(operands, arg.parts[0])
		}
		return scalar(t.To(result, op, operands...)), true
	}
	switch {
	case path == kernelPath:
		return t.deviceFunction(name, c, args)
	case path == "math/bits" && len(args) > 0:
		return t.bitFunction(name, t.mem(c.Call.Args[0].Type()).Bits(), args)
	}
	return value{}, false
}

func (t *translator) bitFunction(name string, width int64, args []value) (value, bool) {
	x := args[0].parts[0]
	spare := x.Type.Bits() - width
	var count *ir.Value
	switch strings.TrimRight(name, "0123456789") {
	case "OnesCount":
		count = t.To(ir.I32, ir.OnesCount, x)
	case "LeadingZeros":
		count = t.With(ir.Add, t.To(ir.I32, ir.LeadingZeros, x), -spare)
	case "Len":
		count = t.Do(ir.Sub, t.Const(ir.I32, x.Type.Bits()), t.To(ir.I32, ir.LeadingZeros, x))
	case "TrailingZeros":
		count = t.With(ir.MinS, t.To(ir.I32, ir.LeadingZeros, t.Do(ir.Reverse, x)), width)
	case "Reverse":
		return scalar(t.With(ir.ShrU, t.Do(ir.Reverse, x), spare)), true
	case "RotateLeft":
		if spare > 0 {
			return value{}, false
		}
		return scalar(t.Do(ir.Rotate, x, t.To(ir.I32, ir.Trunc, args[1].parts[0]))), true
	case "Mul":
		y := args[1].parts[0]
		return value{tuple: []value{scalar(t.Do(ir.MulHigh, x, y)), scalar(t.Do(ir.Mul, x, y))}}, true
	case "Add":
		return t.withCarry(ir.AddCarry, ir.Carry, args), true
	case "Sub":
		return t.withCarry(ir.SubBorrow, ir.Borrow, args), true
	default:
		return value{}, false
	}
	return scalar(t.To(ir.I64, ir.Zext, count)), true
}

func (t *translator) withCarry(result, out ir.Op, args []value) value {
	x, y, in := args[0].parts[0], args[1].parts[0], args[2].parts[0]
	return value{tuple: []value{scalar(t.Do(result, x, y, in)), scalar(t.Do(out, x, y, in))}}
}
