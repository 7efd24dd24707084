package ptx

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// warpSizeName is PTX's only predefined constant.
const warpSizeName = "WARP_SZ"

// A Constant is the value of a literal or of a constant expression.
type Constant struct {
	// Type is S64, U64, F32 (for a literal that starts with 0f) or F64.
	Type Type
	Bits uint64
}

// As returns the bits that c stands for where a value of type t is expected,
// and whether PTX allows it there. Integers are truncated to fit.
func (c Constant) As(t Type) (uint64, bool) {
	switch {
	case !c.isFloat() && t == Pred:
		return truth(c.Bits != 0).Bits, true
	case !c.isFloat():
		return c.Bits & (math.MaxUint64 >> (64 - 8*min(t.Size(), 8))), t.Class() != Float
	case c.Type == t, t.Class() == Bits && t.Size() == c.Type.Size():
		return c.Bits, true
	case t == F32:
		return uint64(math.Float32bits(float32(c.float()))), true
	}
	return math.Float64bits(c.float()), t == F64
}

func (c Constant) isFloat() bool { return c.Type.Class() == Float }

func (c Constant) float() float64 {
	if c.Type == F32 {
		return float64(math.Float32frombits(uint32(c.Bits)))
	}
	return math.Float64frombits(c.Bits)
}

func double(f float64) Constant { return Constant{F64, math.Float64bits(f)} }

func truth(b bool) Constant {
	if b {
		return Constant{S64, 1}
	}
	return Constant{S64, 0}
}

func parseLiteral(text string) (Constant, bool) {
	if n, ok := parseInteger(text); ok {
		if n > math.MaxInt64 || strings.HasSuffix(text, "U") {
			return Constant{U64, n}, true
		}
		return Constant{S64, n}, true
	}
	if len(text) > 2 && text[0] == '0' && (text[1]|0x20 == 'f' || text[1]|0x20 == 'd') {
		t := F64
		if text[1]|0x20 == 'f' {
			t = F32
		}
		n, err := strconv.ParseUint(text[2:], 16, 64)
		return Constant{t, n}, err == nil && len(text) == 2+2*t.Size()
	}
	f, err := strconv.ParseFloat(text, 64)
	return double(f), err == nil && strings.ContainsAny(text, ".eE")
}

// precedence ranks the binary operators as C does.
var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5,
	"==": 6, "!=": 6, "<": 7, ">": 7, "<=": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func (p *parser) integer() int64 { return int64(p.integral(p.expression())) }

func (p *parser) integral(c Constant) uint64 {
	if c.isFloat() {
		p.fail(ErrSyntax, "expected an integer, found %v", c.float())
	}
	return c.Bits
}

func (p *parser) expression() Constant {
	c := p.binary(1)
	if !p.accept("?") {
		return c
	}
	p.enter()
	defer p.leave()
	yes := p.expression()
	p.expect(":")
	no := p.expression()
	if p.integral(c) == 0 {
		return no
	}
	return yes
}

func (p *parser) binary(lowest int) Constant {
	c := p.unary()
	for rank := precedence[p.tok.text]; rank >= lowest; rank = precedence[p.tok.text] {
		c = p.apply(p.advance().text, c, p.binary(rank+1))
	}
	return c
}

func (p *parser) unary() Constant {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("+"):
		return p.unary()
	case p.accept("-"):
		c := p.unary()
		if c.isFloat() {
			return Constant{c.Type, c.Bits ^ 1<<(8*c.Type.Size()-1)}
		}
		return Constant{c.Type, -c.Bits}
	case p.accept("!"):
		return truth(p.integral(p.unary()) == 0)
	case p.accept("~"):
		return Constant{U64, ^p.integral(p.unary())}
	case p.accept(warpSizeName):
		return Constant{S64, 32}
	case p.accept("("):
		if t, _ := TypeNamed(p.tok.text); t == S64 || t == U64 {
			p.advance()
			p.expect(")")
			return Constant{t, p.integral(p.unary())}
		}
		c := p.expression()
		p.expect(")")
		return c
	}
	c, ok := parseLiteral(p.tok.text)
	if !ok {
		p.unexpected("a value")
	}
	p.advance()
	return c
}

func (p *parser) apply(operator string, a, b Constant) Constant {
	if a.isFloat() && b.isFloat() {
		x, y := a.float(), b.float()
		switch operator {
		case "+":
			return double(x + y)
		case "-":
			return double(x - y)
		case "*":
			return double(x * y)
		case "/":
			return double(x / y)
		}
		return p.compare(operator, cmp.Compare(x, y))
	}
	x, y := p.integral(a), p.integral(b)
	if y == 0 && (operator == "/" || operator == "%") {
		p.fail(ErrSyntax, "division by zero in a constant")
		return a
	}
	if a.Type == S64 && (b.Type == S64 || operator == ">>" || operator == "<<") {
		return arithmetic(p, operator, S64, int64(x), int64(y))
	}
	return arithmetic(p, operator, U64, x, y)
}

func arithmetic[T int64 | uint64](p *parser, operator string, t Type, x, y T) Constant {
	switch operator {
	case "+":
		x += y
	case "-":
		x -= y
	case "*":
		x *= y
	case "/":
		x /= y
	case "%":
		x = T(uint64(x) % uint64(y)) // unsigned, unlike C's
	case "<<":
		x <<= uint32(y)
	case ">>":
		x >>= uint32(y)
	case "&":
		x &= y
	case "|":
		x |= y
	case "^":
		x ^= y
	case "&&":
		return truth(x != 0 && y != 0)
	case "||":
		return truth(x != 0 || y != 0)
	default:
		return p.compare(operator, cmp.Compare(x, y))
	}
	return Constant{t, uint64(x)}
}

func (p *parser) compare(operator string, order int) Constant {
	holds, ok := map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[operator]
	if !ok {
		p.fail(ErrSyntax, "%s needs integers", operator)
	}
	return truth(holds)
}
