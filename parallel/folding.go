package parallel

import (
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// A folding is the work of a reduction or a scan. It has either values or indices for its results.
type folding struct {
	values, indices array
	src             array
	marks           launch.Span[mark] // if there are segments
	keys            *selection        // if the segments are their runs
	yield           yield
}

// A yield says which states a scan puts in its results.
type yield uint8

const (
	inclusive yield = iota // the state through each element
	exclusive              // the state before each element
)

func resultsOf[T any](w folding) resultsArg[T] {
	return resultsArg[T]{Values: as[T](w.values), Indices: as[int](w.indices)}
}

// mostPartials is how many states the last block of a reduction joins.
const mostPartials = 1024

// shareRounds shares n elements among at most some blocks, in rounds of a tile.
func shareRounds[T, S any](n, most int) (blocks, rounds int) {
	tiles := max(1, divideUp(n, tileThreads*itemsOf[T, S]()))
	rounds = divideUp(tiles, most)
	return divideUp(tiles, rounds), rounds
}

// reduce puts the state of all the elements in the one result.
func reduce[T, S any, F fold[T, S]](s *steps, w folding, f F) {
	dst, src, n := resultsOf[T](w), as[T](w.src), w.src.len()
	if s.onCores {
		reduceOnCores[T, S](s, w, f)
		return
	}
	blocks, rounds := shareRounds[T, S](n, min(mostPartials, reducingBlocks*s.processors))
	if blocks == 1 {
		s.launch(1, reduceTilesCall[T, S](dst, nil, src, rounds, f))
		return
	}
	partial := as[S](scratch[S](s, blocks))
	if s.err != nil {
		return
	}
	s.launch(blocks, reduceTilesCall(dst, partial, src, rounds, f))
	s.launch(1, reduceTilesCall(dst, partial, src, 0, f))
}

// scan puts the state through each element in the results, or that before it.
func scan[T, S any, Segmented flag, F scanFold[T, S]](s *steps, w folding, f F) {
	if s.onCores {
		scanOnCores[T, S](s, w, f)
		return
	}
	overTiles[S](s, divideUp(w.src.len(), tileThreads*itemsOf[T, S]()), func(t treeArg) launch.Call {
		return scanTilesCall[T, S, F, Segmented](as[T](w.values), as[T](w.src), w.marks, t, w.yield, f)
	})
}

// reduceMarked puts the state at each end of the marks in its slot of the results.
func reduceMarked[T, S any, F fold[T, S]](s *steps, w folding, f F) {
	if s.onCores {
		reduceMarkedOnCores[T, S](s, w, f)
		return
	}
	blocks, rounds := shareRounds[T, S](w.src.len(), segmentBlocks*s.processors)
	overTiles[S](s, blocks, func(t treeArg) launch.Call {
		return reduceSegmentsCall[T, S](resultsOf[T](w), as[T](w.src), w.marks, t, rounds, f)
	})
}

// scanEach scans each segment by itself.
func scanEach[T, S any, F scanFold[T, S]](s *steps, w folding, g segmentation, f F) {
	b := s.boundsOf(g, w.src.len())
	switch {
	case w.src.len() == 0:
	case s.hasShortRows(g, w.src.len()):
		scanRowsOnCores[T, S](s, w, g.length, f)
	case g.exists():
		w.marks = s.marksOf(b, w.src.len())
		scan[T, S, yes](s, w, f)
	default:
		scan[T, S, no](s, w, f)
	}
}

// reduceEach gives a result for each segment, or for each run of keys.
func reduceEach[T, S any, F fold[T, S]](s *steps, w folding, g segmentation, f F) {
	n := w.src.len()
	if w.keys != nil {
		reduceByKey[T, S](s, w, f)
		return
	}
	if !g.exists() {
		reduce[T, S](s, w, f)
		return
	}
	if s.hasShortRows(g, n) {
		reduceRowsOnCores[T, S](s, w, g.length, f)
		return
	}
	b, dst := s.boundsOf(g, n), w
	if g.offsets.exists() {
		w.values, w.indices = s.scratchLike(w.values, w.values.len()), s.scratchLike(w.indices, w.indices.len())
		s.clear(w.values) // wrong offsets would leave some slots unwritten
		s.clear(w.indices)
	}
	if n > 0 {
		w.marks = s.marksOf(b, n)
		reduceMarked[T, S](s, w, f)
	}
	segments := g.count(n)
	if segments > 0 && (g.offsets.exists() || w.indices.exists()) {
		s.launchIn(launch.Over(segments), placeResultsCall[T, S](resultsOf[T](dst), resultsOf[T](w), w.marks, b, f))
	}
}

// placeResults moves each segment's result from its slot to its index, gives the empty segments theirs, and
// makes an index count from the start of its segment.
//
//gust:kernel
func placeResults[T, S any, F fold[T, S]](dst, slots results[T], m marks, b bounds, f F) {
	i := kernel.Global().X
	if i >= len(dst.Values)+len(dst.Indices) {
		return
	}
	start, end := i*b.Length, (i+1)*b.Length
	if len(b.Offsets) > 0 {
		start, end = b.Offsets[i], b.Offsets[i+1]
	}
	var none S
	switch {
	case end <= start || uint(end-1)/marksInWord >= uint(len(m)):
		put(f, dst, i, none)
	case len(dst.Indices) > 0:
		dst.Indices[i] = slots.Indices[m.from(end-1).Slot] - start
	default:
		dst.Values[i] = slots.Values[m.from(end-1).Slot]
	}
}
