package parallel

import (
	"fmt"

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

// These bounds on a scatter are in bytes of dst.
const (
	// mostCached is about what a core's own caches hold.
	mostCached = 2 << 20
	// leastOwned is so much more that cores gain by owning parts of it.
	leastOwned = 4 << 20
	// leastShared has so many cache lines that cores without parts seldom take one from each other.
	leastShared = 8 << 20
)

// owners returns the blocks that scatter elements of several words, into a dst of at least some bytes. Two cores could tear such an
// element if both wrote it, so each block owns a part of dst. Each must read all the indices, so more than a few would gain little.
func (s *steps) owners(dst, src array, least int) int {
	if dst.bytes() < least {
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
	if indices.size == 8 {
		scatterWhole[E, int64](s, dst, src, indices)
	} else {
		scatterWhole[E, int32](s, dst, src, indices)
	}
}

func scatterWhole[E any, I int32 | int64](s *steps, dst, src, indices array) {
	d, x, to, mask := as[E](dst), as[E](src), as[I](indices), signMask(indices)
	blocks := min(src.len(), 1)
	switch {
	case !isOneWord[E]() && src.len() > 0:
		blocks = s.owners(dst, src, leastOwned)
	case dst.bytes() >= leastShared:
		blocks = divideUp(src.len(), s.chunk(src.len()))
	}
	s.launch(blocks, scatterChunksCall(d, x, to, mask))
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
	from := indicesInto(src, indices[start:end], mask)
	checkRefs(dst, src)
	inFours(len(dst), func(i int) { *ref(dst, i) = *ref(src, from.at(i)) })
}

// scatterChunks gives each block a chunk of src, or for elements of several words, a part of dst.
//
//gust:kernel
//gust:block 1
func scatterChunks[E any, I int32 | int64](dst, src []E, indices []I, mask int) {
	if isOneWord[E]() {
		start, end := chunkAt(divideUp(len(src), kernel.GridSize().X), len(src))
		src, indices = src[start:end], indices[start:end]
	}
	to, bytes := indicesInto(dst, indices, mask), len(dst)*sizeOf[E]()
	checkRefs(dst, src)
	jumping, regular := to.sample()
	hasOwners := !isOneWord[E]() && kernel.GridSize().X > 1
	own := ownPart(len(dst))
	move := func(i int) { *ref(dst, to.at(i)) = *ref(src, i) }
	switch {
	case hasOwners && !jumping:
		inFours(len(src), func(i int) {
			if own.has(to.at(i)) {
				move(i)
			}
		})
	case hasOwners && sizeOf[E]() > 8: // for three bytes, Go keeps the branch below
		var spare E // the processor could not predict a branch, so the elements of other parts go here
		inFours(len(src), func(i int) {
			at := to.at(i)
			element := ref(dst, at)
			if !own.has(at) {
				element = &spare
			}
			_ = *element // a check for nil between the loads and the stores would keep those from being merged
			*element = *ref(src, i)
		})
	case hasOwners && kernel.Block().X > 0: // cores would only hinder each other, so the first block does it all
	case jumping && regular && bytes < mostCached: // the processor prefetches along the stride of one store, and unrolling would lengthen that
		//gust:unroll 1
		for i := range len(src) { //nolint:intrange // ranging over src takes one more instruction a round
			move(i)
		}
	default:
		inFours(len(src), move)
	}
}

// An indexList is like [positions], for a kernel that has an instance for each size of index. It is not empty.
type indexList[I int32 | int64] struct {
	indices      []I
	mask, length int
	limit        uint // of an index that is read as unsigned, which takes Go fewer instructions
}

func indicesInto[E any, I int32 | int64](elements []E, indices []I, mask int) indexList[I] {
	l := indexList[I]{indices, mask, len(elements), uint(len(elements))}
	if sizeOf[I]() == 4 && mask < 0 {
		l.limit = min(l.limit, 1<<31)
	}
	l.at(0) // so that a call with no elements faults with its own index, and not in checkRefs
	return l
}

// at returns an index, or faults.
func (l indexList[I]) at(i int) int {
	index := uint(*ref(l.indices, i))
	if sizeOf[I]() == 4 {
		index = uint(uint32(index))
	}
	if index >= l.limit {
		panic(fmt.Sprintf("index out of range [%d] with length %d", int(I(index))&l.mask, l.length))
	}
	return int(index)
}

// sample guesses from a few indices whether neighbours are far apart, and whether they keep one stride, which may wrap around.
func (l indexList[I]) sample() (jumping, regular bool) {
	const samples = 8
	var distances, last, changes int
	//gust:unroll 1
	for i := 1; i < len(l.indices); i += len(l.indices)/samples + 1 {
		step := int(l.indices[i] - l.indices[i-1])
		distances += max(step, -step)
		if step < 0 {
			step += l.length
		}
		if step != last {
			last, changes = step, changes+1
		}
	}
	return distances > l.length/2, changes <= 1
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
	s.launch(s.owners(dst, src, leastShared), scatterWordwiseCall(as[W](dst), as[W](src), positionsOf(indices, dst.len()), wordsIn[W](dst)))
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
