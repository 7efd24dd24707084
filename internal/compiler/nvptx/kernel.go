package nvptx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// The most memory that a kernel's variables can take, in bytes.
const (
	maxShared  = 48 << 10
	maxPrivate = 256 << 10
)

// Fits returns an *[ir.Error] if no device has room for the variables of f.
func Fits(f *ir.Func) error {
	seen, taken := make(map[*ir.Symbol]bool), make(map[ir.Space]int64)
	for v := range f.All {
		s := v.Sym
		if s != nil && s.Size > 0 && !seen[s] {
			seen[s] = true
			taken[s.Space] = (taken[s.Space]+s.Align-1)/s.Align*s.Align + min(s.Size, 1<<30)
		}
	}
	switch {
	case taken[ir.Shared] > maxShared:
		return &ir.Error{At: f.At, What: fmt.Sprintf("the kernel has more than %d bytes of static shared memory", maxShared), Advice: "use kernel.DynamicShared, which can be larger"}
	case taken[ir.Private] > maxPrivate:
		return &ir.Error{At: f.At, What: fmt.Sprintf("a thread's variables take more than %d bytes", maxPrivate), Advice: "pass a buffer, and give each thread a part of it"}
	}
	return nil
}

// writer is the state for one kernel.
type writer struct {
	*module
	code      strings.Builder
	variables strings.Builder
	memory    map[*ir.Symbol]string

	names     []string // of the registers, by ID
	registers [len(classes)]int
	labels    map[*ir.Block]string
	lastLabel int
	line      string // the last .loc directive written
	checks    []check
	done      map[*ir.Value]bool // the loads and stores already written as part of a vector
}

// classes are the register classes. Floats use the untyped registers of their size.
var classes = [...]struct{ prefix, typ string }{{"%p", "pred"}, {"%h", "b16"}, {"%r", "b32"}, {"%d", "b64"}}

func (m *module) kernel(out *strings.Builder, k *program.Kernel, f *ir.Func) {
	w := &writer{
		module: m, memory: map[*ir.Symbol]string{},
		names: make([]string, f.NumValues()), labels: map[*ir.Block]string{}, done: map[*ir.Value]bool{},
	}
	w.sourceLine(f.At)
	w.zeroShared(f)
	for i, b := range f.Blocks {
		var next *ir.Block
		if i+1 < len(f.Blocks) {
			next = f.Blocks[i+1]
		}
		w.block(b, next)
	}
	w.faults()

	fmt.Fprintf(out, "\n.visible .entry %s(.param .align 8 .b8 args[%d])\n{\n", k.Symbol, 8*program.Words(k.Params))
	for i, class := range classes {
		if w.registers[i] > 0 {
			fmt.Fprintf(out, "\t.reg .%s %s<%d>;\n", class.typ, class.prefix, w.registers[i])
		}
	}
	out.WriteString(w.variables.String() + w.code.String() + "}\n")
}

// emit writes an instruction. An operand is a value, or anything else that prints.
func (w *writer) emit(opcode string, operands ...any) {
	texts := make([]string, len(operands))
	for i, operand := range operands {
		if v, ok := operand.(*ir.Value); ok {
			texts[i] = w.operand(v)
		} else {
			texts[i] = fmt.Sprint(operand)
		}
	}
	fmt.Fprintf(&w.code, "\t%s;\n", strings.TrimSpace(opcode+" "+strings.Join(texts, ", ")))
}

// register returns the name of a new register for a value of type t.
func (w *writer) register(t ir.Type) string {
	class := [...]int{1: 0, 2: 1, 4: 2, 8: 3}[t.Size()]
	w.registers[class]++
	return classes[class].prefix + strconv.Itoa(w.registers[class]-1)
}

func (w *writer) operand(v *ir.Value) string {
	switch {
	case !v.IsConst():
		if w.names[v.ID] == "" {
			w.names[v.ID] = w.register(v.Type)
		}
		return w.names[v.ID]
	case v.Type == ir.F32:
		return fmt.Sprintf("0f%08X", uint32(v.Aux))
	case v.Type == ir.F64:
		return fmt.Sprintf("0d%016X", uint64(v.Aux))
	case v.Type == ir.Bool:
		p := w.register(ir.Bool)
		w.emit("setp.eq.s32", p, v.Aux, 1)
		return p
	case v.Aux < -1<<31:
		return fmt.Sprintf("%#x", uint64(v.Aux))
	}
	return strconv.FormatInt(v.Aux, 10)
}

// inRegister is like operand, but first moves a constant into a register.
func (w *writer) inRegister(v *ir.Value) string {
	if !v.IsConst() || v.Type == ir.Bool {
		return w.operand(v)
	}
	r := w.register(v.Type)
	w.emit("mov"+typed(v.Type, 'b'), r, v)
	return r
}

// typed returns PTX's suffix for t. The letter, 's', 'u' or 'b', applies to I32, I64 and Ptr.
func typed(t ir.Type, letter byte) string {
	switch t {
	case ir.Bool:
		return ".pred"
	case ir.F32, ir.F64:
		letter = 'f'
	case ir.I8, ir.I16:
		letter = 's'
	case ir.U8, ir.U16:
		letter = 'u'
	}
	return "." + string(letter) + strconv.FormatInt(t.Bits(), 10)
}

func (w *writer) sourceLine(at *ir.Origin) {
	if at == nil {
		return
	}
	at = at.User()
	line := fmt.Sprintf("\t.loc %d %d 0\n", w.file(at.Short), at.Line)
	if line != w.line {
		w.line = line
		w.code.WriteString(line)
	}
}

func (w *writer) newLabel() string {
	w.lastLabel++
	return "$L" + strconv.Itoa(w.lastLabel)
}

func (w *writer) label(b *ir.Block) string {
	if w.labels[b] == "" {
		w.labels[b] = w.newLabel()
	}
	return w.labels[b]
}

func (w *writer) placeLabel(label string) { w.code.WriteString(label + ":\n") }

// block writes b. The block next comes after it in the text, so it needs no branch.
func (w *writer) block(b, next *ir.Block) {
	if len(b.Preds) > 1 || w.labels[b] != "" {
		w.placeLabel(w.label(b))
	}
	if b.Rolled {
		w.emit(`.pragma "nounroll"`)
	}
	for i, v := range b.Values {
		w.sourceLine(v.At)
		if v.Op == ir.Load || v.Op == ir.Store {
			w.access(b.Values, i)
		} else {
			w.value(v)
		}
	}
	switch {
	case len(b.Succs) == 0:
		w.emit("ret")
		return
	case b.Cond == nil:
		w.copyPhis(b, b.Succs[0])
	case b.Succs[0] == next:
		w.emit("@!"+w.operand(b.Cond)+" bra", w.label(b.Succs[1]))
		return
	default:
		w.emit("@"+w.operand(b.Cond)+" bra", w.label(b.Succs[0]))
	}
	last := b.Succs[len(b.Succs)-1]
	if last != next {
		w.emit("bra", w.label(last))
	}
}

// copyPhis writes the parallel copy that sets the phis of to, on the edge that comes from from.
func (w *writer) copyPhis(from, to *ir.Block) {
	edge, sources := slices.Index(to.Preds, from), make([]string, len(to.Phis))
	for i, phi := range to.Phis {
		arg := phi.Args[edge]
		sources[i] = w.like(arg, phi)
		if arg.Op == ir.Phi && arg.Block == to && arg != phi {
			saved := w.register(phi.Type)
			w.emit("mov"+typed(phi.Type, 'b'), saved, sources[i])
			sources[i] = saved
		}
	}
	for i, phi := range to.Phis {
		if phi.Args[edge] != phi {
			w.emit("mov"+typed(phi.Type, 'b'), phi, sources[i])
		}
	}
}

// variable returns the name in PTX of a symbol, which it declares at its first use.
func (w *writer) variable(s *ir.Symbol) string {
	switch {
	case s.Space == ir.Table:
		return w.table(s)
	case s.Size < 0:
		return w.dynamicShared()
	case w.memory[s] != "":
		return w.memory[s]
	}
	w.memory[s] = fmt.Sprintf("var%d", len(w.memory))
	fmt.Fprintf(&w.variables, "\t%s .align %d .b8 %s[%d];\n", space(s.Space), s.Align, w.memory[s], max(1, s.Size))
	return w.memory[s]
}
