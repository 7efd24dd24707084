package main

import (
	"math"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
)

// These kernels work on a row for each token of the prompt. Their time goes into products of matrices, so they use tiles.

// embedPrompt starts the states, and sets the cursor to the end of the prompt. It takes a block for each token.
//
//gust:kernel
//gust:block blockSize
func embedPrompt(states []float32, at *cursor, prompt []int32, e embedding, width int, end cursor) {
	if kernel.Global().X == 0 {
		*at = end
	}
	position := kernel.Block().X
	e.start(states[position*width:][:width], int(prompt[position]), position)
}

// normalizeRows scales each row to a mean square of 1. It takes a warp for each row, which has that many vectors.
//
//gust:kernel
//gust:block blockSize
func normalizeRows(out []shortVector, states []vector, vectors int, epsilon float32) {
	start := kernel.Global().X / kernel.WarpSize * vectors
	if start >= len(out) {
		return
	}
	out, state := out[start:][:vectors], states[start:][:vectors]
	var squares float32
	//gust:unroll 3
	for i := kernel.Lane(); i < vectors; i += kernel.WarpSize {
		squares += state[i].dot(state[i])
	}
	scale := normalScale(kernel.WarpSum(squares), vectors, epsilon)
	//gust:unroll 3
	for i := kernel.Lane(); i < vectors; i += kernel.WarpSize {
		var normal shortVector
		for j, x := range state[i] {
			normal[j] = kernel.BFloat16Of(scale * x)
		}
		out[i] = normal
	}
}

// tileSize is the part of a product that one block computes. The sides of a tile are powers of two,
// so a block has two tiles side by side, with left and right columns.
type tileSize interface {
	size() (rows, left, right int)
}

type (
	smallTile  struct{}
	mediumTile struct{}
	largeTile  struct{}
)

func (smallTile) size() (rows, left, right int)  { return 64, 64, 32 }
func (mediumTile) size() (rows, left, right int) { return 128, 128, 16 }
func (largeTile) size() (rows, left, right int)  { return 128, 128, 64 }

// tileMap is a linear map, as a kernel with tiles takes it.
type tileMap struct {
	Matrix tile.Matrix[kernel.BFloat16]
	Bias   tile.Matrix[float32]
}

// mapRows sets out to a linear map of in, and then applies GELU if activate is set.
//
//gust:kernel
func mapRows[S tileSize](out, in tile.Matrix[kernel.BFloat16], l tileMap, activate bool) {
	start := func(_, _, rows, cols int) tile.Of[float32] { return tile.Zeros[float32](rows, cols) }
	multiply[S](in, l, start, func(row, col int, sum tile.Of[float32]) {
		if activate {
			sum = tile.Map(sum, gelu)
		}
		out.Store(row, col, tile.Convert[kernel.BFloat16](sum))
	})
}

// addRows adds a linear map of in to the states.
//
//gust:kernel
func addRows[S tileSize](states tile.Matrix[float32], in tile.Matrix[kernel.BFloat16], l tileMap) {
	multiply[S](in, l, states.Load, states.Store)
}

// multiply adds the block's part of a linear map to the tiles from start, and passes the sums to finish.
func multiply[S tileSize](in tile.Matrix[kernel.BFloat16], l tileMap,
	start func(row, col, rows, cols int) tile.Of[float32], finish func(row, col int, sum tile.Of[float32])) {
	const depth = 64
	var s S
	rows, left, right := s.size()
	row, col := kernel.Block().Y*rows, kernel.Block().X*(left+right)

	// These loads come first, so that they are under way together with those of the first factors.
	leftSum := tile.Add(start(row, col, rows, left), l.Bias.Load(0, col, 1, left))
	rightSum := tile.Add(start(row, col+left, rows, right), l.Bias.Load(0, col+left, 1, right))
	for k := 0; k < in.Cols; k += depth {
		x := in.Load(row, k, rows, depth)
		leftSum = tile.Dot(x, l.Matrix.Load(col, k, left, depth).T(), leftSum)
		rightSum = tile.Dot(x, l.Matrix.Load(col+left, k, right, depth).T(), rightSum)
	}
	finish(row, col, leftSum)
	finish(row, col+left, rightSum)
}

// A block of attendRows takes this many queries, and this many keys in each step.
const queryRows, keyRows = 64, 128

// attendRows is causal attention, computed as FlashAttention does. The grid has the heads along X, and the queries along Y.
//
//gust:kernel
func attendRows(out, cache tile.Matrix[kernel.BFloat16]) {
	col := kernel.Block().X * headSize
	row := (kernel.GridSize().Y - 1 - kernel.Block().Y) * queryRows // the blocks with the most work start first

	// For each query: the highest score so far, the sum of the weights, and that of the weighted values.
	unseen := float32(math.Inf(-1))
	peak, total, sum := tile.Full(queryRows, 1, unseen), tile.Zeros[float32](queryRows, 1), tile.Zeros[float32](queryRows, headSize)
	queries := cache.Load(row, col, queryRows, headSize)
	for first := 0; first <= row; first += keyRows {
		keys := cache.Load(first, out.Cols+col, keyRows, headSize)
		scores := tile.Dot(queries, keys.T(), tile.Zeros[float32](queryRows, keyRows))
		if lead := row - first; lead < keyRows { // only the last step has keys that come after their query
			scores = tile.MapAt(scores, func(query, key int, score float32) float32 {
				if key > query+lead {
					return unseen
				}
				return score
			})
		}
		higher := tile.Max(peak, tile.RowMax(scores))
		weights, fade := tile.Map2(scores, higher, weigh), tile.Map2(peak, higher, weigh)
		peak, total = higher, tile.Map3(total, fade, tile.RowSum(weights), kernel.FMA)
		values := cache.Load(first, 2*out.Cols+col, keyRows, headSize)
		sum = tile.Dot(tile.Convert[kernel.BFloat16](weights), values, tile.Mul(sum, fade))
	}
	share := tile.Map(total, func(total float32) float32 { return 1 / total })
	out.Store(row, col, tile.Convert[kernel.BFloat16](tile.Mul(sum, share)))
}
