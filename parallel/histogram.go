package parallel

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// Histogram sets counts[i] to the number of elements x of src for which (x-low)/width, rounded down, is i.
// For integers that is exact, even where x-low would overflow. Elements that fall in no bin, and NaNs, are not counted.
func Histogram[T Number](q *gust.Queue, counts launch.Span[int], src launch.Span[T], low, width T) *gust.Event {
	c, x := output("counts", counts), input("src", src)
	wrong := apart(c, x)
	if !(width > 0) || width-width != 0 || low-low != 0 { //nolint:gocritic,staticcheck // these tests catch NaNs and infinities
		wrong = failure.Invalidf("low is %v and width is %v; both must be finite, and width positive", low, width)
	}
	return command(q, "parallel.Histogram", wrong, func(s *steps) {
		if x.isFloat() {
			countFloats(s, c, x, float64(low), float64(width))
		} else {
			countIntegers(s, c, x, uint64(low), uint64(width))
		}
	}, c, x)
}

// HistogramFunc sets counts[i] to the number of elements of src for which bin.Apply returns i. An element
// whose bin is negative or beyond counts is not counted.
func HistogramFunc[T any, B interface{ Apply(x T) int }](q *gust.Queue, counts launch.Span[int], src launch.Span[T], bin B) *gust.Event {
	c, x := output("counts", counts), input("src", src)
	return command(q, "parallel.HistogramFunc", apart(c, x), func(s *steps) { countBins[T](s, c, x, bin) }, c, x)
}

func countFloats(s *steps, counts, src array, low, width float64) {
	if src.class() == floats32 {
		countFloatsOf(s, counts, src, floatBins[float32]{float32(low), float32(width)})
	} else {
		countFloatsOf(s, counts, src, floatBins[float64]{low, width})
	}
}

func countFloatsOf[T Float](s *steps, counts, src array, bins floatBins[T]) {
	if !s.onCores {
		countOnTiles[T](s, counts, src, bins)
		return
	}
	if bins.low == 0 {
		bins.low = T(math.Copysign(0, -1))
	}
	countOnCores[T](s, counts, src, coreFloatBins[T](bins))
}

func countIntegers(s *steps, counts, src array, low, width uint64) {
	[...]func(*steps, array, array, uint64, uint64){countWords[uint8], countWords[uint16], countWords[uint32], countWords[uint64]}[src.class()](s, counts, src, low, width)
}

func countWords[K word](s *steps, counts, src array, low, width uint64) {
	greatest := ^flipOf[K](src, false)
	countBins[K](s, counts, src, integerBins[K]{K(low), greatest - K(low), math.MaxUint64 / width, width})
}

type binning[T any] interface{ Apply(x T) int }

// beyondAll is more than any number of bins, and fits in an int.
const beyondAll = 1 << 62

type floatBins[T Float] struct{ low, width T }

func (b floatBins[T]) Apply(x T) int {
	bin := (x - b.low) / b.width
	if x >= b.low && bin < beyondAll {
		return int(bin)
	}
	return -1
}

// coreFloatBins is [floatBins] for a CPU, which is slow to compare floats. The bits of a quotient tell in one test whether
// it is negative, NaN or huge. If low is zero it must be -0, so that x-low is never -0.
type coreFloatBins[T Float] floatBins[T]

func (b coreFloatBins[T]) Apply(x T) int {
	bin := (x - b.low) / b.width
	if math.Float32bits(float32(bin)) < math.Float32bits(beyondAll) {
		return int(bin)
	}
	return -1
}

type integerBins[K word] struct {
	low, most      K // most is the distance from low to the type's greatest number
	inverse, width uint64
}

func (b integerBins[K]) Apply(x K) int {
	distance := x - b.low
	if distance > b.most {
		return -1
	}
	if sizeOf[K]() == 8 {
		bin, _ := bits.Mul64(uint64(distance), b.inverse) // at most 1 too small
		if uint64(distance)-bin*b.width >= b.width {
			bin++
		}
		return int(bin)
	}
	// This is the high half of (distance+1) × inverse, which is the exact quotient for numbers of 32 bits.
	low, high := b.inverse&math.MaxUint32, b.inverse>>32
	carry := (uint64(distance)*low + low) >> 32
	return int((uint64(distance)*high + high + carry) >> 32)
}

// mostCounters is how many a block keeps in shared memory, if that leaves a fifth of it free.
const mostCounters = 8 << 10

func countBins[T any, B binning[T]](s *steps, counts, src array, bin B) {
	if s.onCores {
		countOnCores[T](s, counts, src, bin)
	} else {
		countOnTiles[T](s, counts, src, bin)
	}
}

func countOnCores[T any, B binning[T]](s *steps, counts, src array, bin B) {
	n, bins := src.len(), counts.len()
	// A chunk is much longer than its counts, so that adding those up takes little time and memory.
	chunk := max(s.costlyChunk(n), 16*bins)
	chunks := max(1, divideUp(n, chunk))
	others := as[int](scratch[int](s, (chunks-1)*bins))
	s.launch(chunks, countChunksCall(as[int](counts), others, as[T](src), chunk, bin))
	if others != nil {
		s.launchIn(launch.Over(bins), addCountsCall(as[int](counts), others))
	}
}

func countOnTiles[T any, B binning[T]](s *steps, counts, src array, bin B) {
	n, bins := src.len(), counts.len()
	if bins == 0 {
		return
	}
	blocks := visitors[T](s, n)
	slots := bins + 1
	if sizeOf[T]() == 1 {
		slots = 1 << 8
	}
	// With a copy of the counters for each lane, no two lanes meet in one bank. A short input does not repay the clearing.
	copies := min(lanes, min(mostCounters, s.sharedBytes/5)/slots, max(1, n/blocks/(4*slots)))
	shift := max(bits.Len(uint(copies))-1, 0)
	counters := min(copies, 1) * slots << shift
	if blocks > 1 || counters == 0 {
		s.clear(counts)
	}
	s.launchIn(launch.Grid(blocks).Shared(4*counters), countTilesCall(as[[2]uint32](counts), as[T](src), uint32(shift), bin))
}

// countTiles counts in shared memory, if it has any. There each bin has a slot of 2^shift counters, and one more
// slot takes the strays. Bytes have a slot for each value instead, which is given its bin in the end.
//
//gust:kernel
//gust:gpu
//gust:block tileThreads
//gust:nobounds
func countTiles[T any, B binning[T]](counts [][2]uint32, src []T, shift uint32, bin B) {
	counters, bins := kernel.DynamicShared[uint32](), uint(len(counts))
	if len(counters) == 0 {
		for i := range kernel.GridStride(len(src)) {
			b := uint(bin.Apply(src[i]))
			if b < bins {
				addToCount(&counts[b], 1)
			}
		}
		return
	}
	for b := uint(kernel.Thread().X); kernel.GridSize().X == 1 && b < bins; b += tileThreads {
		counts[b] = [2]uint32{}
	}
	shift %= 8
	own, slots := uint32(kernel.Lane())&(1<<shift-1), uint32(bins)
	if sizeOf[T]() == 1 {
		slots = 1 << 8
	}
	visitAll(src, func(x T) {
		slot := uint32(*(*uint8)(unsafe.Pointer(&x)))
		if sizeOf[T]() > 1 {
			slot = uint32(min(uint(bin.Apply(x)), bins))
		}
		kernel.AtomicAdd(&counters[slot<<shift+own], 1)
	})
	kernel.Sync()
	for slot := uint32(kernel.Thread().X); slot < slots; slot += tileThreads {
		var n uint32
		for i := range uint32(1) << shift {
			n += counters[slot<<shift+(i^own)]
		}
		b := uint(slot)
		if sizeOf[T]() == 1 && n > 0 {
			var x T
			*(*uint8)(unsafe.Pointer(&x)) = uint8(slot)
			b = uint(bin.Apply(x))
		}
		if n > 0 && b < bins {
			addToCount(&counts[b], n)
		}
	}
}

// addToCount adds atomically to the low and the high word of an int, since not every device has atomics on 64 bits.
func addToCount(count *[2]uint32, n uint32) {
	if kernel.AtomicAdd(&count[0], n) > math.MaxUint32-n {
		kernel.AtomicAdd(&count[1], 1)
	}
}

// countChunks counts the first chunk in counts, and each later one in its part of others.
//
//gust:kernel
//gust:block 1
func countChunks[T any, B binning[T]](counts, others []int, src []T, chunk int, bin B) {
	block := kernel.Block().X
	if block > 0 {
		counts = others[(block-1)*len(counts):][:len(counts)]
	}
	clear(counts)
	start, end := chunkAt(chunk, len(src))
	src = src[start:end]
	inFours(len(src), func(i int) {
		b := uint(bin.Apply(*ref(src, i)))
		if b < uint(len(counts)) {
			counts[b]++
		}
	})
}

//gust:kernel
func addCounts(counts, others []int) {
	b := kernel.Global().X
	for i := b; b < len(counts) && i < len(others); i += len(counts) {
		counts[b] += others[i]
	}
}
