package ir

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Evaluate returns the bits of v, if v is an operation on one or two integers whose bits
// are x and y. [Func.Const] truncates the result to the type of v.
func Evaluate(v *Value, x, y int64) (result int64, ok bool) {
	if len(v.Args) == 0 {
		return 0, false
	}
	ux, uy := uint64(x), uint64(y)
	if v.Args[0].Type.Bits() == 32 {
		ux, uy = uint64(uint32(x)), uint64(uint32(y))
	}
	switch v.Op {
	case Add:
		result = x + y
	case Sub:
		result = x - y
	case Mul, MulWideS:
		result = x * y
	case MulWideU:
		result = int64(ux * uy)
	case DivS, DivU, RemS, RemU:
		if y == 0 {
			return 0, false
		}
		result = [...]int64{x / y, int64(ux / uy), x % y, int64(ux % uy)}[v.Op-DivS]
	case And:
		result = x & y
	case Or:
		result = x | y
	case Xor:
		result = x ^ y
	case Shl:
		result = x << uint32(y)
	case ShrS:
		result = x >> uint32(y)
	case ShrU:
		result = int64(ux >> uint32(y))
	case MinS:
		result = min(x, y)
	case MaxS:
		result = max(x, y)
	case MinU:
		result = int64(min(ux, uy))
	case MaxU:
		result = int64(max(ux, uy))
	case OnesCount:
		result = int64(bits.OnesCount64(ux))
	case LeadingZeros:
		result = v.Args[0].Type.Bits() - int64(bits.Len64(ux))
	case Eq, Ne, LtS, LeS, LtU, LeU:
		if [...]bool{x == y, x != y, x < y, x <= y, ux < uy, ux <= uy}[v.Op-Eq] {
			result = 1
		}
	case Sext, Trunc, Bitcast:
		result = x
	case Zext:
		result = int64(ux)
	case Wrap:
		result = wrap(v.Mem, x)
	default:
		return 0, false
	}
	if v.Type == I32 {
		result = int64(int32(result))
	}
	return result, true
}

func wrap(mem Type, x int64) int64 {
	switch mem {
	case I8:
		return int64(int8(x))
	case U8:
		return int64(uint8(x))
	case I16:
		return int64(int16(x))
	case U16:
		return int64(uint16(x))
	}
	return x
}

func (v *Value) float() float64 {
	if v.Type == F32 {
		return float64(math.Float32frombits(uint32(v.Aux)))
	}
	return math.Float64frombits(uint64(v.Aux))
}

// foldFloat evaluates a floating-point operation on constants, or returns nil. Rounding an
// F32 result twice does no harm, since a float64 has more than twice its digits.
func (b *Builder) foldFloat(v *Value) *Value {
	x, y := v.Args[0].float(), v.Args[len(v.Args)-1].float()
	var result float64
	switch v.Op {
	case FAdd:
		result = x + y
	case FSub:
		result = x - y
	case FMul:
		result = x * y
	case FDiv:
		result = x / y
	case FNeg:
		result = -x
	case FConv:
		result = x
	case SToF:
		result = float64(v.Args[0].Aux)
		if math.Abs(result) >= 1<<53 {
			return nil
		}
	case FEq, FNe, FLt, FLe:
		if [...]bool{x == y, x != y, x < y, x <= y}[v.Op-FEq] {
			return b.Const(Bool, 1)
		}
		return b.Const(Bool, 0)
	default:
		return nil
	}
	if math.IsNaN(result) { // a NaN's bits depend on the host
		return nil
	}
	return b.Float(v.Type, result)
}

// foldLoad evaluates a load from a constant offset in a table, or returns nil.
func (b *Builder) foldLoad(v *Value) *Value {
	base, offset := v.Args[0].Base()
	offset += v.Aux
	if base.Op != Addr || offset < 0 || offset > int64(len(base.Sym.Data))-v.Mem.Size() {
		return nil
	}
	var word [8]byte
	copy(word[:v.Mem.Size()], base.Sym.Data[offset:])
	return b.Const(v.Type, wrap(v.Mem, int64(binary.LittleEndian.Uint64(word[:]))))
}
