package ir

import (
	"math"
	"math/bits"
	"slices"
)

// simplify returns a simpler value that equals v, or nil. If v commutes, a constant
// is its second argument.
func (b *Builder) simplify(v *Value) *Value {
	if v.Op == Load {
		return b.foldLoad(v)
	}
	if !v.Op.Pure() || len(v.Args) == 0 {
		return nil
	}
	x, y := v.Args[0], v.Args[min(1, len(v.Args)-1)]
	if x.IsConst() && !slices.ContainsFunc(v.Args, func(a *Value) bool { return !a.IsConst() }) {
		if result, ok := Evaluate(v, x.Aux, y.Aux, v.Args[len(v.Args)-1].Aux); ok {
			return b.Const(v.Type, result)
		}
		result := b.foldFloat(v)
		if result != nil {
			return result
		}
	}
	switch {
	case v.Op == Copy:
		return x
	case v.Op == Formula && x.IsConst():
		return b.inline(v)
	case v.Op == Select:
		return b.simplifySelect(x, y, v.Args[2])
	case v.Op.has(arithmetic):
		return b.simplifyArithmetic(v, x, y)
	case v.Op.has(bitwise):
		return b.simplifyBits(v, x, y)
	case v.Op.Compares():
		return b.simplifyComparison(v, x, y)
	case v.Op == FDiv && y.IsConst():
		// Only a power of two has an exact reciprocal.
		fraction, exponent := math.Frexp(y.float())
		if math.Abs(fraction) == 0.5 && max(exponent, -exponent) < 120 {
			return b.Do(FMul, x, b.Float(v.Type, 1/y.float()))
		}
	case v.Op == Extract || v.Op == Insert:
		return b.simplifyPart(v, x, y)
	case v.Op == Offset && y.Is(0):
		return x
	case v.Op == Offset:
		// Constants go outermost, where an access can absorb them.
		base, offset := x.Base()
		if offset != 0 && y.IsConst() {
			return b.Plus(base, offset+y.Aux)
		} else if offset != 0 {
			return b.Plus(b.Do(Offset, base, y), offset)
		}
	default:
		return b.simplifyConversion(v, x)
	}
	return nil
}

// withConst reports whether v is op of something and a constant.
func (v *Value) withConst(op Op) bool { return v.Op == op && v.Args[1].IsConst() }

func (b *Builder) simplifyArithmetic(v, x, y *Value) *Value {
	powerOfTwo := y.IsConst() && y.Aux > 0 && y.Aux&(y.Aux-1) == 0
	switch v.Op {
	case Add:
		switch {
		case y.Is(0):
			return x
		case y.IsConst() && x.withConst(Add):
			return b.With(Add, x.Args[0], x.Args[1].Aux+y.Aux)
		case y.Op == Carry && !x.IsConst():
			return b.Do(AddCarry, x, b.Const(v.Type, 0), y)
		case x.Op == Carry && !y.IsConst():
			return b.Do(AddCarry, y, b.Const(v.Type, 0), x)
		}
	case Sub:
		switch {
		case x == y:
			return b.Const(v.Type, 0)
		case y.IsConst():
			return b.With(Add, x, -y.Aux)
		case y.Op == Borrow:
			return b.Do(SubBorrow, x, b.Const(v.Type, 0), y)
		case x.Op == Add && x.Args[0] == y:
			return x.Args[1]
		case x.Op == Add && x.Args[1] == y:
			return x.Args[0]
		}
	case Mul:
		switch {
		case y.Is(0):
			return y
		case y.Is(1):
			return x
		case y.IsConst() && x.withConst(Mul) && y.Aux == int64(int32(y.Aux)): // a long product shares work with its high half
			return b.With(Mul, x.Args[0], x.Args[1].Aux*y.Aux)
		}
	case AddCarry, Carry, SubBorrow, Borrow:
		return b.simplifyCarry(v, x, y, v.Args[2])
	case DivS:
		if y.Is(1) {
			return x
		}
	case DivU:
		if powerOfTwo {
			return b.With(ShrU, x, int64(bits.TrailingZeros64(uint64(y.Aux))))
		}
	case RemU:
		if powerOfTwo {
			return b.With(And, x, y.Aux-1)
		}
	}
	return nil
}

func (b *Builder) simplifyCarry(v, x, y, carry *Value) *Value {
	out := v.Op == Carry || v.Op == Borrow
	switch {
	case y.Is(0) && carry.Is(0) && out:
		return y
	case y.Is(0) && carry.Is(0):
		return x
	case v.Op == Carry && x.Is(0) && y.Is(0):
		return y
	}
	return nil
}

// rotation returns the left one of two shifts that together rotate a value, or nil.
func rotation(x, y *Value) *Value {
	if x.Op == ShrU {
		x, y = y, x
	}
	if x.withConst(Shl) && y.withConst(ShrU) && x.Args[0] == y.Args[0] && x.Args[1].Aux+y.Args[1].Aux == x.Type.Bits() {
		return x
	}
	return nil
}

func (b *Builder) simplifyBits(v, x, y *Value) *Value {
	ones := y.Is(-1) || v.Type == Bool && y.Is(1)
	if v.Op == Or || v.Op == Xor {
		if left := rotation(x, y); left != nil {
			return b.Do(Rotate, left.Args...)
		}
	}
	switch v.Op {
	case And:
		if x == y || ones {
			return x
		} else if y.Is(0) {
			return y
		}
	case Or:
		if x == y || y.Is(0) {
			return x
		} else if ones {
			return y
		}
	case Xor:
		switch {
		case y.Is(0):
			return x
		case y.IsConst() && x.withConst(Xor):
			return b.With(Xor, x.Args[0], x.Args[1].Aux^y.Aux)
		case ones && x.Op.Compares():
			return b.Test(x.Op.Negated(), x.Args[1], x.Args[0])
		}
	case Shl, ShrS, ShrU:
		switch {
		case y.Is(0) || x.Is(0):
			return x
		case !y.IsConst() || y.Aux > 0 && y.Aux < v.Type.Bits():
		case v.Op == ShrS:
			return b.With(ShrS, x, v.Type.Bits()-1)
		default:
			return b.Const(v.Type, 0)
		}
	default:
		if x == y {
			return x
		}
	}
	return nil
}

func (b *Builder) simplifyComparison(v, x, y *Value) *Value {
	base, _ := x.Base()
	switch {
	case x == y:
		result, _ := Evaluate(v, 0, 0, 0)
		return b.Const(Bool, result)
	case v.Op == LeU && x.Is(0):
		return b.Const(Bool, 1)
	case y.Is(0) && x.Type == Ptr && (base.Op == Addr || base.Op == Local):
		result, _ := Evaluate(v, 1, 0, 0)
		return b.Const(Bool, result)
	}
	return nil
}

func (b *Builder) simplifySelect(cond, yes, no *Value) *Value {
	switch {
	case cond.Is(1) || yes == no:
		return yes
	case cond.Is(0):
		return no
	case yes.Type == Bool:
		if no.Is(0) {
			return b.Do(And, cond, yes)
		} else if yes.Is(1) {
			return b.Do(Or, cond, no)
		}
		return b.Do(Or, b.Do(And, cond, yes), b.Do(And, b.Not(cond), no))
	case cond.Op.Orders() && yes.Type.IsInt():
		least, most := MinS, MaxS
		if cond.Op.Unsigned() {
			least, most = MinU, MaxU
		}
		if cond.Args[0] == yes && cond.Args[1] == no {
			return b.Do(least, yes, no)
		} else if cond.Args[0] == no && cond.Args[1] == yes {
			return b.Do(most, yes, no)
		}
	}
	return nil
}

func (b *Builder) simplifyPart(v, whole, part *Value) *Value {
	all := v.Mem.Size() == whole.Type.Size()
	switch {
	case all && v.Op == Insert:
		return b.To(v.Type, Bitcast, part)
	case all:
		return b.To(v.Type, Bitcast, whole)
	case v.Op == Insert || whole.Op != Insert:
	case whole.Aux == v.Aux && whole.Mem == v.Mem:
		return whole.Args[1]
	case whole.Aux >= v.Aux+v.Mem.Size() || v.Aux >= whole.Aux+whole.Mem.Size():
		return b.Extract(whole.Args[0], v.Mem, v.Aux)
	}
	return nil
}

func (b *Builder) simplifyConversion(v, x *Value) *Value {
	single := func(v *Value) bool { return v.Op == FConv && v.Type == F64 }
	switch {
	case v.Op == Bitcast && v.Type == x.Type:
		return x
	case v.Op == Trunc && (x.Op == Sext || x.Op == Zext),
		v.Op == x.Op && (v.Op == Bitcast || v.Op == FNeg),
		v.Op == FConv && single(x):
		return x.Args[0]
	case v.Op == Trunc && (x.Op == MulWideS || x.Op == MulWideU):
		return b.Do(Mul, x.Args...)
	case v.Op == Wrap && x.Mem == v.Mem && (x.Op == Wrap || x.Op == Load || x.Op == Arg):
		return x
	case v.Op == SToF && x.Op == Sext:
		return b.To(v.Type, SToF, x.Args[0])
	case (v.Op == SToF || v.Op == UToF) && x.Op == Zext:
		return b.To(v.Type, UToF, x.Args[0])
	case v.Op == FConv && slices.Contains([]Op{FAbs, Sqrt, Floor, Ceil, FTrunc, RoundEven}, x.Op) && single(x.Args[0]):
		// As in float32(math.Sqrt(float64(x))), which gives the same in single precision.
		return b.Do(x.Op, x.Args[0].Args[0])
	}
	return nil
}
