package front

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/program"
)

// onlyShown reports whether an interface goes nowhere but to a panic or a ...any,
// and so need not exist when the kernel runs.
func onlyShown(v ssa.Value) bool {
	return !slices.ContainsFunc(*v.Referrers(), func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.Panic:
			return false
		case *ssa.ChangeInterface:
			return !onlyShown(use)
		case *ssa.Store:
			element, ok := use.Addr.(*ssa.IndexAddr)
			return !ok || !isOperands(element.X)
		}
		return true
	})
}

// textOf returns a string if it is a constant.
func textOf(v value) (string, bool) {
	base, offset := v.parts[0].Base()
	switch length := v.parts[1]; {
	case length.Is(0):
		return "", true
	case base.Op == ir.Addr && length.IsConst() && min(offset, length.Aux) >= 0 && length.Aux <= base.Sym.Size-offset:
		return string(base.Sym.Data[offset:][:length.Aux]), true
	}
	return "", false
}

func (t *translator) constantText(v value, what string) string {
	text, ok := textOf(v)
	if !ok {
		t.refuse(what+" must be a constant", "print in each branch")
	}
	return text
}

func literal(text string) string { return strings.ReplaceAll(text, "%", "%%") }

func (t *translator) panic(p *ssa.Panic) {
	format := "panic"
	var operands []*ir.Value
	switch b := t.get(p.X).boxes[0]; {
	case is(b.t, types.IsString):
		if text, ok := textOf(b.value); ok {
			format += ": " + literal(text)
		}
	case is(b.t, types.IsInteger):
		format, operands = "panic: %d", []*ir.Value{t.resize(b.parts[0], is(b.t, types.IsUnsigned), ir.I64)}
	}
	t.check(t.Const(ir.Bool, 0), format, operands...)
}

var verbs = regexp.MustCompile(`(?s)%[-+# 0-9.]*.?`)

// message is a format for the host's fmt, and the numbers that it takes.
type message struct {
	types    string
	operands []*ir.Value
}

func (t *translator) print(format string, boxes []*box) {
	var m message
	wanted := 0
	format = verbs.ReplaceAllStringFunc(format, func(verb string) string {
		switch last := verb[len(verb)-1]; {
		case last == '%' && len(verb) > 1:
			return verb
		case !strings.ContainsRune("vtbcdoOqxXUeEfFgGs", rune(last)):
			t.refuse(fmt.Sprintf("a kernel cannot print with %q", verb), "use the verbs for numbers, with constant widths and no indices")
		}
		if wanted++; wanted > len(boxes) {
			return verb
		}
		return t.operand(&m, verb, boxes[wanted-1].value, boxes[wanted-1].t)
	})
	if wanted != len(boxes) {
		t.refuse(fmt.Sprintf("the format takes %d operands, and has %d", wanted, len(boxes)), "")
	}
	t.Emit(ir.Value{Op: ir.Print, Args: m.operands, Site: t.site(program.Prints, format, m.types)})
}

// operand adds a value to m, and returns the format for it.
func (t *translator) operand(m *message, verb string, v value, typ types.Type) string {
	if is(typ, types.IsString) {
		return literal(fmt.Sprintf(verb, t.constantText(v, "a string that a kernel prints")))
	}
	if pointerIn(typ) != nil || t.shape(typ).large() {
		t.refuse("a kernel cannot print a "+t.name(typ), "print its elements")
	}
	var parts []string
	switch u := typ.Underlying().(type) {
	case *types.Struct:
		for i := range u.NumFields() {
			part := t.operand(m, verb, t.field(v, u, i), u.Field(i).Type())
			parts = append(parts, pick(verb == "%+v", u.Field(i).Name()+":", "")+part)
		}
		return "{" + strings.Join(parts, " ") + "}"
	case *types.Array:
		for element := range slices.Chunk(v.parts, int(max(1, t.shape(u.Elem()).count))) {
			parts = append(parts, t.operand(m, verb, scalar(element...), u.Elem()))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	for _, x := range v.parts {
		letter := pick(is(typ, types.IsUnsigned), "u", "i")
		switch x.Type {
		case ir.Bool:
			letter, x = "b", t.Choose(x, t.Int(1), t.Int(0))
		case ir.F32:
			letter, x = "f", t.To(ir.I32, ir.Bitcast, x)
		case ir.F64:
			letter, x = "d", t.To(ir.I64, ir.Bitcast, x)
		}
		m.types, m.operands = m.types+letter, append(m.operands, t.resize(x, letter != "i", ir.I64))
	}
	if is(typ, types.IsComplex) {
		return "(" + verb + "%+" + strings.Replace(verb[1:], "v", "g", 1) + "i)"
	}
	return verb
}
