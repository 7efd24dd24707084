package parallel

import (
	"math/bits"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// These are the folds on a CPU, where each block takes a chunk of the elements. Each kernel does one thing,
// because in a longer function Go's compiler keeps even the counter of the inner loop on the stack.

// chunkAt returns the elements of the calling block, among n.
func chunkAt(chunk, n int) (start, end int) {
	start = kernel.Block().X * chunk
	return start, min(start+chunk, n)
}

// totalsOf returns the stretches of the first chunks, or nil for none.
func totalsOf[T, S any, F fold[T, S]](s *steps, w folding, chunk, chunks int, f F) launch.Span[stretch[S]] {
	if chunks <= 0 {
		return nil
	}
	totals := as[stretch[S]](scratch[stretch[S]](s, chunks))
	s.launch(chunks, totalChunksCall(totals, as[T](w.src), w.marks, chunk, f))
	return totals
}

//gust:kernel
//gust:block 1
func totalChunks[T, S any, F fold[T, S]](totals []stretch[S], src []T, m marks, chunk int, f F) {
	start, end := chunkAt(chunk, len(src))
	total, from := &totals[kernel.Block().X], m.afterLastEnd(start, end)
	total.cut = from > start
	total.state = f.total(src[from:end], from)
}

// stateAfter returns the state that some chunks pass on to the next.
func stateAfter[S any, J joiner[S]](j J, totals []stretch[S]) S {
	var all stretch[S]
	for _, total := range totals {
		all = joinStretches[yes](j, all, total)
	}
	return all.state
}

// earlierChunks returns the state that the earlier chunks pass on to the calling block.
func earlierChunks[S any, J joiner[S]](j J, totals []stretch[S]) S {
	return stateAfter(j, totals[:min(kernel.Block().X, len(totals))])
}

func reduceOnCores[T, S any, F fold[T, S]](s *steps, w folding, f F) {
	n := w.src.len()
	chunk := s.chunk(n)
	if n <= chunk {
		s.launch(1, reduceRowChunksCall[T, S](resultsOf[T](w), as[T](w.src), n, 1, f))
		return
	}
	s.launch(1, joinChunksCall(resultsOf[T](w), totalsOf[T, S](s, w, chunk, divideUp(n, chunk), f), f))
}

//gust:kernel
//gust:block 1
func joinChunks[T, S any, F fold[T, S]](dst results[T], totals []stretch[S], f F) {
	put(f, dst, 0, stateAfter(f, totals))
}

// hasShortRows reports whether a CPU can give each block whole rows, which need neither marks nor the totals of other blocks.
func (s *steps) hasShortRows(g segmentation, n int) bool {
	return s.onCores && g.rows && g.length <= s.chunk(n)
}

func reduceRowsOnCores[T, S any, F fold[T, S]](s *steps, w folding, length int, f F) {
	rows := s.chunk(w.src.len()) / length
	s.launch(divideUp(w.src.len(), rows*length), reduceRowChunksCall[T, S](resultsOf[T](w), as[T](w.src), length, rows, f))
}

// reduceRowChunks gives each block a number of rows.
//
//gust:kernel
//gust:block 1
func reduceRowChunks[T, S any, F fold[T, S]](dst results[T], src []T, length, rows int, f F) {
	for row, end := chunkAt(rows, len(dst.Values)+len(dst.Indices)); row < end; row++ {
		put(f, dst, row, f.total(src[row*length:][:length], 0))
	}
}

// scanChunk is [steps.chunk] for a fold whose chunks need the totals of the earlier ones. That second pass is repaid
// only if there are many elements.
func (s *steps) scanChunk(n int) int {
	if n <= 4*leastChunk {
		return 4 * leastChunk
	}
	return s.chunk(n)
}

func reduceMarkedOnCores[T, S any, F fold[T, S]](s *steps, w folding, f F) {
	chunk := s.scanChunk(w.src.len())
	chunks := divideUp(w.src.len(), chunk)
	totals := totalsOf[T, S](s, w, chunk, chunks-1, f)
	s.launch(chunks, reduceMarkedChunksCall(resultsOf[T](w), as[T](w.src), w.marks, totals, chunk, f))
}

//gust:kernel
//gust:block 1
func reduceMarkedChunks[T, S any, F fold[T, S]](dst results[T], src []T, m marks, totals []stretch[S], chunk int, f F) {
	var none S
	state := earlierChunks(f, totals)
	start, end := chunkAt(chunk, len(src))
	for ends := m.endsIn(start, end); ends.next(); start, state = ends.stop, none {
		put(f, dst, ends.slot, f.join(state, f.total(src[start:ends.stop], start)))
	}
}

func scanOnCores[T, S any, F scanFold[T, S]](s *steps, w folding, f F) {
	dst, src, chunk := as[T](w.values), as[T](w.src), s.scanChunk(w.src.len())
	chunks := divideUp(w.src.len(), chunk)
	totals := totalsOf[T, S](s, w, chunk, chunks-1, f)
	if w.marks == nil {
		s.launch(chunks, scanChunksCall(dst, src, totals, chunk, w.yield, f))
	} else {
		s.launch(chunks, scanMarkedChunksCall(dst, src, w.marks, totals, chunk, w.yield, f))
	}
}

//gust:kernel
//gust:block 1
func scanChunks[T, S any, F scanFold[T, S]](dst, src []T, totals []stretch[S], chunk int, y yield, f F) {
	checkRefs(dst, src)
	start, end := chunkAt(chunk, len(src))
	f.scan(earlierChunks(f, totals), dst, src, start, end, y)
}

func scanRowsOnCores[T, S any, F scanFold[T, S]](s *steps, w folding, length int, f F) {
	chunk := s.chunk(w.src.len()) / length * length
	s.launch(divideUp(w.src.len(), chunk), scanRowChunksCall[T, S](as[T](w.values), as[T](w.src), chunk, length, w.yield, f))
}

// scanRowChunks gives each block whole rows of some length.
//
//gust:kernel
//gust:block 1
func scanRowChunks[T, S any, F scanFold[T, S]](dst, src []T, chunk, length int, y yield, f F) {
	var none S
	checkRefs(dst, src)
	for start, end := chunkAt(chunk, len(src)); start < end; start += length {
		f.scan(none, dst, src, start, min(start+length, end), y)
	}
}

//gust:kernel
//gust:block 1
func scanMarkedChunks[T, S any, F scanFold[T, S]](dst, src []T, m marks, totals []stretch[S], chunk int, y yield, f F) {
	var none S
	state := earlierChunks(f, totals)
	checkRefs(dst, src)
	start, end := chunkAt(chunk, len(src))
	for ends := m.endsIn(start, end); start < end; start, state = ends.stop, none {
		if !ends.next() || ends.stop > end { // wrong offsets can mark an end beyond the elements
			ends.stop = end
		}
		f.scan(state, dst, src, start, ends.stop, y)
	}
}

// An endWalk visits the ends of the segments in some words of marks.
type endWalk struct {
	words      marks
	word       int  // the next one
	rest       mark // the ends that are left of the word before
	stop, slot int  // the index after the current end, and its slot
}

// endsIn returns the ends from start up to end. Each is at the edge of a word, or of the elements.
func (m marks) endsIn(start, end int) endWalk {
	return endWalk{words: m[:divideUp(end, marksInWord)], word: start / marksInWord}
}

// next moves on to another end, and reports whether there is one.
func (w *endWalk) next() bool {
	for ; w.rest.Ends == 0 && w.word < len(w.words); w.word++ {
		w.rest = w.words[w.word]
	}
	ends := w.rest.Ends
	// Kernels count trailing zeros by reversing the bits, which a CPU does slowly.
	w.stop, w.slot = (w.word-1)*marksInWord+bits.Len32(ends^(ends-1)), w.rest.Slot
	w.rest = mark{w.slot + 1, ends & (ends - 1)}
	return ends != 0
}

// afterLastEnd returns the index after the last end from start up to end, or else start. Each is at the edge of a word,
// or of the elements.
func (m marks) afterLastEnd(start, end int) int {
	for word := min(divideUp(end, marksInWord), len(m)) - 1; word >= start/marksInWord; word-- {
		if m[word].Ends != 0 {
			return word*marksInWord + bits.Len32(m[word].Ends)
		}
	}
	return start
}
