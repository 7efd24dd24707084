package startup

import (
	"cmp"
	"go/constant"
	"go/token"
	"go/types"
	"math"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

func truth(b bool) Value {
	if b {
		return uint64(1)
	}
	return uint64(0)
}

func constantOf(c *ssa.Const) Value {
	typ := types.Default(c.Type())
	switch {
	case c.Value == nil:
		return zero(typ)
	case gotype.Is(typ, types.IsBoolean):
		return truth(constant.BoolVal(c.Value))
	case gotype.Is(typ, types.IsString) && c.Value.Kind() == constant.String:
		return constant.StringVal(c.Value)
	case gotype.Is(typ, types.IsString):
		return runeText(c.Int64())
	case gotype.Is(typ, types.IsComplex):
		half := gotype.Sizes.Sizeof(typ) / 2
		return complex(floatConstant(constant.Real(c.Value), half), floatConstant(constant.Imag(c.Value), half))
	case gotype.Is(typ, types.IsFloat):
		return floatBits(floatConstant(c.Value, gotype.Sizes.Sizeof(typ)), gotype.Sizes.Sizeof(typ))
	case gotype.Is(typ, types.IsUnsigned):
		return c.Uint64()
	}
	return uint64(c.Int64())
}

// floatConstant rounds c once, to a float of a size.
func floatConstant(c constant.Value, size int64) float64 {
	if size == 4 {
		single, _ := constant.Float32Val(constant.ToFloat(c))
		return float64(single)
	}
	double, _ := constant.Float64Val(constant.ToFloat(c))
	return double
}

func (m *machine) unary(x *ssa.UnOp, v Value) Value {
	typ := x.Type()
	switch {
	case x.Op == token.MUL:
		return m.load(typ, v.(Pointer))
	case x.Op == token.ARROW:
		fail("uses a channel")
	case x.Op == token.NOT:
		return v.(uint64) ^ 1
	case x.Op == token.XOR:
		return wrap(^v.(uint64), typ)
	case gotype.Is(typ, types.IsComplex):
		return -v.(complex128)
	case gotype.Is(typ, types.IsFloat):
		return v.(uint64) ^ 1<<(8*gotype.Sizes.Sizeof(typ)-1)
	}
	return wrap(-v.(uint64), typ)
}

func (m *machine) operate(instr *ssa.BinOp, x, y Value) Value {
	result := m.binary(instr.Op, instr.X.Type(), instr.Y.Type(), x, y)
	if gotype.Is(instr.Type(), types.IsFloat) && !m.isConverted(instr) {
		size := gotype.Sizes.Sizeof(instr.Type())
		m.noteRounding(instr.Op, size, floatOf(x.(uint64), size), floatOf(y.(uint64), size), floatOf(result.(uint64), size))
	}
	return result
}

// binary applies an operator. The operands' types differ only in a shift.
func (m *machine) binary(op token.Token, typ, second types.Type, x, y Value) Value {
	typ = types.Default(typ)
	switch op {
	case token.EQL, token.NEQ:
		return truth(m.equal(typ, x, y) == (op == token.EQL))
	case token.SHL, token.SHR:
		if !gotype.Is(second, types.IsUnsigned) && int64(y.(uint64)) < 0 {
			fail("panics with a negative shift")
		}
	}
	switch {
	case gotype.Is(typ, types.IsString) && op == token.ADD:
		m.spend(int64(len(x.(string))+len(y.(string))) / 16)
		return x.(string) + y.(string)
	case gotype.Is(typ, types.IsString):
		return order(op, x.(string), y.(string))
	case gotype.Is(typ, types.IsComplex) && op == token.MUL:
		return roundComplex(m.multiplyComplex(x.(complex128), y.(complex128)), typ)
	case gotype.Is(typ, types.IsComplex):
		if op == token.QUO {
			m.roundAsHost("a division of complex numbers")
		}
		return roundComplex(arithmetic(op, x.(complex128), y.(complex128)), typ)
	case gotype.Is(typ, types.IsFloat):
		// A float64 is so wide that rounding its result again gives that of a float32.
		size := gotype.Sizes.Sizeof(typ)
		a, b := floatOf(x.(uint64), size), floatOf(y.(uint64), size)
		if orders(op) {
			return order(op, a, b)
		}
		return floatBits(arithmetic(op, a, b), size)
	case gotype.Is(typ, types.IsUnsigned):
		return integer(op, typ, x.(uint64), y.(uint64))
	}
	return integer(op, typ, int64(x.(uint64)), int64(y.(uint64)))
}

func (m *machine) equal(typ types.Type, x, y Value) bool {
	switch x := x.(type) {
	case uint64:
		if !gotype.Is(typ, types.IsFloat) {
			return x == y
		}
	case Slice: // one of them is nil
		return x.Object == y.(Slice).Object
	case *Interface:
		if x == nil || y.(*Interface) == nil {
			return x == y
		}
	}
	return m.keyOf(typ, x) == m.keyOf(typ, y)
}

func orders(op token.Token) bool {
	return op == token.LSS || op == token.LEQ || op == token.GTR || op == token.GEQ
}

func order[T cmp.Ordered](op token.Token, x, y T) Value {
	switch op {
	case token.LSS:
		return truth(x < y)
	case token.LEQ:
		return truth(x <= y)
	case token.GTR:
		return truth(x > y)
	}
	return truth(x >= y)
}

func arithmetic[T int64 | uint64 | float64 | complex128](op token.Token, x, y T) T {
	switch op {
	case token.ADD:
		return x + y
	case token.SUB:
		return x - y
	case token.MUL:
		return x * y
	}
	return x / y
}

func integer[T int64 | uint64](op token.Token, typ types.Type, x, y T) Value {
	if orders(op) {
		return order(op, x, y)
	}
	if y == 0 && (op == token.QUO || op == token.REM) {
		fail("panics with a division by zero")
	}
	switch op {
	case token.REM:
		x %= y
	case token.AND:
		x &= y
	case token.OR:
		x |= y
	case token.XOR:
		x ^= y
	case token.AND_NOT:
		x &^= y
	case token.SHL:
		x <<= uint64(y)
	case token.SHR:
		x >>= uint64(y)
	default:
		x = arithmetic(op, x, y)
	}
	return wrap(uint64(x), typ)
}

func roundComplex(z complex128, typ types.Type) complex128 {
	if gotype.Sizes.Sizeof(typ) == 8 {
		return complex128(complex64(z))
	}
	return z
}

func runeText(r int64) string {
	if r != int64(rune(r)) {
		r = -1
	}
	return string(rune(r))
}

func (m *machine) convert(v Value, from, to types.Type) Value {
	from = types.Default(from)
	switch {
	case gotype.Is(from, types.IsString) || gotype.Is(to, types.IsString):
		return m.convertText(v, from, to)
	case gotype.Is(from, types.IsNumeric) != gotype.Is(to, types.IsNumeric):
		fail("uses an address as a number")
	case gotype.Is(to, types.IsComplex):
		return roundComplex(v.(complex128), to)
	case gotype.Is(from, types.IsFloat):
		return convertFloat(floatOf(v.(uint64), gotype.Sizes.Sizeof(from)), to)
	case gotype.Is(to, types.IsInteger):
		return wrap(v.(uint64), to)
	case gotype.Is(from, types.IsUnsigned):
		return toFloat(v.(uint64), to)
	case gotype.Is(from, types.IsInteger):
		return toFloat(int64(v.(uint64)), to)
	}
	return v
}

func toFloat[T int64 | uint64](x T, to types.Type) Value {
	if gotype.Sizes.Sizeof(to) == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}

func convertFloat(x float64, to types.Type) Value {
	if gotype.Is(to, types.IsFloat) {
		return floatBits(x, gotype.Sizes.Sizeof(to))
	}
	span := math.Ldexp(1, int(8*gotype.Sizes.Sizeof(to)))
	x = math.Trunc(x)
	switch {
	case gotype.Is(to, types.IsUnsigned) && 0 <= x && x < span:
		return uint64(x)
	case !gotype.Is(to, types.IsUnsigned) && -span/2 <= x && x < span/2:
		return uint64(int64(x))
	}
	panic(failure("converts a float to an integer that cannot hold it, which differs between processors"))
}

func (m *machine) convertText(v Value, from, to types.Type) Value {
	switch {
	case gotype.Is(from, types.IsInteger):
		return runeText(int64(v.(uint64)))
	case gotype.Is(from, types.IsString) && gotype.Is(to, types.IsString):
		return v
	case gotype.Is(to, types.IsString):
		size := gotype.Sizes.Sizeof(gotype.Elem(from))
		elements, n := m.contents(v, size)
		if size == 1 {
			return string(elements.Data)
		}
		runes := make([]rune, n)
		for i := range n {
			runes[i] = rune(elements.bits(4*i, 4))
		}
		return string(runes)
	case gotype.Sizes.Sizeof(gotype.Elem(to)) == 1:
		elements, n := m.contents(v, 1)
		return m.newSlice(gotype.Elem(to), elements, n)
	}
	runes := []rune(v.(string))
	elements := &Memory{Data: make([]byte, 4*len(runes))}
	for i, r := range runes {
		elements.setBits(4*int64(i), 4, uint64(r))
	}
	return m.newSlice(gotype.Elem(to), elements, int64(len(runes)))
}
