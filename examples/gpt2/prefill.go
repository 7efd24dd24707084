package main

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

type shortMatrix = MatrixArg[kernel.BFloat16]

// prefill submits the work on all the tokens of a prompt at once. It fills the caches, and chooses the first new token.
func (m *model) prefill(q *gust.Queue, end cursor) error {
	length := int(end.Position) + 1
	rows := func(data *gust.Buffer[kernel.BFloat16], cols int) shortMatrix {
		return shortMatrix{Data: data, Rows: length, Cols: cols}
	}
	states := MatrixArg[float32]{Data: m.states, Rows: length, Cols: m.Width}
	narrow, hidden := rows(m.narrowRows, m.Width), rows(m.hiddenRows, m.Hidden)

	multiprocessors := max(q.Device().Info().Multiprocessors, 1)
	read := func(out shortMatrix, l linear, activate bool) {
		normal := shortVectors(m.narrowRows.Slice(0, length*m.Width))
		q.Launch(launch.Over(length*kernel.WarpSize), normalizeRowsCall(normal, vectors(m.states), m.Width/vectorSize, m.Epsilon))
		t := bestTiling(m.tilings, length, out.Cols, multiprocessors)
		q.Launch(launch.Grid(t.grid(length, out.Cols)), t.mapRows(out, narrow, l.asTiles(), activate))
	}
	write := func(l linear, in shortMatrix) {
		t := bestTiling(m.tilings, length, m.Width, multiprocessors)
		q.Launch(launch.Grid(t.grid(length, m.Width)), t.addRows(states, in, l.asTiles()))
	}

	q.Launch(launch.Grid(length), embedPromptCall(m.states, m.cursor, m.prompt, m.embedding, m.Width, end))
	for _, l := range m.layers {
		cache := rows(l.cache, 3*m.Width)
		read(cache, l.query, false)
		q.Launch(launch.Grid(m.Heads, divideUp(length, queryRows)), attendRowsCall(narrow, cache))
		write(l.combine, narrow)
		read(hidden, l.expand, true)
		write(l.shrink, hidden)
	}
	m.predict(q, m.chosen.Slice(0, 1), m.states.Slice((length-1)*m.Width, length*m.Width))
	return nil
}

func (l linear) asTiles() tileMapArg {
	outputs := l.bias.Len()
	return tileMapArg{
		Matrix: shortMatrix{Data: l.matrix, Rows: outputs, Cols: l.matrix.Len() / outputs},
		Bias:   MatrixArg[float32]{Data: l.bias, Rows: 1, Cols: outputs},
	}
}

// tiling is the kernels for one size of tile.
type tiling struct {
	rows, cols int
	mapRows    func(out, in shortMatrix, l tileMapArg, activate bool) launch.Call
	addRows    func(states MatrixArg[float32], in shortMatrix, l tileMapArg) launch.Call
}

// With 1,024 tokens, these cut the results of 768, 2,304 and 3,072 columns into 128 tiles each.
// An H100 has 132 multiprocessors.
var tilings = []tiling{tilingOf[smallTile](), tilingOf[mediumTile](), tilingOf[largeTile]()}

func tilingOf[S tileSize]() tiling {
	var s S
	rows, left, right := s.size()
	return tiling{rows, left + right, mapRowsCall[S], addRowsCall[S]}
}

func (t tiling) grid(rows, cols int) (across, down int) {
	return divideUp(cols, t.cols), divideUp(rows, t.rows)
}

// bestTiling returns the tiling with which the busiest multiprocessor has the least to do for a result of that size.
// Package tune could measure that, but would take far longer than the one prompt that it was to speed up.
func bestTiling(choices []tiling, rows, cols, multiprocessors int) tiling {
	const loadCost = 64 // fetching a factor takes about as long as this many multiplications
	cost := func(t tiling) int {
		across, down := t.grid(rows, cols)
		return divideUp(across*down, multiprocessors) * (t.rows*t.cols + loadCost*(t.rows+t.cols))
	}
	return slices.MinFunc(choices, func(a, b tiling) int { return cmp.Compare(cost(a), cost(b)) })
}

func divideUp(a, b int) int { return (a + b - 1) / b }
