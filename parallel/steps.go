package parallel

import (
	"errors"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// steps are the parts of one call's command. After a mistake they do nothing, and the command fails with it.
type steps struct {
	q     *gust.Queue
	trial *trial // or nil
	err   error

	processors  int  // the device's multiprocessors, or its cores
	sharedBytes int  // that a block can have
	onCores     bool // it is a CPU, for which each block is one thread that loops over a chunk
	interpreted bool // it is the software device, whose blocks start in any order
	nvidia      bool // it runs PTX, so its warps are real, and a block can wait for an earlier one
}

// tilesOnCores makes a CPU's runtime take the kernels for GPUs. Tests set it.
var tilesOnCores bool

// A trial submits nothing. It keeps the first launch, and any other step ends it with [errSeveralSteps].
type trial struct {
	launched bool
	config   launch.Config
	call     launch.Call
}

var errSeveralSteps = errors.New("the call needs more than one launch")

func (s *steps) begin(q *gust.Queue, t *trial) {
	info := (*schedule.Queue)(q).Device().Info()
	s.q, s.trial = q, t
	s.processors, s.sharedBytes, s.nvidia = max(info.Multiprocessors, 1), info.MaxSharedPerBlock, info.Runtime == "cuda"
	s.interpreted = s.nvidia && !info.GPU
	s.onCores = !info.GPU && !s.nvidia && !info.ShortLoops && !tilesOnCores
}

// submits reports whether a step can go to the queue.
func (s *steps) submits() bool {
	if s.trial != nil {
		s.err = errSeveralSteps
	}
	return s.err == nil
}

// launch runs a kernel that declares its block, unless there are no blocks.
func (s *steps) launch(blocks int, call launch.Call) {
	if blocks > 0 {
		s.submit(launch.Grid(blocks), &call)
	}
}

func (s *steps) launchIn(config launch.Config, call launch.Call) { s.submit(config, &call) }

func (s *steps) submit(config launch.Config, call *launch.Call) {
	switch {
	case s.trial != nil && !s.trial.launched:
		s.trial.launched, s.trial.config, s.trial.call = true, config, *call
	case s.submits():
		s.q.Launch(config, *call) // the command fails with a step that is wrong
	}
}

func (s *steps) copy(dst, src array) {
	if src.len() > 0 && s.submits() {
		gust.Copy(s.q, as[byte](dst), as[byte](src))
	}
}

func (s *steps) clear(a array) {
	if a.len() > 0 && s.submits() {
		gust.Fill(s.q, as[byte](a), 0)
	}
}

// scratch returns n elements that may hold anything.
func scratch[T any](s *steps, n int) array { return taken(s, gust.ScratchUninitialized[T], n) }

// zeros returns n elements of scratch memory that are zero.
func zeros[T any](s *steps, n int) array { return taken(s, gust.Scratch[T], n) }

func taken[T any](s *steps, take func(*gust.Queue, int) (*gust.Buffer[T], error), n int) array {
	if n == 0 || !s.submits() {
		return array{}
	}
	b, err := take(s.q, n)
	if err != nil {
		s.err = err
		return array{}
	}
	return updated("scratch", launch.Span[T](b))
}

// scratchLike returns n elements of the type of a, which may hold anything.
func (s *steps) scratchLike(a array, n int) array {
	like := scratch[byte](s, n*a.size)
	if like.exists() {
		like.n, like.size, like.kind = n, a.size, a.kind
	}
	return like
}

// apartFrom returns src, or a copy of it if it is dst.
func (s *steps) apartFrom(dst, src array) array {
	if shared, _ := overlap(src, dst); !shared {
		return src
	}
	clone := s.scratchLike(src, src.len())
	s.copy(clone, src)
	return clone
}

// A kernel that loops over its share of the tiles gets a number of blocks for each multiprocessor. The numbers differ
// because the kernels need different numbers of registers, which a launch cannot ask every runtime for.
const (
	// reducingBlocks fit at once with nearly any fold, and keep the memory busy.
	reducingBlocks = 3
	// visitingBlocks fit at once if their threads keep no state. More would leave the multiprocessor half empty at the end.
	visitingBlocks = 4
	// segmentBlocks run in whole waves, whether 2, 3, 4 or 6 fit at once.
	segmentBlocks = 12
)

// leastChunk is the elements that are worth waking another core for, at a nanosecond or less each. Tests lower it.
var leastChunk = 1 << 17

// chunk returns how many of n elements each block takes on a CPU. There are a few chunks for each core,
// so that one slow core does not hold up the others.
func (s *steps) chunk(n int) int { return s.chunkOf(n, leastChunk) }

// costlyChunk is [steps.chunk] for a sort or a histogram, which spend longer on an element.
func (s *steps) costlyChunk(n int) int { return s.chunkOf(n, 1<<15) }

// shortChunk is [steps.chunk] for a map or a gather, whose elements may take any time. The chunks are
// short, and the device decides how many cores they deserve.
func (s *steps) shortChunk(n int) int {
	const least, most, perCore = 256, 4096, 8
	return min(max(n/(perCore*s.processors), least), most)
}

func (s *steps) chunkOf(n, least int) int {
	const perCore, round = 4, 64
	chunks := perCore * s.processors
	if s.processors == 1 {
		chunks = 1 // which saves most calls a pass
	}
	return max(least, divideUp(n, chunks*round)*round)
}

func divideUp(n, d int) int { return (n + d - 1) / d }
