package spirv

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/program"
)

// writer writes the module of one kernel.
type writer struct {
	*module
	library    id   // OpenCL.std
	values     []id // by their IDs in the IR
	labels     []id // likewise
	parameters map[portable.Parameter]id
	symbols    map[*ir.Symbol]id
	inputs     [len(builtIns)]id
	files      map[string]id
	line       *program.Place // of the block's last instruction
	touched    []*ir.Symbol   // the arrays that are read after each barrier
}

func emit(d *portable.Device, f *ir.Func, _ *program.Kernel) string {
	w := &writer{
		module: newModule(), values: make([]id, f.NumValues()), labels: make([]id, f.NumBlocks()),
		parameters: make(map[portable.Parameter]id), symbols: make(map[*ir.Symbol]id), files: make(map[string]id),
	}
	w.library = w.define(&w.head, opExtInstImport, 0, literal("OpenCL.std")...)
	w.head.add(opMemoryModel, addressingPhysical64, memoryModelOpenCL)
	if d.SharesPrivateMemory {
		w.touched = slices.DeleteFunc(f.Symbols(), func(s *ir.Symbol) bool { return s.Space != ir.Private })
	}
	kernel := w.signature(f)
	w.body(f)

	inputs := slices.DeleteFunc(slices.Clone(w.inputs[:]), func(input id) bool { return input == 0 })
	w.head.add(opEntryPoint, slices.Concat([]word{executionModelKernel, kernel}, literal(portable.Entry), inputs)...)
	w.head.add(opExecutionMode, kernel, modeContractionOff)
	if f.Threads[0] != 0 {
		w.head.add(opExecutionMode, kernel, modeLocalSize, word(f.Threads[0]), word(f.Threads[1]), word(f.Threads[2]))
	}
	if portable.UsesSubGroups(f) {
		w.requireSubGroups(kernel)
	}
	return string(w.bytes())
}

// signature starts the kernel's function, and returns it.
func (w *writer) signature(f *ir.Func) id {
	parameters := portable.Parameters(f)
	var types []id
	for _, p := range parameters {
		types = append(types, w.typeFor(p.Type()))
	}
	symbols := f.Symbols()
	dynamic := slices.IndexFunc(symbols, isDynamic)
	if dynamic >= 0 {
		types = append(types, w.pointerTo(ir.Vector, ir.Shared)) // a runtime aligns the memory for this type
	}
	void := w.typeFor(ir.Void)
	functionType := w.define(&w.globals, opTypeFunction, 0, append([]id{void}, types...)...)
	kernel := w.do(opFunction, void, functionControlNone, functionType)
	for i, p := range parameters {
		w.parameters[p] = w.do(opFunctionParameter, types[i])
		w.name(w.parameters[p], p.String())
	}
	if dynamic >= 0 {
		w.symbols[symbols[dynamic]] = w.do(opFunctionParameter, types[len(parameters)])
		w.name(w.symbols[symbols[dynamic]], "dynamic")
	}
	return kernel
}

func isDynamic(s *ir.Symbol) bool { return s.Size < 0 }

// body writes the blocks in their order, in which each follows its dominators as SPIR-V requires.
func (w *writer) body(f *ir.Func) {
	for _, b := range f.Blocks {
		w.labels[b.ID] = w.newID()
	}
	// A phi may take a value that comes later, so its operands are filled in at the end.
	ends := make(map[*ir.Value]int)
	for _, b := range f.Blocks {
		w.code.add(opLabel, w.labels[b.ID])
		w.line = nil
		if b == f.Blocks[0] {
			w.variables(f)
		}
		for _, phi := range b.Phis {
			w.values[phi.ID] = w.do(opPhi, w.typeOf(phi), make([]word, 2*len(b.Preds))...)
			ends[phi] = len(w.code)
		}
		for _, v := range b.Values {
			w.sourceLine(v.At)
			w.values[v.ID] = w.value(v)
		}
		w.leave(b)
	}
	w.code.add(opFunctionEnd)
	for _, b := range f.Blocks {
		for _, phi := range b.Phis {
			operands := w.code[ends[phi]-2*len(b.Preds):]
			for i, pred := range b.Preds {
				operands[2*i], operands[2*i+1] = w.operand(phi.Args[i]), w.labels[pred.ID]
			}
		}
	}
}

func (w *writer) leave(b *ir.Block) {
	switch len(b.Succs) {
	case 0:
		w.code.add(opReturn)
	case 1:
		w.code.add(opBranch, w.labels[b.Succs[0].ID])
	default:
		w.code.add(opBranchConditional, w.operand(b.Cond), w.labels[b.Succs[0].ID], w.labels[b.Succs[1].ID])
	}
}

func (w *writer) sourceLine(at *ir.Origin) {
	if at == nil || at.Place == nil || at.Place == w.line {
		return
	}
	w.line = at.Place
	if w.files[w.line.File] == 0 {
		w.files[w.line.File] = w.define(&w.strings, opString, 0, literal(w.line.File)...)
	}
	const column = 0
	w.code.add(opLine, w.files[w.line.File], word(w.line.Line), column)
}

// builtIns has the vector for each three coordinates.
var builtIns = [...]word{
	ir.Thread / 3: builtInLocalInvocationID, ir.BlockIndex / 3: builtInWorkgroupID,
	ir.BlockSize / 3: builtInWorkgroupSize, ir.GridSize / 3: builtInNumWorkgroups,
}

func (w *writer) coordinate(c ir.Coordinate) id {
	size := w.typeFor(ir.I64)
	vector, input := w.declare(opTypeVector, 0, size, 3), &w.inputs[c/3]
	if *input == 0 {
		*input = w.define(&w.globals, opVariable, w.declare(opTypePointer, 0, storageInput, vector), storageInput)
		w.decorations.add(opDecorate, *input, decorationBuiltIn, builtIns[c/3])
	}
	return w.do(opUConvert, w.typeFor(ir.I32), w.do(opCompositeExtract, size, w.do(opLoad, vector, *input), word(c%3)))
}
