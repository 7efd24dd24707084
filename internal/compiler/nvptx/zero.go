package nvptx

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// widestStore is the most bytes that a thread stores at once. Shared memory is aligned to it.
const widestStore = 16

// zeroShared clears the shared memory that must start zeroed. It is written at the
// kernel's entry, where every thread of the block can take part, since none has yet
// returned, faulted or taken a branch.
func (w *writer) zeroShared(f *ir.Func) {
	var memories []*ir.Symbol
	for v := range f.All {
		if v.Op == ir.Addr && v.Sym.Zeroed && !slices.Contains(memories, v.Sym) {
			memories = append(memories, v.Sym)
		}
	}
	if memories == nil {
		return
	}
	team := w.wholeBlock()
	for _, s := range memories {
		base := w.register(ir.I32)
		w.emit("mov.u32", base, w.variable(s))
		if s.Size < 0 {
			w.zeroDynamic(team, base)
		} else {
			w.zeroStatic(team, base, s.Size)
		}
	}
	w.emit("bar.sync", 0)
}

// team names the registers that hold a thread's number in its block, and the number of
// the block's threads.
type team struct{ rank, size string }

func (w *writer) wholeBlock() team {
	read := func(c ir.Coordinate) string {
		r := w.register(ir.I32)
		w.emit("mov.u32", r, coordinate(c))
		return r
	}
	t := team{rank: read(ir.Thread + 2), size: read(ir.BlockSize + 2)}
	for _, axis := range [...]ir.Coordinate{1, 0} {
		extent := read(ir.BlockSize + axis)
		w.emit("mad.lo.u32", t.rank, t.rank, extent, read(ir.Thread+axis))
		w.emit("mul.lo.u32", t.size, t.size, extent)
	}
	return t
}

func (w *writer) zeroStatic(t team, base string, size int64) {
	whole := size &^ (widestStore - 1)
	if whole > 0 {
		w.zeroRange(t, base, "0", fmt.Sprint(whole), widestStore)
	}
	rest := size - whole
	if rest > 0 {
		w.zeroRange(t, base, fmt.Sprint(whole), fmt.Sprint(size), rest&-rest)
	}
}

func (w *writer) zeroDynamic(t team, base string) {
	size, whole := w.register(ir.I32), w.register(ir.I32)
	w.emit("mov.u32", size, coordinate(ir.DynamicBytes))
	w.emit("and.b32", whole, size, -widestStore)
	w.zeroRange(t, base, "0", whole, widestStore)
	w.zeroRange(t, base, whole, size, 1)
}

// zeroRange has the block's threads clear the bytes from base+from up to base+to, with
// interleaved stores of width bytes. The width must divide both offsets.
func (w *writer) zeroRange(t team, base, from, to string, width int64) {
	offset, address, zero, done := w.register(ir.I32), w.register(ir.I32), w.register(ir.I32), w.register(ir.Bool)
	again, after := w.newLabel(), w.newLabel()
	w.emit("mov.b32", zero, 0)
	w.emit("mad.lo.u32", offset, t.rank, width, from)
	w.placeLabel(again)
	w.emit(`.pragma "nounroll"`) // finding the trip count would take a division
	w.emit("setp.ge.u32", done, offset, to)
	w.emit("@"+done+" bra", after)
	w.emit("add.u32", address, base, offset)
	modifier, zeros := vector(slices.Repeat([]string{zero}, int(max(1, width/4))))
	w.emit(fmt.Sprintf("st.shared%s.u%d", modifier, 8*min(width, 4)), "["+address+"]", zeros)
	w.emit("mad.lo.u32", offset, t.size, width, offset)
	w.emit("bra", again)
	w.placeLabel(after)
}
