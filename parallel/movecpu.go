package parallel

import (
	"math"

	"github.com/gustgpu/gust/kernel"
)

// A wholeMover runs on a CPU the loops that one would write for elements of type E.
type wholeMover[E any] struct{}

func (wholeMover[E]) gather(s *steps, dst, src, indices array) {
	d, x, chunk := as[E](dst), as[E](src), s.shortChunk(dst.len())
	if blocks := divideUp(dst.len(), chunk); indices.size == 8 {
		s.launch(blocks, gatherChunksCall(d, x, as[int64](indices), -1, chunk))
	} else {
		s.launch(blocks, gatherChunksCall(d, x, as[int32](indices), signMask(indices), chunk))
	}
}

// leastSharedScatter is the bytes of dst below which cores that scatter together mostly take cache lines from each other.
const leastSharedScatter = 8 << 20

// owners returns the blocks that scatter elements of several words. Two cores could tear such an element if both wrote it, so
// each block owns a part of dst. Each must read all the indices, so more than a few would gain little.
func (s *steps) owners(dst, src array) int {
	if dst.bytes() < leastSharedScatter {
		return 1
	}
	return max(1, min(s.processors, divideUp(src.len(), leastChunk), 4))
}

// A part is the elements that a block owns.
type part struct{ first, length int }

func ownPart(n int) part {
	length := divideUp(n, kernel.GridSize().X)
	return part{kernel.Block().X * length, length}
}

func (p part) has(index int) bool { return uint(index-p.first) < uint(p.length) }

func isOneWord[E any]() bool { return sizeOf[E]() <= 8 && sizeOf[E]()&(sizeOf[E]()-1) == 0 }

func (wholeMover[E]) scatter(s *steps, dst, src, indices array) {
	d, x, chunk := as[E](dst), as[E](src), s.chunk(src.len())
	if dst.bytes() < leastSharedScatter || !isOneWord[E]() {
		chunk = max(chunk, src.len())
	}
	blocks := divideUp(src.len(), chunk)
	if !isOneWord[E]() {
		blocks = s.owners(dst, src)
	}
	if indices.size == 8 {
		s.launch(blocks, scatterChunksCall(d, x, as[int64](indices), -1, chunk))
	} else {
		s.launch(blocks, scatterChunksCall(d, x, as[int32](indices), signMask(indices), chunk))
	}
}

// cpuPatch is the logarithm of the elements in a patch that a CPU transposes.
const cpuPatch = 12

func (wholeMover[E]) transpose(s *steps, dst, src array, rows, columns int) {
	t := tilingOf(rows, columns, cpuPatch)
	s.launch(t.count(), transposePatchesCall(as[E](dst), as[E](src), t))
}

//gust:kernel
//gust:block 1
//gust:out dst
func gatherChunks[E any, I int32 | int64](dst, src []E, indices []I, mask, chunk int) {
	start, end := chunkAt(chunk, len(indices))
	dst = dst[start:end]
	eachIndex(indices[start:end], mask, src, func(i, from int) { *ref(dst, i) = *ref(src, from) })
}

// scatterChunks gives each block a chunk of src, or for elements of several words, a part of dst.
//
//gust:kernel
//gust:block 1
func scatterChunks[E any, I int32 | int64](dst, src []E, indices []I, mask, chunk int) {
	if !isOneWord[E]() && kernel.GridSize().X > 1 {
		own := ownPart(len(dst))
		//gust:unroll 1
		for i, index := range indices {
			to := int(index) & mask
			if element := &dst[to]; own.has(to) {
				*element = src[i]
			}
		}
		return
	}
	start, end := chunkAt(chunk, len(indices))
	src = src[start:end]
	eachIndex(indices[start:end], mask, dst, func(i, to int) { *ref(dst, to) = *ref(src, i) })
}

// eachIndex visits each index of the elements, or faults. It first takes the indices as unsigned, since Go needs
// two more instructions to load a signed one. The first that is then too great leaves the rest to a plain loop,
// which may repeat a few visits.
func eachIndex[E any, I int32 | int64](indices []I, mask int, elements []E, visit func(i, index int)) {
	i, limit := 0, uint(len(elements))
	if sizeOf[I]() == 4 {
		limit = min(limit, math.MaxInt32)
	}
	index := func(k int) uint {
		if sizeOf[I]() == 4 {
			return uint(uint32(*ref(indices, i+k)))
		}
		return uint(*ref(indices, i+k))
	}
	visited := func(k int) bool {
		at := index(k)
		if at >= limit {
			return false
		}
		visit(i+k, int(at))
		return true
	}
	for i < len(indices)-3 && visited(0) && visited(1) && visited(2) && visited(3) {
		i += 4
	}
	//gust:unroll 1
	for ; i < len(indices); i++ {
		at := int(indices[i]) & mask
		_ = &elements[at]
		visit(i, at)
	}
}

// transposePatches runs its inner loop along the patch's longer side.
//
//gust:kernel
//gust:block 1
//gust:out dst
func transposePatches[E any](dst, src []E, t tiling) {
	top, left, height, width := t.patch()
	to, from := left*t.rows+top, top*t.columns+left
	checkRefs(dst, src)
	if height >= width {
		for c := range width {
			copyStrided(height, dst, to+c*t.rows, 1, src, from+c, t.columns)
		}
		return
	}
	for r := range height {
		copyStrided(width, dst, to+r, t.rows, src, from+r*t.columns, 1)
	}
}

// copyStrided copies n elements, which are some steps apart on each side.
func copyStrided[E any](n int, dst []E, to, toStep int, src []E, from, fromStep int) {
	inFours(n, func(int) {
		*ref(dst, to) = *ref(src, from)
		to, from = to+toStep, from+fromStep
	})
}

// A wordwiseMover moves elements on a CPU as two or more words of type W.
type wordwiseMover[W word] struct{}

func (wordwiseMover[W]) gather(s *steps, dst, src, indices array) {
	s.launchOver(dst.len(), gatherWordwiseCall(as[W](dst), as[W](src), positionsOf(indices, src.len()), wordsIn[W](dst)))
}

func (wordwiseMover[W]) scatter(s *steps, dst, src, indices array) {
	s.launch(s.owners(dst, src), scatterWordwiseCall(as[W](dst), as[W](src), positionsOf(indices, dst.len()), wordsIn[W](dst)))
}

func (wordwiseMover[W]) transpose(s *steps, dst, src array, rows, columns int) {
	t := tilingOf(rows, columns, cpuPatch)
	s.launch(t.count(), transposeWordwiseCall(as[W](dst), as[W](src), t, wordsIn[W](dst)))
}

//gust:kernel
//gust:block lineBlock
//gust:out dst
func gatherWordwise[W word](dst, src []W, from positions, words int) {
	if i := kernel.Global().X; i < from.len() {
		copyWords(words, dst, i*words, src, from.at(i)*words)
	}
}

//gust:kernel
//gust:block 1
func scatterWordwise[W word](dst, src []W, to positions, words int) {
	own := ownPart(to.limit)
	for i := range to.len() {
		if at := to.at(i); own.has(at) {
			copyWords(words, dst, at*words, src, i*words)
		}
	}
}

//gust:kernel
//gust:block 1
//gust:out dst
func transposeWordwise[W word](dst, src []W, t tiling, words int) {
	top, left, height, width := t.patch()
	for c := left; c < left+width; c++ {
		for r := top; r < top+height; r++ {
			copyWords(words, dst, (c*t.rows+r)*words, src, (r*t.columns+c)*words)
		}
	}
}

// copyWords copies two or more words. Up to three need no loop, as the second may be copied twice.
func copyWords[W word](n int, dst []W, to int, src []W, from int) {
	*ref(dst, to), *ref(dst, to+1), *ref(dst, to+n-1) = *ref(src, from), *ref(src, from+1), *ref(src, from+n-1)
	//gust:unroll 1
	for w := 2; w < n-1; w += 2 {
		*ref(dst, to+w), *ref(dst, to+w+1) = *ref(src, from+w), *ref(src, from+w+1)
	}
}
