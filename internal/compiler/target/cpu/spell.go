package cpu

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The packages that the code may import, apart from the standard library's.
const (
	supportPath = "github.com/gustgpu/gust/launch/cpucode"
	kernelPath  = "github.com/gustgpu/gust/kernel"
)

// Integers and pointers are unsigned in the code, as most operations read them.
var typeNames = map[ir.Type]string{
	ir.Bool: "bool", ir.I32: "uint32", ir.I64: "uint64", ir.Ptr: "uint64", ir.F32: "float32", ir.F64: "float64",
	ir.I8: "int8", ir.U8: "uint8", ir.I16: "int16", ir.U16: "uint16",
}

// canSpell reports whether Go has an operation, among those that [portable.Expand] could replace.
func canSpell(v *ir.Value) bool {
	switch v.Op {
	case ir.AddCarry, ir.Carry, ir.SubBorrow, ir.Borrow, ir.MulHigh:
		return v.Type == ir.I64
	case ir.MulWideS, ir.MulWideU, ir.Extract, ir.Insert, ir.NearRsqrt, ir.NearExp2:
		return false
	}
	return true
}

// expression is Go text, with the precedence of its outermost operator.
type expression struct {
	text       string
	precedence int
	terms      []expression // of a chain of && or of ||
	// These are set if the outermost operator is a binary one.
	operator, right string
}

// The precedences that the table of operators lacks.
const (
	unary   = 6
	primary = 7
)

func (e expression) String() string { return e.text }

// binding returns the text as an operand that must bind at least that tightly.
func (e expression) binding(precedence int) string {
	return ir.Pick(e.precedence < precedence, "("+e.text+")", e.text)
}

var precedences = map[string]int{
	"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 3, "<=": 3, "+": 4, "-": 4, "|": 4, "^": 4, "*": 5, "/": 5, "%": 5, "<<": 5, ">>": 5, "&": 5,
}

func binary(x expression, operator string, y expression) expression {
	p := precedences[operator]
	left, right := x.binding(ir.Pick(p == precedences["=="], p+1, p)), y.binding(p+1)
	return expression{text: left + " " + operator + " " + right, precedence: p, operator: operator, right: right}
}

func prefix(operator string, x expression) expression {
	return expression{text: operator + x.binding(primary), precedence: unary}
}

// apply returns a call or a conversion.
func apply(function string, args ...expression) expression {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.text
	}
	return name(function + "(" + strings.Join(texts, ", ") + ")")
}

func name(text string) expression { return expression{text: text, precedence: primary} }

var (
	operators = map[ir.Op]string{
		ir.Add: "+", ir.Offset: "+", ir.Sub: "-", ir.Mul: "*", ir.DivU: "/", ir.RemU: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^",
		ir.Eq: "==", ir.Ne: "!=", ir.LtU: "<", ir.LeU: "<=",
		ir.FAdd: "+", ir.FSub: "-", ir.FEq: "==", ir.FNe: "!=", ir.FLt: "<", ir.FLe: "<=",
	}
	signedOperators = map[ir.Op]string{ir.DivS: "/", ir.RemS: "%", ir.LtS: "<", ir.LeS: "<="}
	mathFunctions   = map[ir.Op]string{
		ir.FAbs: "Abs", ir.Sqrt: "Sqrt", ir.Floor: "Floor", ir.Ceil: "Ceil", ir.FTrunc: "Trunc", ir.RoundEven: "RoundToEven",
	}
	bitFunctions = map[ir.Op]string{ir.OnesCount: "OnesCount", ir.LeadingZeros: "LeadingZeros"}
	pairMethods  = map[ir.Op]string{ir.PairAdd: "Add", ir.PairSub: "Sub", ir.PairMul: "Mul", ir.PairFMA: "FMA"}
)

// operand returns v where its type follows from the context.
func (w *writer) operand(v *ir.Value) expression {
	switch {
	case v.IsConst():
		return w.literal(v)
	case w.inlined[v]:
		return w.spell(v)
	}
	w.read[v] = true
	return name(w.variable(v))
}

// typed returns v with its type.
func (w *writer) typed(v *ir.Value) expression {
	e := w.operand(v)
	if v.IsConst() && v.Type != ir.Bool && !strings.HasSuffix(e.text, ")") {
		return apply(typeNames[v.Type], e)
	}
	return e
}

func signedName(t ir.Type) string { return typeNames[t][1:] }

func (w *writer) signed(v *ir.Value) expression {
	if v.IsConst() {
		return expression{text: strconv.FormatInt(v.Aux, 10), precedence: unary}
	}
	return apply(signedName(v.Type), w.operand(v))
}

func (w *writer) literal(v *ir.Value) expression {
	bits := ir.Pick(v.Type.Bits() == 32, uint64(uint32(v.Aux)), uint64(v.Aux))
	switch {
	case v.Type == ir.Bool:
		return name(strconv.FormatBool(v.Aux != 0))
	case !v.Type.IsFloat():
		return name(fmt.Sprintf(ir.Pick(bits < 1<<20, "%d", "%#x"), bits))
	}
	x := ir.Pick(v.Type == ir.F32, float64(math.Float32frombits(uint32(bits))), math.Float64frombits(bits))
	if math.IsNaN(x) || math.IsInf(x, 0) || x == 0 && math.Signbit(x) { // Go has no such constants
		return apply(w.in("math", fmt.Sprint("Float", v.Type.Bits(), "frombits")), name(fmt.Sprintf("%#x", bits)))
	}
	return expression{text: strconv.FormatFloat(x, 'g', -1, int(v.Type.Bits())), precedence: unary}
}

// in returns a name of another package.
func (w *writer) in(path, exported string) string {
	return strings.TrimPrefix(w.qualifier(path)+"."+exported, ".")
}

// spell returns the expression that computes v. Unless v has an effect, its first argument is no constant, or
// another is not either: Go would reject an overflow or a division by zero among constants.
func (w *writer) spell(v *ir.Value) expression {
	switch {
	case v.Op.HasEffect():
		return w.spellEffect(v)
	case len(v.Args) == 0:
		return w.spellLeaf(v)
	}
	x, y, t := v.Args[0], v.Args[min(1, len(v.Args)-1)], typeNames[v.Type]
	switch {
	case v.Op == ir.Load:
		return w.load(v.Mem, w.operand(x))
	case v.Op == ir.Select:
		return apply(w.in(supportPath, "Choose"), w.operand(x), w.typed(y), w.operand(v.Args[2]))
	case v.Op == ir.Xor && v.Type == ir.Bool && y.Is(1):
		return w.negation(x)
	case x.Type == ir.Bool && v.Op == ir.Xor:
		return binary(w.operand(x), "!=", w.operand(y))
	case x.Type == ir.Bool:
		return w.chain(w.operand(x), ir.Pick(v.Op == ir.And, "&&", "||"), w.operand(y))
	case (v.Op == ir.Add || v.Op == ir.Offset) && y.IsConst() && y.Aux < 0 && y.Aux > -1<<31:
		return binary(w.operand(x), "-", name(strconv.FormatInt(-y.Aux, 10)))
	case operators[v.Op] != "":
		return binary(w.operand(x), operators[v.Op], w.operand(y))
	case signedOperators[v.Op] != "":
		result := binary(w.signed(x), signedOperators[v.Op], w.signed(y))
		return ir.Pick(v.Type == ir.Bool, result, apply(t, result))
	case x.Type.IsFloat():
		return w.spellOfFloat(v, x, y)
	}
	return w.spellOfInteger(v, x, y)
}

// negation returns the opposite of a Bool. It is in the form that linters ask for, since they take
// the code for the kernel's own source.
func (w *writer) negation(v *ir.Value) expression {
	switch {
	case !w.inlined[v]:
	case v.Op == ir.And || v.Op == ir.Or:
		return w.chain(w.negation(v.Args[0]), ir.Pick(v.Op == ir.And, "||", "&&"), w.negation(v.Args[1]))
	case v.Op.Compares():
		return w.spell(&ir.Value{Op: v.Op.Negated(), Type: ir.Bool, Args: ir.Pick(v.Op.Orders(), []*ir.Value{v.Args[1], v.Args[0]}, v.Args)})
	case v.Op == ir.Xor && v.Args[1].Is(1):
		return w.operand(v.Args[0])
	case v.Op == ir.Xor, v.Op == ir.FNe:
		return binary(w.operand(v.Args[0]), "==", w.operand(v.Args[1]))
	case v.Op == ir.FEq:
		return binary(w.operand(v.Args[0]), "!=", w.operand(v.Args[1]))
	case v.Op == ir.Arg:
		return binary(w.at(ir.U8, argumentAt(v.Aux)), "==", name("0"))
	case v.Op == ir.Load:
		return binary(w.at(ir.U8, w.operand(v.Args[0])), "==", name("0"))
	}
	return prefix("!", w.operand(v))
}

var coordinates = [...]string{ir.BlockIndex / 3: "Index", ir.BlockSize / 3: "Size", ir.GridSize / 3: "Grid"}

func argumentAt(offset int64) expression {
	return binary(name("b.Arguments"), "+", name(strconv.FormatInt(offset, 10)))
}

func (w *writer) spellLeaf(v *ir.Value) expression {
	switch {
	case v.Op == ir.Arg || v.Op == ir.Length:
		return w.load(v.Mem, argumentAt(v.Aux))
	case v.Op == ir.Addr:
		return name(fmt.Sprintf("b.Tables[%d]", slices.Index(w.f.Declared, v.Sym)))
	case v.Op == ir.Param:
		return name("b." + fields[v.Aux])
	case v.Aux == ir.DynamicBytes:
		return name("b.DynamicBytes")
	}
	return name(fmt.Sprintf("b.%s[%d]", coordinates[v.Aux/3], v.Aux%3))
}

func (w *writer) at(mem ir.Type, address expression) expression {
	return w.typedAt(typeNames[mem], address)
}

// typedAt returns the variable at an address. This way from an integer to a pointer is one that go vet accepts.
func (w *writer) typedAt(typeName string, address expression) expression {
	return expression{text: fmt.Sprintf("*(*%s)(%s)", typeName, apply(w.in("unsafe", "Add"), name("nil"), address)), precedence: unary}
}

func (w *writer) load(mem ir.Type, address expression) expression {
	switch {
	case mem == ir.Bool: // the memory may hold any byte
		return binary(w.at(ir.U8, address), "!=", name("0"))
	case mem != mem.Loaded():
		return apply("uint32", w.at(mem, address))
	}
	return w.at(mem, address)
}

func (w *writer) spellOfInteger(v, x, y *ir.Value) expression {
	t, bits := typeNames[v.Type], fmt.Sprint(x.Type.Bits())
	switch v.Op {
	case ir.Shl:
		return binary(w.typed(x), "<<", w.operand(y))
	case ir.ShrU:
		return binary(w.typed(x), ">>", w.operand(y))
	case ir.ShrS:
		shifted := ir.Pick(x.IsConst(), apply(signedName(x.Type), w.signed(x)), w.signed(x))
		return apply(t, binary(shifted, ">>", w.operand(y)))
	case ir.Rotate:
		count := w.signed(y)
		if !y.IsConst() {
			count = apply("int", w.operand(y))
		}
		return apply(w.in("math/bits", "RotateLeft"+bits), w.operand(x), count)
	case ir.Reverse:
		return apply(w.in("math/bits", "Reverse"+bits), w.operand(x))
	case ir.OnesCount, ir.LeadingZeros:
		return apply(t, apply(w.in("math/bits", bitFunctions[v.Op]+bits), w.operand(x)))
	case ir.MinU, ir.MaxU:
		return apply(w.in(supportPath, ir.Pick(v.Op == ir.MinU, "Min", "Max")), w.operand(x), w.operand(y))
	case ir.MinS, ir.MaxS:
		return apply(t, apply(w.in(supportPath, ir.Pick(v.Op == ir.MinS, "Min", "Max")), w.signed(x), w.signed(y)))
	case ir.MulHigh:
		return apply(w.in("math/bits", "Mul64"), w.operand(x), w.operand(y))
	case ir.AddCarry, ir.Carry, ir.SubBorrow, ir.Borrow:
		function := ir.Pick(v.Op == ir.AddCarry || v.Op == ir.Carry, "Add64", "Sub64")
		return apply(w.in("math/bits", function), w.operand(x), w.operand(y), w.operand(v.Args[2]))
	case ir.PtrToInt:
		return w.operand(x)
	case ir.Zext, ir.Trunc, ir.UToF:
		return apply(t, w.operand(x))
	case ir.Sext, ir.SToF:
		return apply(t, w.signed(x))
	case ir.Wrap:
		return apply(t, apply(typeNames[v.Mem], w.operand(x)))
	case ir.Bitcast:
		return w.fromBits(v.Type, w.operand(x))
	case ir.FromHalf:
		return apply(apply(w.in(kernelPath, "HalfFromBits"), apply("uint16", w.operand(x))).text + ".Float32")
	case ir.PairAdd, ir.PairSub, ir.PairMul, ir.PairFMA:
		return w.spellPair(v)
	}
	panic(fmt.Sprintf("cpu: no code for operation %v", v.Op))
}

func (w *writer) spellPair(v *ir.Value) expression {
	as, pair := w.in(supportPath, "As"), w.in(kernelPath, ir.Pick(v.Aux == ir.Halves, "HalfPair", "BFloat16Pair"))
	var pairs []expression
	for _, arg := range v.Args {
		pairs = append(pairs, apply(as+"["+pair+"]", w.typed(arg)))
	}
	return apply(as+"[uint32]", apply(pairs[0].text+"."+pairMethods[v.Op], pairs[1:]...))
}

func (w *writer) spellOfFloat(v, x, y *ir.Value) expression {
	t := typeNames[v.Type]
	switch v.Op {
	case ir.FMul, ir.FDiv: // the conversion keeps Go from fusing the result with a sum
		return apply(t, binary(w.operand(x), ir.Pick(v.Op == ir.FMul, "*", "/"), w.operand(y)))
	case ir.MulAdd:
		return binary(binary(w.operand(x), "*", w.operand(y)), "+", w.operand(v.Args[2]))
	case ir.FMA:
		return apply(w.in(ir.Pick(v.Type == ir.F32, kernelPath, "math"), "FMA"), w.operand(x), w.operand(y), w.operand(v.Args[2]))
	case ir.FNeg:
		return prefix("-", w.operand(x))
	case ir.FMin, ir.FMax:
		return apply(w.in(supportPath, ir.Pick(v.Op == ir.FMin, "Min", "Max")), w.operand(x), w.operand(y))
	case ir.FAbs, ir.Sqrt, ir.Floor, ir.Ceil, ir.FTrunc, ir.RoundEven:
		function := w.in("math", mathFunctions[v.Op])
		if v.Type == ir.F64 {
			return apply(function, w.operand(x))
		}
		return apply(t, apply(function, apply("float64", w.operand(x))))
	case ir.FToS:
		return apply(t, apply(signedName(v.Type), w.operand(x)))
	case ir.FToU, ir.FConv:
		return apply(t, w.operand(x))
	case ir.Bitcast:
		return w.bits(x)
	case ir.ToHalf, ir.ToBFloat16:
		narrow := apply(w.in(kernelPath, ir.Pick(v.Op == ir.ToHalf, "HalfOf", "BFloat16Of")), w.operand(x))
		return apply(t, apply(narrow.text+".Bits"))
	}
	panic(fmt.Sprintf("cpu: no code for operation %v", v.Op))
}

// bits returns the bits of a number as an integer.
func (w *writer) bits(v *ir.Value) expression {
	if v.Type.IsFloat() {
		return apply(w.in("math", fmt.Sprint("Float", v.Type.Bits(), "bits")), w.operand(v))
	}
	return w.operand(v)
}

func (w *writer) fromBits(t ir.Type, bits expression) expression {
	if t.IsFloat() {
		return apply(w.in("math", fmt.Sprint("Float", t.Bits(), "frombits")), bits)
	}
	return bits
}

// spellEffect returns the call that is v.
func (w *writer) spellEffect(v *ir.Value) expression {
	var args []expression
	for _, arg := range v.Args {
		args = append(args, w.bits(arg))
	}
	switch v.Op {
	case ir.Call:
		if routine(v.Aux) == callMove {
			array := fmt.Sprintf("[%d]byte", v.Args[2].Aux)
			return name(w.typedAt(array, args[0]).text + " = " + w.typedAt(array, args[1]).text)
		}
		return apply("b."+methods[v.Aux], args...)
	case ir.Fence:
		return apply("b.Fence")
	case ir.Print:
		return apply("b.Print", slices.Insert(args, 0, name(strconv.Itoa(slices.Index(w.f.Sites, v.Site))))...)
	case ir.Atomic:
		kind := ir.Pick(v.Aux == ir.AtomicAdd && v.Mem.IsFloat(), "fadd", v.Kind())
		args = slices.Concat([]expression{name(strconv.Quote(kind))}, args, []expression{name("0"), name("0")})
		return apply(w.in(supportPath, fmt.Sprint("Atomic", v.Mem.Bits())), args[:4]...)
	}
	panic(fmt.Sprintf("cpu: no code for operation %v", v.Op))
}

// store returns the statement that is v.
func (w *writer) store(v *ir.Value) string {
	mem, x := v.Mem, w.operand(v.Args[1])
	if mem != mem.Loaded() {
		mem = ir.Pick(mem.Size() == 1, ir.U8, ir.U16)
		x = apply(typeNames[mem], x)
		if v.Args[1].IsConst() {
			x = name(strconv.FormatInt(v.Args[1].Aux&(1<<mem.Bits()-1), 10))
		}
	}
	return fmt.Sprintf("%s = %s", w.at(mem, w.operand(v.Args[0])), x)
}
