package parallel

import (
	"math/bits"

	"github.com/gustgpu/gust/kernel"
)

// results is where a fold puts its values or its indices. One of them is empty.
type results[T any] struct {
	Values  []T
	Indices []int
}

// slice returns n results from i on.
func (r results[T]) slice(i, n int, mayBeIndices bool) results[T] {
	if mayBeIndices && len(r.Indices) > 0 {
		return results[T]{Indices: r.Indices[i:][:n]}
	}
	return results[T]{Values: r.Values[i:][:n]}
}

// put sets a result that is known to exist.
//
//gust:nobounds
func put[T, S any, F fold[T, S]](f F, dst results[T], i int, s S) {
	index, chooses := f.index(s)
	if chooses && len(dst.Indices) > 0 {
		dst.Indices[i] = index
	} else {
		dst.Values[i] = f.value(s)
	}
}

// addItem adds an item to a state, if it exists.
func addItem[T, S any, F fold[T, S], Long flag](f F, s S, w *rows[T, S, Long], row, i int) S {
	if f.ignoresZeros() || w.has(row, i) {
		return f.add(s, *w.item(row, i), w.at(row, i))
	}
	return s
}

// reduceTiles gives each warp a number of rounds of rows, and leaves each block's state in partial.
// With no rounds, one block joins those. A block that is alone gives the result.
//
//gust:kernel
//gust:gpu
//gust:block tileThreads
func reduceTiles[T, S any, F fold[T, S]](dst results[T], partial []S, src []T, rounds int, f F) {
	thread, length := kernel.Thread().X, itemsOf[T, S]()*lanes
	var state, none S
	// Memory is fastest if the whole grid moves through it together, but then the elements are joined out of order.
	start, stride := kernel.Global().X/lanes*rounds*length, length
	if f.commutes() {
		start, stride = kernel.Global().X/lanes*length, kernel.GridSize().X*tileWarps*length
	}
	for round := range rounds {
		var w rows[T, S, no]
		w.load(src, start+round*stride)
		own := none
		//gust:unroll
		for row := range w.count() {
			for i := range w.neighbours() {
				own = addItem(f, own, &w, row, i)
			}
			if !f.commutes() {
				state, own = f.join(state, reduceLanes(f, own)), none
			}
		}
		state = f.join(state, own)
	}
	if rounds == 0 {
		const each = mostPartials / tileThreads
		var own [each]S
		for i := range each {
			if thread*each+i < len(partial) {
				own[i] = partial[thread*each+i]
			}
		}
		for i := range each {
			state = f.join(state, own[i])
		}
	}
	if rounds == 0 || f.commutes() {
		state = reduceLanes(f, state)
	}

	warps := kernel.Shared[[tileWarps]S]()
	if kernel.Lane() == lanes-1 {
		warps[thread/lanes] = state
	}
	kernel.Sync()
	if thread > 0 {
		return
	}
	state = none
	for w := range tileWarps {
		state = f.join(state, warps[w])
	}
	if kernel.GridSize().X == 1 {
		put(f, dst, 0, state)
	} else {
		partial[kernel.Block().X] = state
	}
}

// reduceLanes gives the last lane the join of all the lanes' states.
func reduceLanes[S any, J joiner[S]](j J, state S) S {
	all, _ := scanLanes[no](j, stretch[S]{state: state})
	return all
}

// scanRow appends the lanes' stretches to that of the warp, and returns the stretch before this lane's.
func scanRow[Segmented flag, S any, J joiner[S]](j J, warp *stretch[S], own stretch[S]) stretch[S] {
	through, cuts := scanLanes[Segmented](j, own)
	lower := stretch[S]{kernel.ShuffleUp(through, 1), cuts&(1<<kernel.Lane()-1) != 0}
	if kernel.Lane() == 0 {
		lower = stretch[S]{}
	}
	before := joinStretches[Segmented](j, *warp, lower)
	*warp = joinStretches[Segmented](j, *warp, stretch[S]{kernel.Shuffle(through, lanes-1), cuts != 0})
	return before
}

// endsOf returns a bit for each of a lane's neighbours in a row that is the last of its segment.
func endsOf[T, S any, Long flag](m marks, w *rows[T, S, Long], row int) uint32 {
	ends := m.from(w.at(row, 0)).Ends % (1 << w.neighbours())
	if !w.has(row, 0) {
		return 0
	}
	return ends
}

// scanTiles scans a tile in each block.
//
//gust:kernel
//gust:gpu
//gust:block tileThreads
func scanTiles[T, S any, F fold[T, S], Segmented flag](dst, src []T, m marks, t tree, y yield, f F) {
	if t.fillsAbove() {
		fillAbove[Segmented](f, t)
		return
	}
	tile := t.ownTile()
	var w rows[T, S, no]
	w.load(src, (tile*tileWarps+kernel.Thread().X/lanes)*itemsOf[T, S]()*lanes)
	var ends uint32 // a bit for each item
	if holds[Segmented]() {
		for row := range w.count() {
			ends |= endsOf(m, &w, row) << (row * w.neighbours())
		}
	}
	isEnd := func(row, i int) bool { return ends&(1<<(row*w.neighbours()+i)) != 0 }

	var none S
	var before [mostItems / 4]stretch[S] // the warp's elements before this lane's, in each row
	var warp stretch[S]
	//gust:unroll
	for row := range w.count() {
		var own stretch[S]
		for i := range w.neighbours() {
			own.state = addItem(f, own.state, &w, row, i)
			if isEnd(row, i) {
				own = stretch[S]{none, true}
			}
		}
		before[row] = scanRow[Segmented](f, &warp, own)
	}
	earlier, ok := lookBack[Segmented](f, t, tile, warp)
	if !ok {
		return
	}
	//gust:unroll
	for row := range w.count() {
		state := joinStretches[Segmented](f, stretch[S]{state: earlier}, before[row]).state
		for i := range w.neighbours() {
			shown := state
			state = addItem(f, state, &w, row, i)
			if y == inclusive {
				shown = state
			}
			*w.item(row, i) = f.value(shown)
			if isEnd(row, i) {
				state = none
			}
		}
	}
	w.store(dst[:len(src)])
}

// reduceSegments gives each warp a number of rounds of rows, and puts the state at each end in that end's slot.
// Only a warp's first end needs the earlier warps, so the block looks back once, when all else is done.
//
//gust:kernel
//gust:gpu
//gust:block tileThreads
func reduceSegments[T, S any, F fold[T, S]](dst results[T], src []T, m marks, t tree, rounds int, f F) {
	if t.fillsAbove() {
		fillAbove[yes](f, t)
		return
	}
	tile, length := t.ownTile(), itemsOf[T, S]()*lanes
	start := (tile*tileWarps + kernel.Thread().X/lanes) * rounds * length
	var none, open S // open is the state at the warp's first end, if this lane has that
	var warp stretch[S]
	_, mayBeIndices := f.index(none)
	openSlot := -1
	for round := range rounds {
		var w rows[T, S, yes]
		w.load(src, start+round*length)
		var ends [mostItems / 4]uint32
		var slots [mostItems / 4]int
		for row := range w.count() {
			ends[row], slots[row] = endsOf(m, &w, row), m.from(w.at(row, 0)).Slot
		}
		//gust:unroll
		for row := range w.count() {
			var own results[T]
			if ends[row] != 0 {
				own = dst.slice(slots[row], bits.OnesCount32(ends[row]), mayBeIndices)
			}
			head, tail := foldNeighbours(f, &w, row, ends[row], own)
			before := scanRow[yes](f, &warp, stretch[S]{tail, ends[row] != 0})
			switch {
			case ends[row] == 0:
			case before.cut:
				put(f, own, 0, f.join(before.state, head))
			default:
				open, openSlot = f.join(before.state, head), slots[row]
			}
		}
	}
	earlier, ok := lookBack[yes](f, t, tile, warp)
	if ok && openSlot >= 0 {
		put(f, dst, openSlot, f.join(earlier, open))
	}
}

// foldNeighbours returns the state at the first of some ends, and that after the last. It puts the states at the other
// ends in dst, which has a result for each end.
func foldNeighbours[T, S any, F fold[T, S]](f F, w *rows[T, S, yes], row int, ends uint32, dst results[T]) (head, tail S) {
	var none S
	later, slot := ends&(ends-1), uint32(1)
	//gust:unroll
	for i := range w.neighbours() {
		tail = addItem(f, tail, w, row, i)
		if later&(1<<i) != 0 {
			put(f, dst, int(slot), tail)
			slot++
		}
		if (ends^later)&(1<<i) != 0 {
			head = tail
		}
		if ends&(1<<i) != 0 {
			tail = none
		}
	}
	return head, tail
}
