package main

import (
	"math"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/philox"
)

// These kernels work on one token. Each uses a weight only once, so its time goes into waiting for memory.
// So the loads are wide, and they come early and without branches between them, so that many are under way at once.

// cursor is what a replay of the graph needs to know. It stays on the device.
type cursor struct {
	Position int32 // of the newest token
	Sampling sampling
}

// vectorMap is a linear map, as a kernel for one token takes it.
type vectorMap struct {
	Matrix []shortVector
	Bias   []float32
}

// outputsAtOnce is how many outputs of a map share each load of the input. More would leave a GPU too few threads.
const outputsAtOnce = 2

// mapBlockSize is small, so that even the smaller maps have a block for each multiprocessor.
const mapBlockSize = 128

// sums are those of the products for two outputs, and that of the squares of the input.
type sums struct {
	a, b, squares float32
}

func (s sums) plus(t sums) sums { return sums{s.a + t.a, s.b + t.b, s.squares + t.squares} }

// product returns the first or the second product.
func (s sums) product(i int) float32 {
	if i == 0 {
		return s.a
	}
	return s.b
}

// multiply has a team of whole warps compute the sums for the outputs first and first+1. The input has n vectors.
// Each thread gets the sums of its warp.
func (l vectorMap) multiply(n int, input func(k int) vector, first, team int) (own sums) {
	row := func(i int) []shortVector { return l.Matrix[min(first+i, len(l.Bias)-1)*n:][:n] }
	a, b := row(0), row(1)
	// In the smallest GPT-2, a thread has at most three vectors of each row.
	//gust:unroll 3
	for k := kernel.Thread().X % team; k < n; k += team {
		x := input(k)
		own = own.plus(sums{a[k].widen().dot(x), b[k].widen().dot(x), x.dot(x)})
	}
	for distance := kernel.WarpSize / 2; distance > 0; distance /= 2 {
		own = own.plus(kernel.ShuffleXor(own, distance))
	}
	return own
}

// ofNormalized passes to finish each output of the map for a state that it normalizes. Each warp is a team.
func (l vectorMap) ofNormalized(state []vector, epsilon float32, finish func(output int, y float32)) {
	first, member := kernel.Global().X/kernel.WarpSize*outputsAtOnce, kernel.Thread().X%kernel.WarpSize
	mine := member < outputsAtOnce && first+member < len(l.Bias)
	var bias float32
	if mine {
		bias = l.Bias[first+member]
	}
	// The map is linear, so the normalization can follow it, and need not be a kernel of its own.
	all := l.multiply(len(state), func(k int) vector { return state[k] }, first, kernel.WarpSize)
	if mine {
		finish(first+member, all.product(member)*normalScale(all.squares, len(state), epsilon)+bias)
	}
}

// queryToken puts the query, the key and the value of the newest token into the cache.
//
//gust:kernel
//gust:block mapBlockSize
func queryToken(cache []kernel.BFloat16, at *cursor, state []vector, l vectorMap, epsilon float32) {
	start := int(at.Position) * len(l.Bias)
	l.ofNormalized(state, epsilon, func(output int, y float32) { cache[start+output] = kernel.BFloat16Of(y) })
}

// expandToken is the map before GELU, and GELU.
//
//gust:kernel
//gust:block mapBlockSize
func expandToken(hidden []kernel.BFloat16, state []vector, l vectorMap, epsilon float32) {
	l.ofNormalized(state, epsilon, func(output int, y float32) { hidden[output] = kernel.BFloat16Of(gelu(y)) })
}

// addToken adds a linear map of in to the state. The rows are few, so a whole block is a team.
//
//gust:kernel
//gust:block mapBlockSize
func addToken(state []float32, in []shortVector, l vectorMap) {
	first, thread := kernel.Block().X*outputsAtOnce, kernel.Thread().X
	mine := thread < outputsAtOnce
	var old, bias float32
	if mine {
		old, bias = state[first+thread], l.Bias[first+thread]
	}
	own := l.multiply(len(in), func(k int) vector { return in[k].widen() }, first, mapBlockSize)
	warps := kernel.SharedUninitialized[[mapBlockSize / kernel.WarpSize]sums]()
	if thread%kernel.WarpSize == 0 {
		warps[thread/kernel.WarpSize] = own
	}
	kernel.Sync()
	if mine {
		var all sums
		for _, warp := range warps {
			all = all.plus(warp)
		}
		state[first+thread] = old + bias + all.product(thread)
	}
}

// With a block for each head, attention would leave most of a GPU idle. So the keys are cut into spans, and a block takes
// one span of one head. A group of neighbouring threads shares a key and its value, a vector each.
const (
	groupSize   = headSize / vectorSize
	groups      = blockSize / groupSize
	keysInGroup = 8
	keysInSpan  = groups * keysInGroup
)

// span is the attention of one head to some of the keys.
type span struct {
	sum   [headSize]float32 // of the weighted values
	total float32           // of the weights
	peak  float32           // the highest score, to which the weights are relative
}

// attendToken is attention for the newest token. The grid has the heads along X, and the spans along Y.
//
//gust:kernel
//gust:block blockSize
func attendToken(spans []span, cache []shortVector, at *cursor) {
	head, thread, newest := kernel.Block().X, kernel.Thread().X, int(at.Position)
	out, first := &spans[head*kernel.GridSize().Y+kernel.Block().Y], kernel.Block().Y*keysInSpan
	unseen := float32(math.Inf(-1))
	if first > newest {
		out.store(0, 0, unseen)
		return
	}

	group, part, width := thread/groupSize, thread%groupSize, kernel.GridSize().X*groupSize
	column := cache[head*groupSize+part:]
	query := column[newest*3*width].widen()
	var scores [keysInGroup]float32
	var values [keysInGroup]shortVector
	for i := range keysInGroup {
		start := min(first+i*groups+group, newest) * 3 * width
		scores[i], values[i] = column[start+width].widen().dot(query), column[start+2*width]
	}
	for distance := 1; distance < groupSize; distance *= 2 {
		for i, other := range kernel.ShuffleXor(scores, distance) {
			scores[i] += other
		}
	}
	peak := unseen
	for i := range scores {
		if first+i*groups+group > newest {
			scores[i] = unseen
		}
		peak = max(peak, scores[i])
	}
	peaks := kernel.SharedUninitialized[[groups]float32]() // BlockMax is slower, since it allows for threads that have ended
	if part == 0 {
		peaks[group] = peak
	}
	kernel.Sync()
	//gust:unroll
	for g := range groups {
		peak = max(peak, peaks[g])
	}

	var sum vector
	var total float32
	for i, score := range scores {
		weight := weigh(score, peak)
		sum, total = sum.plus(weight, values[i].widen()), total+weight
	}
	sums, totals := kernel.SharedUninitialized[[groups][groupSize]vector](), kernel.SharedUninitialized[[blockSize]float32]()
	sums[group][part], totals[thread] = sum, total
	kernel.Sync()
	if thread < headSize {
		var sum, total float32
		//gust:unroll
		for g := range groups {
			sum += sums[g][thread/vectorSize][thread%vectorSize]
			total += totals[g*groupSize]
		}
		out.store(sum, total, peak)
	}
}

// store fills in a span. Each of the first headSize threads has one number of the sum.
func (s *span) store(sum, total, peak float32) {
	thread := kernel.Thread().X
	if thread < headSize {
		s.sum[thread] = sum
	}
	if thread == 0 {
		s.total, s.peak = total, peak
	}
}

// joinSpans finishes attention. It takes a block for each head, which has that many spans.
//
//gust:kernel
//gust:block headSize
func joinSpans(out []kernel.BFloat16, spans []span, count int) {
	spans = spans[kernel.Block().X*count:][:count]
	peak, total, sum := float32(math.Inf(-1)), float32(0), float32(0)
	//gust:unroll 4
	for i := range spans {
		s := &spans[i]
		higher := max(peak, s.peak)
		fade, weight := weigh(peak, higher), weigh(s.peak, higher)
		peak, total, sum = higher, total*fade+s.total*weight, sum*fade+s.sum[kernel.Thread().X]*weight
	}
	out[kernel.Global().X] = kernel.BFloat16Of(sum * inverse(total))
}

// scoreTokens gives each token of the vocabulary its logit, plus noise that grows with the temperature. With Gumbel's
// distribution for the noise, to take the highest score is to sample from softmax(logits / temperature).
//
//gust:kernel
//gust:block mapBlockSize
func scoreTokens(scores []float32, at *cursor, state []vector, l vectorMap, epsilon float32) {
	position, s := at.Position, at.Sampling
	l.ofNormalized(state, epsilon, func(token int, score float32) {
		if s.Temperature > 0 {
			bits := philox.New(s.Seed, uint64(position)<<32|uint64(token)).Uint64()
			uniform := (float32(bits>>41) + 0.5) / (1 << 23) // never 0 or 1
			score -= s.Temperature * kernel.Log(-kernel.Log(uniform))
		}
		scores[token] = score
	})
}

// candidate is a token that may be chosen.
type candidate struct {
	score float32
	token int32
}

func (c candidate) better(other candidate) candidate {
	if other.score > c.score {
		return other
	}
	return c
}

// findFinalists takes a thread for each score, and keeps the best of each block.
//
//gust:kernel
//gust:block blockSize
func findFinalists(finalists []candidate, scores []float32) {
	token := min(kernel.Global().X, len(scores)-1)
	best := kernel.BlockReduce(candidate{scores[token], int32(token)}, candidate.better)
	if kernel.Thread().X == 0 {
		finalists[kernel.Block().X] = best
	}
}

// chooseToken takes the token with the highest score, makes it the newest, and starts its state. It takes one block.
//
//gust:kernel
//gust:block blockSize
func chooseToken(chosen *int32, at *cursor, state []float32, finalists []candidate, e embedding) {
	next := int(at.Position) + 1
	best := candidate{score: float32(math.Inf(-1))}
	for i := kernel.Thread().X; i < len(finalists); i += blockSize {
		best = best.better(finalists[i])
	}
	best = kernel.BlockReduce(best, candidate.better)
	if kernel.Thread().X == 0 {
		*chosen, at.Position = best.token, int32(next)
	}
	if next*len(state) < len(e.Positions) {
		e.start(state, int(best.token), next)
	}
}
