package parallel

import "github.com/gustgpu/gust/kernel"

// A radix sort orders the keys by one digit in each pass, the lowest first.
const (
	digitBits = 8
	digits    = 1 << digitBits
)

// passesOf returns an even number, so that the keys end where they started. A byte's second digit is 0.
func passesOf[K word]() int { return max(sizeOf[K](), 2) }

func (o order[K, Floats]) digit(x K, pass uint32) uint32 {
	return uint32(uint64(o.key(x))>>(pass%8*digitBits)) % digits
}

func radixSortChunks[K word, Floats flag](s *steps, w sorting, o order[K, Floats]) {
	n := w.keys.len()
	from, to, chunk := w, s.spare(w), s.costlyChunk(n)
	chunks := divideUp(n, chunk)
	counts := as[[digits]int](scratch[[digits]int](s, chunks))
	for pass := range uint32(passesOf[K]()) {
		for _, counting := range [...]bool{true, false} {
			s.launch(chunks, radixChunksCall(as[K](to.keys), as[K](from.keys), cargoOf(to.values, from.values), counts, chunk, pass, counting, o))
		}
		from, to = to, from
	}
}

// radixChunks either counts the digits of each chunk, or moves its keys to their places.
//
//gust:kernel
//gust:block 1
func radixChunks[K word, Floats flag](dst, src []K, c cargo, counts [][digits]int, chunk int, pass uint32, counting bool, o order[K, Floats]) {
	block := kernel.Block().X
	start := block * chunk
	own := src[start:min(start+chunk, len(src))]
	var places [digits]int
	if counting {
		for _, x := range own {
			places[o.digit(x, pass)]++
		}
		counts[block] = places
		return
	}
	place := 0
	for d := range places {
		for other := range counts {
			if other == block {
				places[d] = place
			}
			place += counts[other][d]
		}
	}
	move := func(x K) (to int) {
		next := &places[o.digit(x, pass)]
		to = *next
		*next = to + 1
		dst[to] = x
		return to
	}
	if c.Width == 0 { // this loop has all its values in registers
		for _, x := range own {
			move(x)
		}
		return
	}
	for i, x := range own {
		c.move(move(x), start+i)
	}
}
