package tensorcore

import "github.com/gustgpu/gust/internal/compiler/ir"

const (
	chunk       = 16  // bytes: what cp.async moves, a row of ldmatrix, and the unit of the swizzle
	widestPanel = 128 // bytes, which cover all the banks once
	// The hardware takes the swizzle from the bits of an address, and the pattern repeats after this many bytes.
	bufferAlign = 1024
)

// buffer is a tile in shared memory, in the one layout that the copy engine, wgmma and ldmatrix all take.
// It is cut into panels of columns. Within a panel the chunks of each row are permuted by the row's
// number, so that any 8 rows of one chunk lie in different banks.
type buffer struct {
	ir.Shape
	start address
}

// panelBytes returns the bytes in a row of one panel.
func panelBytes(s ir.Shape) int64 { return min(widestPanel, s.Cols*bytesOf(s)) }

func panelCols(s ir.Shape) int64 { return panelBytes(s) / bytesOf(s) }

func tileBytes(s ir.Shape) int64 { return s.Rows * s.Cols * bytesOf(s) }

// bufferBytes returns the room that a tile takes in shared memory.
func bufferBytes(s ir.Shape) int64 { return max(bufferAlign, tileBytes(s)) }

// offset returns where an element is in a buffer. The offset of the xor of two places is the xor of their offsets.
func (l *lowering) offset(s ir.Shape, o origin) *ir.Value {
	width := panelBytes(s)
	panel := l.With(ir.Mul, l.With(ir.DivU, o.col, panelCols(s)), s.Rows*width)
	swizzle := l.With(ir.Mul, l.field(o.row, widestPanel/width, max(1, width/chunk)), chunk)
	within := l.Do(ir.Xor, l.With(ir.Mul, l.With(ir.RemU, o.col, panelCols(s)), bytesOf(s)), swizzle)
	return l.Do(ir.Or, panel, l.Do(ir.Or, l.With(ir.Mul, o.row, width), within))
}

func (l *lowering) constantOffset(s ir.Shape, p point) int64 {
	return l.offset(s, origin{l.word(p.row), l.word(p.col)}).Aux
}

// addresses returns a function that gives the address of the element at a distance from o. Only the
// swizzled bits cost a register: the others go into the instruction.
func (l *lowering) addresses(b buffer, o origin) func(point) address {
	const swizzled = widestPanel - chunk
	own := l.offset(b.Shape, o)
	return func(p point) address {
		offset := l.constantOffset(b.Shape, p)
		return address{l.Do(ir.Add, b.start.base, l.With(ir.Xor, own, offset&swizzled)), b.start.offset + offset&^swizzled}
	}
}

// allocate returns room in shared memory that nothing else uses.
func (l *lowering) allocate(bytes int64) address {
	start := address{l.shared, l.Launch.SharedBytes}
	l.Launch.SharedBytes += bytes
	return start
}

// allocateStages makes room for loads that have equally many stages. Within a stage their buffers follow each other.
func (l *lowering) allocateStages(loads ...*staging) {
	step := stageBytes(loads)
	start := l.allocate(loads[0].stages * step)
	for _, s := range loads {
		s.first, s.step = buffer{s.load.Shape(), start}, step
		start = start.plus(bufferBytes(s.load.Shape()))
	}
}

// spill writes a tile from registers to a buffer. The caller puts barriers around that.
func (l *lowering) spill(f fragment, to buffer) {
	l.writeFragment(f, to, l.origin(to.Shape), l.owns(to.Shape))
}

// writeFragment writes a thread's elements to a buffer, from o on, if the thread owns them.
func (l *lowering) writeFragment(f fragment, to buffer, o origin, owns *ir.Value) {
	at := l.addresses(to, o)
	for p, run := range l.warps.runs(f, 2) {
		l.write(owns, "shared", at(p), l.pack(to.Shape, run), int64(len(run))*bytesOf(to.Shape))
	}
}

func (l *lowering) readShared(mem ir.Type, from address) *ir.Value {
	element := l.result(mem.Loaded())
	l.ptx("ld.shared.%s %v, %v", memoryTypes[mem], element, from)
	return element
}

// transpose moves a tile through shared memory. A product needs no such move for its factors.
func (l *lowering) transpose(v *ir.Value) fragment {
	through := buffer{v.Args[0].Shape(), l.scratch}
	l.barrier()
	l.spill(l.fragments[v.Args[0]], through)
	l.barrier()
	o := l.origin(v.Shape())
	at := l.addresses(through, origin{o.col, o.row})
	return l.warps.fragmentOf(v.Shape(), func(i, j int64) *ir.Value {
		return l.readShared(through.Elem.Mem(), at(point{l.warps.col(j), l.warps.row(i)}))
	})
}
