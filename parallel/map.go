package parallel

import (
	"cmp"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// Map sets each dst[i] to f.Apply(src[i]). dst may be src.
func Map[T, U any, F interface{ Apply(x T) U }](q *gust.Queue, dst launch.Span[U], src launch.Span[T], f F) *gust.Event {
	d, x := output("dst", dst), input("src", src)
	return command(q, "parallel.Map", cmp.Or(sameLength(d, x), apartOrSame(d, x)), func(s *steps) {
		if s.onCores {
			chunk := s.shortChunk(d.len())
			s.launch(divideUp(d.len(), chunk), mapChunksCall(dst, src, chunk, f))
		} else {
			s.launchOver(divideUp(d.len(), runLength[T, T, U]()), mapRunsCall(dst, src, f))
		}
	}, d, x)
}

// Map2 sets each dst[i] to f.Apply(a[i], b[i]). dst may be a or b.
func Map2[A, B, U any, F interface{ Apply(a A, b B) U }](q *gust.Queue, dst launch.Span[U], a launch.Span[A], b launch.Span[B], f F) *gust.Event {
	d, x, y := output("dst", dst), input("a", a), input("b", b)
	wrong := cmp.Or(sameLength(y, x), sameLength(d, x), apartOrSame(d, x), apartOrSame(d, y))
	return command(q, "parallel.Map2", wrong, func(s *steps) {
		if s.onCores {
			chunk := s.shortChunk(d.len())
			s.launch(divideUp(d.len(), chunk), map2ChunksCall(dst, a, b, chunk, f))
		} else {
			s.launchOver(divideUp(d.len(), runLength[A, B, U]()), map2RunsCall(dst, a, b, f))
		}
	}, d, x, y)
}

//gust:kernel
//gust:block 1
//gust:out dst
func mapChunks[T, U any, F interface{ Apply(T) U }](dst []U, src []T, chunk int, f F) {
	mapChunk(dst, src, src, chunk, func(x, _ T) U { return f.Apply(x) })
}

//gust:kernel
//gust:block 1
//gust:out dst
func map2Chunks[A, B, U any, F interface{ Apply(A, B) U }](dst []U, a []A, b []B, chunk int, f F) {
	mapChunk(dst, a, b, chunk, f.Apply)
}

func mapChunk[A, B, U any](dst []U, a []A, b []B, chunk int, f func(A, B) U) {
	start, end := chunkAt(chunk, len(dst))
	dst, a, b = dst[start:end], a[start:end], b[start:end]
	inFours(len(dst), func(i int) { *ref(dst, i) = f(*ref(a, i), *ref(b, i)) })
}

//gust:kernel
//gust:gpu
//gust:block lineBlock
//gust:out dst
func mapRuns[T, U any, F interface{ Apply(T) U }](dst []U, src []T, f F) {
	mapRun(dst, src, src, func(x, _ T) U { return f.Apply(x) })
}

//gust:kernel
//gust:gpu
//gust:block lineBlock
//gust:out dst
func map2Runs[A, B, U any, F interface{ Apply(A, B) U }](dst []U, a []A, b []B, f F) {
	mapRun(dst, a, b, f.Apply)
}

// runBytes is the most that a GPU's thread accesses at once.
const runBytes = 16

// runLength returns how many neighbouring elements a GPU's thread maps.
func runLength[A, B, U any]() int {
	return max(1, runBytes/max(sizeOf[A](), sizeOf[B](), sizeOf[U]()))
}

// mapRun maps the elements of the calling thread. All loads come first and all stores last,
// so that they merge into wide ones even in place, and even if f has branches.
func mapRun[A, B, U any](dst []U, a []A, b []B, f func(A, B) U) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := runLength[A, B, U]()
	start := n * kernel.Global().X
	if n == 1 || start+n > len(dst) {
		//gust:unroll 1
		for i := start; i < min(start+n, len(dst)); i++ {
			dst[i] = f(a[i], b[i])
		}
		return
	}
	var (
		xs      [runBytes]A
		ys      [runBytes]B
		results [runBytes]U
	)
	for k := range n {
		xs[k], ys[k] = a[start+k], b[start+k]
	}
	for k := range n {
		results[k] = f(xs[k], ys[k])
	}
	for k := range n {
		dst[start+k] = results[k]
	}
}
