package front

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/startup"
	"github.com/gustgpu/gust/internal/core/program"
)

// maxFaultWords is the room for operands in the report of a fault.
const maxFaultWords = 2

// panic stops the thread. The fault shows the value as %v prints it, or else describes the
// value. Refusing such values would shut out functions that seldom or never panic.
func (t *translator) panic(p *ssa.Panic) {
	b := boxIn(t.get(p.X), p.X.Type())
	if !t.stopWith("panic: %v", []*box{b}) && !t.stopAsWritten(t.frame, p) {
		t.check(t.truth(false), t.panicReason(b))
	}
}

// stopWith stops the thread with a message, and reports whether a fault can show those operands.
func (t *translator) stopWith(format string, operands []*box) bool {
	var m message
	for _, b := range operands {
		if t.describe(&m, b, withMethods) != nil {
			return false
		}
	}
	site := program.Site{Text: format, Operands: m.operands}
	if len(m.words) > maxFaultWords || site.Printable() != nil {
		return false
	}
	t.stopUnless(t.truth(false), site, m.words...)
	return true
}

// doom is a panic that a thread is sure to reach. The code on the way there mostly builds the
// message, so what a device cannot run of it becomes the fault itself.
type doom struct {
	frame *frame
	panic *ssa.Panic
}

// doomOf returns the panic in which every path from b ends, or nil.
func (t *translator) doomOf(b *ssa.BasicBlock) *doom {
	const farthest = 4
	p := panicAfter(b, farthest)
	if p == nil {
		return nil
	}
	return &doom{t.frame, p}
}

// panicAfter returns the one panic that ends every path from b within some jumps, or nil.
func panicAfter(b *ssa.BasicBlock, jumps int) *ssa.Panic {
	if p, ok := b.Instrs[len(b.Instrs)-1].(*ssa.Panic); ok {
		return p
	}
	if jumps == 0 || len(b.Succs) == 0 {
		return nil
	}
	p := panicAfter(b.Succs[0], jumps-1)
	if p == nil || len(b.Succs) == 2 && panicAfter(b.Succs[1], jumps-1) != p {
		return nil
	}
	return p
}

// stopEarly stops a thread with the fault that it is doomed to.
func (t *translator) stopEarly(d *doom) {
	if d.panic.Pos().IsValid() {
		t.At = t.source.origin(d.panic.Pos(), d.frame.fn, d.frame.call)
	}
	if !t.stopAsWritten(d.frame, d.panic) {
		t.check(t.truth(false), "panic")
	}
}

// stopAsWritten stops the thread with the message that the operand of a panic spells out, and
// reports whether it spells one out. If the fault cannot show its values, it shows their verbs.
func (t *translator) stopAsWritten(f *frame, p *ssa.Panic) bool {
	format, operands := t.spell(f, p.X)
	if format == "%v" {
		return false
	}
	if slices.Contains(operands, nil) || !t.stopWith("panic: "+format, operands) {
		t.check(t.truth(false), "panic: "+strings.ReplaceAll(format, "%%", "%"))
	}
	return true
}

// spell returns a format and operands that print the string or the error v. An operand is nil if
// it has not been computed.
func (t *translator) spell(f *frame, v ssa.Value) (format string, operands []*box) {
	switch v := v.(type) {
	case *ssa.Const:
		if gotype.Is(v.Type(), types.IsString) {
			return strings.ReplaceAll(constant.StringVal(v.Value), "%", "%%"), nil
		}
		return "%v", []*box{{value: t.constant(v.Type(), v.Value), t: v.Type()}}
	case *ssa.MakeInterface:
		return t.spell(f, v.X)
	case *ssa.ChangeInterface:
		return t.spell(f, v.X)
	case *ssa.BinOp:
		if v.Op == token.ADD && gotype.Is(v.Type(), types.IsString) {
			left, first := t.spell(f, v.X)
			right, second := t.spell(f, v.Y)
			return left + right, slices.Concat(first, second)
		}
	case *ssa.Call:
		path, name := calledBy(v)
		switch path + "." + name {
		case "errors.New", "strconv.Itoa":
			return t.spell(f, v.Call.Args[0])
		case "fmt.Sprintf", "fmt.Errorf":
			if text, ok := v.Call.Args[0].(*ssa.Const); ok {
				return constant.StringVal(text.Value), operandsIn(f, v.Call.Args[1])
			}
		}
	}
	computed, ok := f.values[v]
	if !ok {
		return "%v", []*box{nil}
	}
	return "%v", []*box{boxIn(computed, v.Type())}
}

// operandsIn returns the values in a ...any, or one nil if they are not known.
func operandsIn(f *frame, list ssa.Value) []*box {
	_, isNil := list.(*ssa.Const)
	boxes := f.values[list].boxes
	if boxes == nil && !isNil {
		return []*box{nil}
	}
	return boxes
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

// errorText returns the message of a variable that is what errors.New returned.
func (s *Source) errorText(g *ssa.Global) (string, bool) {
	o := s.startup().Variable(g)
	held := o.Load(gotype.Elem(g.Type()), 0).(*startup.Interface)
	if held == nil || held.Type.String() != "*errors.errorString" || o.Doubt() != nil && !o.Doubt().Exported {
		return "", false
	}
	p := held.Value.(startup.Pointer)
	return p.Object.Load(types.Typ[types.String], p.Offset).(string), true
}
