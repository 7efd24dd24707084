package front

import (
	"go/ast"
	"go/constant"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// onlyShown reports whether an interface value is used only by a panic or as a ...any
// operand, and so need not exist when the kernel runs.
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
	length := v.parts[1]
	switch {
	case length.Is(0):
		return "", true
	case base.Op == ir.Addr && length.IsConst() && min(offset, length.Aux) >= 0 && length.Aux <= base.Sym.Size-offset:
		return string(base.Sym.Data[offset:][:length.Aux]), true
	}
	return "", false
}

// printf translates a call of kernel.Printf.
func (t *translator) printf(format value, boxes []*box) {
	text, ok := textOf(format)
	if !ok {
		t.refuse("the format must be a constant", "print in each branch")
	}
	t.print(text, boxes, withMethods, "print its elements, or print in each branch")
}

// printBuiltin translates Go's print or println, which calls no methods.
func (t *translator) printBuiltin(line bool, boxes []*box) {
	verbs := slices.Repeat([]string{"%v"}, len(boxes))
	format := pick(line, strings.Join(verbs, " ")+"\n", strings.Join(verbs, ""))
	t.print(format, boxes, withoutMethods, "print numbers, bools and constant strings")
}

func (t *translator) print(format string, boxes []*box, a access, advice string) {
	var m message
	for _, b := range boxes {
		if err := t.describe(&m, b, a); err != nil {
			t.refuse(err.Error(), advice)
		}
	}
	site := program.Site{Kind: program.Prints, Text: format, Operands: m.operands}
	if err := site.Printable(); err != nil {
		t.refuse("a kernel cannot print this as package fmt does: "+err.Error(), "change the verb, or convert the operand to a plain type")
	}
	t.Emit(ir.Value{Op: ir.Print, Args: m.words, Site: t.site(site)})
}

// maxFaultWords is the room for operands in the report of a fault.
const maxFaultWords = 2

// panic stops the thread. The fault shows the value as %v prints it, or else describes the
// value. Refusing such values would shut out functions that seldom or never panic.
func (t *translator) panic(p *ssa.Panic) {
	b := t.get(p.X).boxes[0]
	var m message
	err := t.describe(&m, b, withMethods)
	never, site := t.Const(ir.Bool, 0), program.Site{Text: "panic: %v", Operands: m.operands}
	if err != nil || len(m.words) > maxFaultWords || site.Printable() != nil {
		t.check(never, t.panicReason(b))
		return
	}
	t.stopUnless(never, site, m.words...)
}

// panicReason returns the message for a panic whose value a thread cannot report.
func (t *translator) panicReason(b *box) string {
	if b.variable == nil {
		return "panic with a value of type " + t.name(b.t)
	}
	if text, ok := t.source.errorText(b.variable); ok {
		return "panic: " + text
	}
	return "panic with the value of " + b.variable.RelString(t.source.root.Types)
}

// errorText returns the message of a variable that is errors.New of a constant.
func (s *Source) errorText(g *ssa.Global) (string, bool) {
	home := s.packages[g.Pkg.Pkg]
	call, ok := initializer(home, g.Pos()).(*ast.CallExpr)
	if !ok || s.changeOf(g).IsValid() {
		return "", false
	}
	callee := typeutil.StaticCallee(home.TypesInfo, call)
	if callee == nil || callee.FullName() != "errors.New" {
		return "", false
	}
	text := home.TypesInfo.Types[call.Args[0]].Value
	if text == nil {
		return "", false
	}
	return constant.StringVal(text), true
}
