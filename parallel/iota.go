package parallel

import (
	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

// Iota sets each dst[i] to first + T(i). Integers wrap around, as they do in Go.
func Iota[T Number](q *gust.Queue, dst launch.Span[T], first T) *gust.Event {
	d := output("dst", dst)
	return command(q, "parallel.Iota", nil, func(s *steps) { s.countUp(d, uint64(first), float64(first)) }, d)
}

// countUp takes the first element both as an integer and as a float, and uses the one that suits dst.
func (s *steps) countUp(dst array, integer uint64, float float64) {
	switch dst.class() {
	case integers8:
		countUpFrom(s, dst, uint8(integer))
	case integers16:
		countUpFrom(s, dst, uint16(integer))
	case integers32:
		countUpFrom(s, dst, uint32(integer))
	case integers64:
		countUpFrom(s, dst, integer)
	case floats32:
		countUpFrom(s, dst, float32(float))
	default:
		countUpFrom(s, dst, float)
	}
}

func countUpFrom[T Number](s *steps, dst array, first T) {
	if s.onCores {
		chunk := s.shortChunk(dst.len())
		s.launch(divideUp(dst.len(), chunk), countUpChunksCall(as[T](dst), first, chunk))
	} else {
		s.launchFours(dst.len(), countFromCall(as[T](dst), first))
	}
}

//gust:kernel
//gust:block 1
//gust:out dst
func countUpChunks[T Number](dst []T, first T, chunk int) {
	start, end := chunkAt(chunk, len(dst))
	dst = dst[start:end]
	checkRefs(dst, dst)
	inFours(len(dst), func(i int) { *ref(dst, i) = first + T(start+i) })
}

//gust:kernel
//gust:gpu
//gust:block lineBlock
//gust:out dst
func countFrom[T Number](dst []T, first T) {
	i, j := pairsOf[T]()
	storeFour(dst, first+T(i), first+T(i+1), first+T(j), first+T(j+1))
}
