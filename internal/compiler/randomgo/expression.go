package randomgo

import (
	"fmt"
	"strings"
)

var widths = map[string]int{
	"int": 64, "int8": 8, "int16": 16, "int32": 32, "int64": 64, "uint": 64, "uint8": 8, "uint16": 16, "uint32": 32, "uint64": 64,
}

func (g *generator) integer() string {
	return pick(g, "int", "int", "int", "int8", "int16", "int32", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64")
}

func (g *generator) number() string {
	return pick(g, g.integer(), g.integer(), g.integer(), pick(g, "float32", g.widestFloat()))
}

func (g *generator) widestFloat() string {
	if g.needs == Little {
		return "float32"
	}
	return "float64"
}

func isFloat(typ string) bool { return strings.HasPrefix(typ, "float") }

// convert returns the conversion of an integer expression to typ.
func convert(typ, value string) string { return typ + "(" + value + ")" }

func (g *generator) constant(typ string) string {
	if isFloat(typ) {
		return pick(g, "0.5", "-3", "0.1", "1e30", "1e-30", "4", "7")
	}
	width := widths[typ]
	if typ[0] == 'i' {
		width--
		if g.IntN(4) == 0 {
			return fmt.Sprint("(", pick(g, -1, -1, -2, -7, -1<<width, -1<<g.IntN(width)), ")")
		}
	}
	edge := uint64(1) << g.IntN(width)
	return fmt.Sprint(pick(g, 1, 2, 3, 7, 10, edge, edge|(edge-1), 1<<width-1, 1<<min(31, width)-1, 1+g.Uint64N(100)))
}

// operand returns a random expression, or now and then a constant other than 0.
func (g *generator) operand(typ string, depth int) string {
	if g.IntN(5) < 2 {
		return g.constant(typ)
	}
	return g.expr(typ, depth)
}

// expr returns an expression that is no constant, so that Go's compiler cannot refuse it.
func (g *generator) expr(typ string, depth int) string {
	choice := g.IntN(10)
	switch {
	case depth <= 0 || choice == 0:
		v := pick(g, g.variables...)
		return g.converted(typ, v.typ, v.name)
	case choice == 1:
		from := g.number()
		return g.converted(typ, from, g.expr(from, depth-1))
	case choice == 2:
		of := pick(g, "array", "part", "words", "table")
		return convert(typ, pick(g, fmt.Sprintf("%s[%s]", of, g.index(of)), fmt.Sprintf("%s[%s]", of, g.index(of)), "*p", "r.n", "r.sum()", "len(part)"))
	case isFloat(typ):
		return g.float(typ, depth-1)
	}
	return g.arithmetic(typ, depth-1)
}

func (g *generator) converted(to, from, value string) string {
	if isFloat(from) && !isFloat(to) {
		value = fmt.Sprintf("whole(%s(%s), 0x1p%d)", g.widestFloat(), value, widths[to]-strings.Count(to[:1], "i"))
		if to[0] == 'i' && g.IntN(2) == 0 {
			value = "-" + value
		}
	}
	return convert(to, value)
}

func (g *generator) float(typ string, depth int) string {
	x := g.expr(typ, depth)
	switch g.IntN(6) {
	case 0:
		function := pick(g, "Abs", "Sqrt", "Floor", "Ceil", "Trunc", "RoundToEven")
		if g.needs == Little {
			return fmt.Sprintf("kernel.%s(%s)", function, x)
		}
		return fmt.Sprintf("%s(math.%s(float64(%s)))", typ, function, x)
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "min", "max"), x, g.operand(typ, depth))
	case 2:
		return "(-" + x + ")"
	}
	return fmt.Sprintf("%s(%s %s %s)", typ, x, pick(g, "+", "-", "*", "/"), g.operand(typ, depth))
}

func (g *generator) arithmetic(typ string, depth int) string {
	x := g.expr(typ, depth)
	switch g.IntN(14) {
	case 0:
		return "(" + pick(g, "-", "^") + x + ")"
	case 1, 2:
		count := pick(g, fmt.Sprint(g.IntN(widths[typ]+2)), fmt.Sprint(g.IntN(8)), "("+g.expr("int", depth)+"&71)", g.expr(pick(g, "uint8", "uint32", "uint64"), depth))
		return fmt.Sprintf("(%s %s %s)", x, pick(g, "<<", ">>"), count)
	case 3, 4:
		divisor := g.operand(typ, depth)
		if g.IntN(16) > 0 && strings.ContainsAny(divisor, "tvier") {
			divisor = "(" + divisor + " | 1)"
		}
		return fmt.Sprintf("(%s %s %s)", x, pick(g, "/", "%"), divisor)
	case 5:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "min", "max"), x, g.operand(typ, depth))
	case 6:
		return fmt.Sprintf("choose(%s, %s, %s)", g.condition(depth), x, g.operand(typ, depth))
	case 7:
		width := pick(g, 8, 16, 32, 64)
		return fmt.Sprintf("%s(bits.%s%d(uint%[3]d(%s)))", typ, pick(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), width, x)
	case 8:
		return fmt.Sprintf("(%s - %s)", g.constant(typ), x)
	}
	return fmt.Sprintf("(%s %s %s)", x, pick(g, "+", "+", "-", "*", "*", "&", "&", "|", "^", "&^"), g.operand(typ, depth))
}

func (g *generator) condition(depth int) string {
	if depth > 0 && g.IntN(3) == 0 {
		return fmt.Sprintf("%s(%s %s %s)", pick(g, "", "!"), g.condition(depth-1), pick(g, "&&", "||", "!="), g.condition(depth-1))
	}
	typ := g.number()
	return fmt.Sprintf("(%s %s %s)", g.expr(typ, depth-1), pick(g, "<", "<=", ">", ">=", "==", "!="), g.operand(typ, depth-1))
}

// small returns an int that is often near the ends of a short array.
func (g *generator) small() string {
	return pick(g, "t - 4", "t/2 - 3", g.expr("int", 1)+" % 12", "int(int8("+g.expr("int", 1)+")) >> 3", g.expr("int", 0))
}

// index returns an index that is seldom out of range.
func (g *generator) index(of string) string {
	x := g.expr("int", g.IntN(2))
	switch g.IntN(24) {
	case 0:
		return pick(g, x+" & 7", "uint8("+x+") >> 5", "t % 9")
	case 1, 2, 3, 4:
		return fmt.Sprint(g.IntN(2))
	case 5, 6, 7, 8, 9:
		return fmt.Sprintf("min(max(%s, 0), len(%s)-1)", x, of)
	case 10, 11, 12, 13, 14:
		return fmt.Sprintf("%s & (len(%s) - 1)", x, of)
	default:
		return fmt.Sprintf("uint(%s) %% uint(len(%s))", x, of)
	}
}
