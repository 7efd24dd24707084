package tensorcore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// address is an operand in memory. A base in shared memory is an I32.
type address struct {
	base   *ir.Value
	offset int64
}

func (a address) plus(bytes int64) address { return address{a.base, a.offset + bytes} }

// results returns values of 32 bits for the next call of [lowering.ptx] to define.
func (l *lowering) results(t ir.Type, n int) []*ir.Value {
	values := make([]*ir.Value, n)
	for i := range values {
		values[i] = l.NewValue(ir.Value{Op: ir.Result, Type: t, Args: []*ir.Value{nil}})
	}
	return values
}

func (l *lowering) result(t ir.Type) *ir.Value { return l.results(t, 1)[0] }

// assembly collects the text and the operands of an [ir.Assembly].
type assembly struct {
	text          strings.Builder
	args, results []*ir.Value
}

// add appends an instruction. A value, a list of values or an address among the operands is written as PTX has it.
func (a *assembly) add(format string, operands ...any) {
	texts := make([]any, len(operands))
	for i, operand := range operands {
		switch operand := operand.(type) {
		case *ir.Value:
			texts[i] = a.name(operand)
		case []*ir.Value:
			names := make([]string, len(operand))
			for j, v := range operand {
				names[j] = a.name(v)
			}
			texts[i] = list(names)
		case address:
			texts[i] = fmt.Sprintf("[%s+%d]", a.name(operand.base), operand.offset)
		default:
			texts[i] = operand
		}
	}
	if !strings.HasSuffix(format, "}") { // a scope
		format += ";"
	}
	fmt.Fprintf(&a.text, "\t"+format+"\n", texts...)
}

func list(names []string) string { return "{" + strings.Join(names, ", ") + "}" }

func (a *assembly) name(v *ir.Value) string {
	known, sign := &a.args, "$"
	if v.Op == ir.Result && v.Block == nil {
		known, sign = &a.results, "#"
	}
	i := slices.Index(*known, v)
	if i < 0 {
		i, *known = len(*known), append(*known, v)
	}
	return fmt.Sprint(sign, i)
}

// assemble adds instructions that no pass takes apart.
func (l *lowering) assemble(a *assembly) {
	l.Assembly = append(l.Assembly, a.text.String())
	v := l.Emit(ir.Value{Op: ir.Assembly, Type: ir.I32, Aux: int64(len(l.Assembly) - 1), Args: a.args})
	for i, result := range a.results {
		result.Aux, result.Args[0], result.At = int64(i), v, l.At
		l.Block.Append(result)
	}
}

// ptx adds one instruction.
func (l *lowering) ptx(format string, operands ...any) {
	var a assembly
	a.add(format, operands...)
	l.assemble(&a)
}

// word returns an I32.
func (l *lowering) word(c int64) *ir.Value { return l.Const(ir.I32, c) }

// field returns (x / below) % count, for an I32 and two powers of two.
func (l *lowering) field(x *ir.Value, below, count int64) *ir.Value {
	return l.With(ir.RemU, l.With(ir.DivU, x, below), count)
}

// successor returns (x + 1) % count, for an I32 below count.
func (l *lowering) successor(x *ir.Value, count int64) *ir.Value {
	return l.Choose(l.Test(ir.Eq, x, l.word(count-1)), l.word(0), l.With(ir.Add, x, 1))
}

func (l *lowering) isZero(x *ir.Value) *ir.Value { return l.Test(ir.Eq, x, l.Const(x.Type, 0)) }

func (l *lowering) place(c ir.Coordinate) *ir.Value {
	return l.Emit(ir.Value{Op: ir.Place, Type: ir.I32, Aux: c})
}

// shuffle returns x as the lane has it whose number differs from this one's in some bits.
func (l *lowering) shuffle(x *ir.Value, bits int64) *ir.Value {
	args := []*ir.Value{l.To(ir.I32, ir.Bitcast, x), l.word(bits)}
	return l.To(x.Type, ir.Bitcast, l.Emit(ir.Value{Op: ir.Shuffle, Type: ir.I32, Aux: ir.ShuffleXor, Args: args}))
}

// barrier waits for all the threads that hold tiles.
func (l *lowering) barrier() { l.ptx("bar.sync 1, %d", l.warps.threads()) }

// when runs the code that body adds only if cond is true.
func (l *lowering) when(cond *ir.Value, body func()) {
	yes, no := l.Branch(cond)
	l.Block = yes
	body()
	l.Block.Link(no)
	l.Block = no
}
