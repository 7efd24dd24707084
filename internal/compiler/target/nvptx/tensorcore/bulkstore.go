package tensorcore

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// In a bulk store each warp writes its part of a tile to shared memory, one box at a time, and the copy engine takes
// the boxes from there. The warp goes on meanwhile, with the next box or the next product.

// outbox is the slots in shared memory that the warps' boxes go through. Each warp uses its own in turn.
type outbox struct {
	tensorMaps map[*ir.Value]int // of each bulk store
	slots      int64             // of each warp

	start address
	next  *ir.Value // a variable with the number of the warp's next slot
}

const (
	slotBytes = mmaRows * widestPanel
	mostSlots = 4

	narrowestPanel = 32 // bytes: the least that the copy engine swizzles
)

// boxOf returns the shape of the parts in which a warp stores a tile.
func (w warps) boxOf(s ir.Shape) ir.Shape {
	return ir.Shape{Elem: s.Elem, Rows: mmaRows, Cols: min(panelCols(s), s.Cols/w.across)}
}

// planBulkStores chooses the stores that the copy engine makes, if that many bytes of shared memory are room for them.
// Nothing waits for such a store to arrive, so no other access may depend on it.
func (p *plan) planBulkStores(f *ir.Func, h *host, accesses []*ir.Value, room int64) {
	o := &p.outbox
	o.tensorMaps = map[*ir.Value]int{}
	room = min(mostSlots, room/(p.warps.count()*slotBytes))
	for _, v := range accesses {
		box := p.warps.boxOf(v.Shape())
		depends := func(other *ir.Value) bool {
			return p.follows[[2]*ir.Value{v, other}] || other.Writes() && p.follows[[2]*ir.Value{other, v}]
		}
		if room == 0 || !v.Writes() || !p.aligned[v] || panelBytes(box) < narrowestPanel || !h.canMap(f, v) || slices.ContainsFunc(accesses, depends) {
			continue
		}
		o.tensorMaps[v] = h.tensorMap(f, v, box)
		o.slots = min(room, o.slots+tileBytes(v.Shape())/tileBytes(box)/p.warps.count())
	}
}

func (l *lowering) openOutbox() {
	o := &l.outbox
	o.start, o.next = l.allocate(l.warps.count()*o.slots*slotBytes), l.Variable(ir.I32)
	l.Store(ir.I32, o.next, l.word(0))
}

// takeSlot returns the warp's next slot, once the copy engine has read what was in it.
func (l *lowering) takeSlot() address {
	o := &l.outbox
	slot := l.Load(ir.I32, o.next)
	l.Store(ir.I32, o.next, l.successor(slot, o.slots))
	l.ptx("cp.async.bulk.wait_group.read %d", o.slots-1)
	l.Emit(ir.Value{Op: ir.WarpBarrier})
	slot = l.Do(ir.Add, l.With(ir.Mul, l.warp, o.slots), slot)
	return address{l.Do(ir.Add, o.start.base, l.With(ir.Mul, slot, slotBytes)), o.start.offset}
}

// closeOutbox keeps the block's shared memory until the copy engine has read it.
func (l *lowering) closeOutbox() {
	if l.outbox.slots > 0 {
		l.ptx("cp.async.bulk.wait_group.read 0")
	}
}

func (l *lowering) storeInBulk(v *ir.Value, tensorMap int) {
	s, m, f := v.Shape(), matrixOf(v), l.fragments[v.Args[ir.MatrixTile]]
	shape, first := l.warps.boxOf(s), l.warpOrigin(s)
	col, row, which := l.coordinates(m)
	col, row = l.Do(ir.Add, col, first.col), l.Do(ir.Add, row, first.row)
	refused := l.Test(ir.LtS, l.Do(ir.Or, col, row), l.word(0)) // the copy engine stores no box that starts before its matrix
	copies := l.Do(ir.And, l.isZero(l.lane), l.Not(refused))
	rows, cols := l.warps.held(s)
	perBox := shape.Cols / quad
	for j := int64(0); j < cols; j += perBox {
		for i := int64(0); i < rows; i += 2 {
			at := point{l.warps.row(i), l.warps.col(j)}
			box := buffer{shape, l.takeSlot()}
			l.writeFragment(fragment{f[i][j:][:perBox], f[i+1][j:][:perBox]}, box, l.laneOrigin(), l.Const(ir.Bool, 1))
			l.ptx("fence.proxy.async.shared::cta")
			l.Emit(ir.Value{Op: ir.WarpBarrier})
			l.ptx(tensorMapAt+"@%v cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [map, %v], %v; }",
				tensorMapOffset(tensorMap), copies, []*ir.Value{l.With(ir.Add, col, at.col), l.With(ir.Add, row, at.row), which}, box.start)
			l.ptx("cp.async.bulk.commit_group")
			l.when(refused, func() {
				l.copyOut(box, m, origin{l.With(ir.Add, first.row, at.row), l.With(ir.Add, first.col, at.col)})
			})
		}
	}
}

// copyOut has the warp itself store a box, which is at some place in a tile. Two lanes take each row.
func (l *lowering) copyOut(box buffer, m matrix, place origin) {
	m.row, m.col = l.Do(ir.Add, m.row, l.To(ir.I64, ir.Zext, place.row)), l.Do(ir.Add, m.col, l.To(ir.I64, ir.Zext, place.col))
	unit := chunk / bytesOf(box.Shape)
	o := origin{l.With(ir.DivU, l.lane, 2), l.With(ir.Mul, l.With(ir.RemU, l.lane, 2), unit)}
	w, at := l.window(m, box.Shape, o), l.addresses(box, o)
	for p := (point{}); p.col < box.Cols; p.col += 2 * unit {
		words := l.results(ir.I32, chunk/4)
		l.ptx("ld.shared.v4.b32 %v, %v", words, at(p))
		to, inside := w.at(p)
		l.write(inside, "global", to, words, chunk)
	}
}
