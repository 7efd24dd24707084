package tensorcore

import (
	"iter"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

const (
	warpSize  = 32
	groupSize = 4 // the warps of a warp group

	// The sums of one mma instruction. Four neighbouring lanes, a quad, hold two of their rows.
	mmaRows, mmaCols = 16, 8
	quad             = 4

	mostHeld = 128 // elements of one tile in a thread
)

// warps says how the warps of a block share every tile that is in registers. Bands of 16 rows go to
// the warps of a column in turn, and each column of warps has its own range of the tile's columns. A
// dimension of size 1 is repeated in all threads. So the layout of a tile follows from its shape,
// no operation has to change a layout, and a broadcast costs nothing.
type warps struct{ down, across int64 }

func (w warps) count() int64   { return w.down * w.across }
func (w warps) threads() int64 { return w.count() * warpSize }

// hold reports whether the warps can share a tile evenly.
func (w warps) hold(s ir.Shape) bool {
	rows, cols := w.held(s)
	return (s.Rows == 1 || s.Rows >= mmaRows*w.down) && (s.Cols == 1 || s.Cols >= mmaCols*w.across) && rows*cols <= mostHeld
}

// held returns how many of a tile's rows and columns a thread has elements of.
func (w warps) held(s ir.Shape) (rows, cols int64) {
	return max(1, 2*s.Rows/(mmaRows*w.down)), max(1, 2*s.Cols/(mmaCols*w.across))
}

// row and col return the distance of a thread's i-th row or column from its first.
func (w warps) row(i int64) int64 { return i/2*mmaRows*w.down + i%2*mmaRows/2 }
func (w warps) col(i int64) int64 { return i/2*mmaCols + i%2 }

// fragment is a thread's elements of a tile, by row and column.
type fragment [][]*ir.Value

// broadcast is like indexing, but repeats a dimension of size 1.
func (f fragment) broadcast(i, j int64) *ir.Value {
	row := f[min(i, int64(len(f)-1))]
	return row[min(j, int64(len(row)-1))]
}

// fragmentOf makes a fragment, element by element.
func (w warps) fragmentOf(s ir.Shape, element func(i, j int64) *ir.Value) fragment {
	rows, cols := w.held(s)
	f := make(fragment, rows)
	for i := range rows {
		for j := range cols {
			f[i] = append(f[i], element(i, j))
		}
	}
	return f
}

// point is a place in a tile, or the distance between two.
type point struct{ row, col int64 }

// origin is a place in a tile that depends on the thread, as two I32s. The points that are added to
// it have no bit in common with it.
type origin struct{ row, col *ir.Value }

// warpOrigin returns the first element that the warp holds of a tile.
func (l *lowering) warpOrigin(s ir.Shape) origin {
	return origin{l.With(ir.Mul, l.warpRow, mmaRows), l.With(ir.Mul, l.warpCol, s.Cols/l.warps.across)}
}

// laneOrigin returns the distance of the thread's first element from the warp's.
func (l *lowering) laneOrigin() origin {
	return origin{l.With(ir.DivU, l.lane, quad), l.With(ir.Mul, l.With(ir.RemU, l.lane, quad), 2)}
}

// origin returns the first element that the thread holds of a tile.
func (l *lowering) origin(s ir.Shape) origin {
	warp, lane := l.warpOrigin(s), l.laneOrigin()
	o := origin{l.Do(ir.Add, warp.row, lane.row), l.Do(ir.Add, warp.col, lane.col)}
	if s.Rows == 1 {
		o.row = l.word(0)
	}
	if s.Cols == 1 {
		o.col = l.word(0)
	}
	return o
}

// owns returns whether the thread is the one that writes its elements of a tile, among those that repeat them.
func (l *lowering) owns(s ir.Shape) *ir.Value {
	others := l.word(0)
	if s.Rows == 1 {
		others = l.Do(ir.Or, l.warpRow, l.With(ir.DivU, l.lane, quad))
	}
	if s.Cols == 1 {
		others = l.Do(ir.Or, others, l.Do(ir.Or, l.warpCol, l.With(ir.RemU, l.lane, quad)))
	}
	return l.isZero(others)
}

// runs yields the elements of a fragment, n neighbours at a time, with the first one's distance from the thread's origin.
func (w warps) runs(f fragment, n int) iter.Seq2[point, []*ir.Value] {
	return func(yield func(point, []*ir.Value) bool) {
		for j := 0; j < len(f[0]); j += n {
			for i, row := range f {
				if !yield(point{w.row(int64(i)), w.col(int64(j))}, row[j:min(j+n, len(row))]) {
					return
				}
			}
		}
	}
}

func bytesOf(s ir.Shape) int64 { return s.Elem.Mem().Size() }

// pack puts neighbouring elements into as few words as hold them.
func (l *lowering) pack(s ir.Shape, elements []*ir.Value) []*ir.Value {
	size := bytesOf(s)
	if size == 4 {
		return elements
	}
	// One instruction rounds two floats and packs them.
	if len(elements) == 2 && elements[0].Op == elements[1].Op && pairTypes[elements[0].Op] != "" && size == 2 {
		pair := l.result(ir.I32)
		l.ptx("cvt.rn.%s.f32 %v, %v, %v", pairTypes[elements[0].Op], pair, elements[1].Args[0], elements[0].Args[0])
		return []*ir.Value{pair}
	}
	word := elements[0]
	for i, element := range elements[1:] {
		word = l.Insert(word, element, s.Elem.Mem(), int64(i+1)*size)
	}
	return []*ir.Value{word}
}

var pairTypes = map[ir.Op]string{ir.ToBFloat16: "bf16x2", ir.ToHalf: "f16x2"}

// memoryTypes has PTX's type for loading an element.
var memoryTypes = map[ir.Type]string{ir.F32: "f32", ir.I32: "b32", ir.U16: "u16", ir.U8: "u8", ir.I8: "s8"}

// write stores that many bytes of some words in a state space, if cond is true.
func (l *lowering) write(cond *ir.Value, space string, to address, words []*ir.Value, bytes int64) {
	if len(words) > 1 {
		l.ptx("@%v st.%s.v%d.b32 %v, %v", cond, space, len(words), to, words)
		return
	}
	l.ptx("@%v st.%s.b%d %v, %v", cond, space, 8*bytes, to, words[0])
}
