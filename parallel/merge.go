package parallel

import (
	"math/bits"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/kernel"
)

type lesser[K any] interface{ less(a, b K) bool }

const contradiction = "the comparison contradicts itself"

// mergeSort doubles the length of the sorted runs with each launch. It needs no warps, and no block waits for another.
func mergeSort[K any, L lesser[K]](s *steps, w sorting, l L) {
	n := w.keys.len()
	b := s.boundsOf(w.segments, n)
	switch {
	case n < 2:
	case s.onCores:
		row := n
		if w.segments.rows { // each row is then merged by itself, in fewer passes
			row, b = w.segments.length, boundsArg{Length: n}
		}
		from, to := s.twoCopies(w, 2*((row-1)/firstRun)+1) // sorting the first runs counts as a merge
		if from.keys.span != w.keys.span {
			s.copy(from.keys, w.keys)
			s.copy(from.values, w.values)
		}
		chunk := s.costlyChunk(n)
		s.launch(divideUp(n, chunk), insertChunksCall(as[K](to.keys), as[K](from.keys), cargoOf(to.values, from.values), b, row, chunk, l))
		for run := firstRun; run < row; run *= 2 {
			from, to = to, from
			s.launch(divideUp(n, chunk), mergeChunksCall(as[K](to.keys), as[K](from.keys), cargoOf(to.values, from.values), b, row, run, chunk, l))
		}
	case sizeOf[K]() > mergeBytes/blockItems:
		s.err = failure.Invalidf("an element of keys has %d bytes, and can have at most %d", sizeOf[K](), mergeBytes/blockItems)
	default:
		mergeSortTiles[K](s, w, b, l)
	}
}

// twoCopies returns the keys and values and a spare copy, for merging some runs and one more. The merges go
// back and forth, and end in w if they start from the first.
func (s *steps) twoCopies(w sorting, moreRuns int) (first, second sorting) {
	merges := bits.Len(uint(moreRuns))
	switch {
	case merges == 0:
		return w, w
	case merges%2 == 0:
		return w, s.spare(w)
	}
	return s.spare(w), w
}

// A pair is two sorted runs that follow each other: from start up to middle, and from there up to end. Only
// the segment that has the middle is merged, and that goes from low up to high.
type pair struct{ start, middle, end, low, high int }

// pairFrom returns a pair of runs of some length among n elements, without its segment.
func pairFrom(start, run, n int) pair {
	return pair{start: start, middle: min(start+run, n), end: min(start+2*run, n)}
}

func (p pair) within(g segment) pair {
	p.low, p.high = min(max(g.start, p.start), p.middle), min(max(g.end, p.middle), p.end)
	return p
}

// split returns how far the merge of a pair has come in the first run, when it has made the elements before an index.
func split[K any, L lesser[K]](l L, keys []K, p pair, at int) int {
	low, high := max(p.start, at-(p.end-p.middle)), min(at, p.middle)
	for low < high {
		i := (low + high) >> 1
		j := p.middle + (at - 1 - i)
		if i >= p.low && j < p.high && l.less(keys[j], keys[i]) {
			high = i
		} else {
			low = i + 1
		}
	}
	return low
}

// firstRun is the length of the runs that a CPU sorts by insertion. A merge of shorter ones would spend most of its time on starting.
const firstRun = 16

// insertChunks sorts the runs of each row that start in the block's chunk, each segment by itself.
//
//gust:kernel
//gust:block 1
func insertChunks[K any, L lesser[K]](dst, src []K, c cargo, b bounds, row, chunk int, l L) {
	at, end := chunkAt(chunk, len(src))
	rowEnd := at - at%row + row
	var g segment
	for at = min(at+(firstRun-at%row%firstRun)%firstRun, rowEnd); at < end; {
		if at == rowEnd {
			rowEnd += row
		}
		for runEnd := min(at+firstRun, rowEnd); at < runEnd; at = min(runEnd, g.end) {
			if at >= g.end {
				g = b.around(at)
			}
			stop := min(runEnd, g.end)
			order := insertionSort(l, dst[at:stop], src[at:stop])
			for i := at; c.Width > 0 && i < stop; i, order = i+1, order>>4 {
				c.move(i, at+int(order%firstRun))
			}
		}
	}
}

// insertionSort sorts at most firstRun keys from src into dst. It returns 4 bits for each, which say where it came from.
func insertionSort[K any, L lesser[K]](l L, dst, src []K) (order uint64) {
	for i, key := range src {
		to := i
		for ; to > 0 && l.less(key, dst[to-1]); to-- {
			dst[to] = dst[to-1]
		}
		dst[to] = key
		shift := uint(4*to) % 64
		order = (order>>shift<<4|uint64(i))<<shift | order&(1<<shift-1)
	}
	return order
}

// mergeChunks merges each pair of runs in each row, as far as the result is in the block's chunk. The next chunk starts at the
// split where this one ends, so no comparison can make them lose an element.
//
//gust:kernel
//gust:block 1
func mergeChunks[K any, L lesser[K]](dst, src []K, c cargo, b bounds, row, run, chunk int, l L) {
	at := kernel.Block().X * chunk
	end := min(at+chunk, len(src))
	var g segment
	rowEnd := at - at%row + row
	for p := pairFrom(at-at%row%(2*run), run, rowEnd); at < end; p = pairFrom(p.end, run, rowEnd) {
		if p.end == rowEnd {
			rowEnd += row
		}
		if p.middle >= g.end && p.middle < p.end {
			g = b.around(p.middle)
		}
		p = p.within(g)
		to := min(p.end, end)
		i, iEnd := split(l, src, p, at), split(l, src, p, to)
		j, jEnd := p.middle+(at-i), p.middle+(to-iEnd)
		if iEnd < i || jEnd < j {
			panic(contradiction)
		}
		take := func(from int) {
			dst[at] = src[from]
			c.move(at, from)
			at++
		}
		for ; i < min(iEnd, p.low); i++ {
			take(i)
		}
		for merged := min(jEnd, p.high); i < iEnd && j < merged; {
			second := oneIf(l.less(src[j], src[i]))
			take(i + (j-i)&-second) // without a branch, which would be wrongly predicted half the time
			i, j = i+1-second, j+second
		}
		for ; i < iEnd; i++ {
			take(i)
		}
		for ; j < jEnd; j++ {
			take(j)
		}
	}
}
