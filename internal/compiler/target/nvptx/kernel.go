package nvptx

import (
	"cmp"
	"fmt"
	"math/bits"
	"reflect"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// writer is the state for one kernel.
type writer struct {
	*module
	f         *ir.Func
	code      []byte
	variables strings.Builder
	memory    map[*ir.Symbol]string

	names        []string        // of the registers and the constants, by ID
	formulaNames [][]string      // likewise, for each formula
	spelled      strings.Builder // the memory of the latest names
	registers    [len(classes)]int
	labels       map[*ir.Block]string
	lastLabel    int
	line         *program.Place // of the last .loc directive written
	lines        map[*program.Place]string
	incoming     map[*ir.Value]string // the register in which a phi gets its argument
	vectors      map[*ir.Value][]string
	flushes      map[*ir.Value]bool
	results      map[*ir.Value][]string // of each assembly
	flag         *ir.Value              // the carry or the borrow that the condition code holds
	checks       []check
}

// About how much text a kernel takes: for what surrounds its instructions, for each value, and for each check besides.
const bytesAround, bytesPerValue, bytesPerCheck = 2000, 40, 150

func expectedBytes(f *ir.Func) int {
	n := bytesAround + bytesPerValue*f.Size(f.Blocks...)
	for v := range f.All {
		if v.Op == ir.Check {
			n += bytesPerCheck
		}
	}
	return n
}

// classes are the register classes. Floats use the untyped registers of their size.
var classes = [...]struct{ prefix, typ string }{{"%p", "pred"}, {"%h", "b16"}, {"%r", "b32"}, {"%d", "b64"}}

var nameLists ir.Scratch[string]

// kernel returns the start of the entry, and its instructions.
func (m *module) kernel(k *program.Kernel, f *ir.Func) (start string, code []byte) {
	w := &writer{
		module: m, f: f, memory: map[*ir.Symbol]string{},
		names: nameLists.Take(f.NumValues()), labels: map[*ir.Block]string{}, lines: map[*program.Place]string{},
		incoming: map[*ir.Value]string{}, vectors: map[*ir.Value][]string{},
		flushes: flushable(f), results: map[*ir.Value][]string{},
	}
	defer nameLists.Return(w.names)
	w.code = make([]byte, 0, expectedBytes(f))
	w.prepareFormulas()
	w.sourceLine(f.At)
	if m.capability >= 90 {
		w.emit(waitForEarlier)
	}
	w.blocks(f)
	w.faults()

	out := new(strings.Builder)
	fmt.Fprintf(out, "\n.visible .entry %s(.param .align 8 .b8 args[%d]%s)\n", k.Symbol, 8*program.Words(k.Params), m.declareTiles(f))
	if f.Launch != nil {
		out.WriteString(".minnctapersm 1\n") // so that the assembler uses all the registers that a block can have
	}
	if f.Threads != [3]int{} {
		fmt.Fprintf(out, ".reqntid %d, %d, %d\n", f.Threads[0], f.Threads[1], f.Threads[2])
	}
	out.WriteString("{\n")
	for i, class := range classes {
		if w.registers[i] > 0 {
			fmt.Fprintf(out, "\t.reg .%s %s<%d>;\n", class.typ, class.prefix, w.registers[i])
		}
	}
	return out.String() + w.variables.String(), w.code
}

// emit writes an instruction. An operand is a value, a string or a signed integer.
func (w *writer) emit(opcode string, operands ...any) {
	// Naming an operand may write an instruction of its own.
	texts := make([]string, 0, 8)
	for _, operand := range operands {
		switch operand := operand.(type) {
		case *ir.Value:
			texts = append(texts, w.operand(operand))
		case string:
			texts = append(texts, operand)
		default:
			texts = append(texts, w.numbered("", reflect.ValueOf(operand).Int()))
		}
	}
	w.write(opcode, "", texts)
}

// compute writes an instruction whose operands are v and its arguments. Most are such, and it is quicker than emit.
func (w *writer) compute(opcode, suffix string, v *ir.Value) {
	texts := append(make([]string, 0, 4), w.operand(v))
	for _, arg := range v.Args {
		texts = append(texts, w.operand(arg))
	}
	w.write(opcode, suffix, texts)
}

func (w *writer) write(opcode, suffix string, operands []string) {
	code := append(append(append(w.code, '\t'), opcode...), suffix...)
	for i, text := range operands {
		if i > 0 {
			code = append(code, ',')
		}
		code = append(append(code, ' '), text...)
	}
	code = append(code, ';', '\n')
	w.code = code
}

// numbered returns a prefix and a number. Many such names share one allocation.
func (w *writer) numbered(prefix string, n int64) string {
	var digits [24]byte
	if w.spelled.Cap()-w.spelled.Len() < len(prefix)+len(digits) {
		w.spelled.Reset()
		w.spelled.Grow(1024)
	}
	start := w.spelled.Len()
	w.spelled.WriteString(prefix)
	w.spelled.Write(strconv.AppendInt(digits[:0], n, 10))
	return w.spelled.String()[start:]
}

// register returns the name of a new register for a value of type t.
func (w *writer) register(t ir.Type) string {
	class := [...]int{1: 0, 2: 1, 4: 2, 8: 3}[t.Size()]
	w.registers[class]++
	return w.numbered(classes[class].prefix, int64(w.registers[class]-1))
}

func (w *writer) operand(v *ir.Value) string {
	switch {
	case w.names[v.ID] != "":
	case !v.IsConst():
		w.names[v.ID] = w.register(v.Type)
	case v.Type == ir.Bool:
		p := w.register(ir.Bool)
		w.emit("setp.eq.s32", p, v.Aux, 1)
		return p
	case v.Type == ir.F32:
		w.names[v.ID] = fmt.Sprintf("0f%08X", uint32(v.Aux))
	case v.Type == ir.F64:
		w.names[v.ID] = fmt.Sprintf("0d%016X", uint64(v.Aux))
	case v.Aux < -1<<31:
		w.names[v.ID] = fmt.Sprintf("%#x", uint64(v.Aux))
	default:
		w.names[v.ID] = w.numbered("", v.Aux)
	}
	return w.names[v.ID]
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
	return suffixes[strings.IndexByte("subf", letter)][bits.TrailingZeros64(uint64(t.Size()))]
}

var suffixes = [...][5]string{{".s8", ".s16", ".s32", ".s64"}, {".u8", ".u16", ".u32", ".u64"}, {".b8", ".b16", ".b32", ".b64"}, {2: ".f32", 3: ".f64"}}

func (w *writer) sourceLine(at *ir.Origin) {
	if at == nil || at.Place == nil || at.Place == w.line {
		return
	}
	w.line = at.Place
	if w.lines[at.Place] == "" {
		w.lines[at.Place] = fmt.Sprintf("\t.loc %d %d 0\n", w.file(at.Place.File), at.Place.Line)
	}
	w.code = append(w.code, w.lines[at.Place]...)
}

func (w *writer) newLabel() string {
	w.lastLabel++
	return w.numbered("$L", int64(w.lastLabel))
}

func (w *writer) label(b *ir.Block) string {
	if w.labels[b] == "" {
		w.labels[b] = w.newLabel()
	}
	return w.labels[b]
}

func (w *writer) placeLabel(label string) {
	w.code = append(append(w.code, label...), ":\n"...)
	w.flag = nil
}

// variable returns the name in PTX of a symbol, which it declares at its first use.
func (w *writer) variable(s *ir.Symbol) string {
	switch {
	case s.Space == ir.Table:
		return w.tables[s]
	case s.Size < 0:
		return w.dynamicShared()
	case w.memory[s] != "":
		return w.memory[s]
	}
	w.memory[s] = program.VariableSymbol(cmp.Or(s.Name, "unnamed"), len(w.memory))
	fmt.Fprintf(&w.variables, "\t%s .align %d .b8 %s[%d];\n", space(s.Space), s.Align, w.memory[s], max(1, s.Size))
	return w.memory[s]
}
