package tensorcore_test

import (
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
)

//go:generate go tool gust build

// problem is a product of M × K and K × N.
type problem struct {
	M, N, K int
	Pad     int // elements after each row
	Shift   int // how far the first tiles start before the matrices
}

func matrix[E tile.Element](data []E, rows, cols int, p problem) tile.Matrix[E] {
	return tile.Matrix[E]{Data: data, Rows: rows, Cols: cols, Stride: cols + p.Pad}
}

// A form gives the tiles of a product, and says which factors are stored transposed.
type form interface {
	tiles() (m, n, k int)
	transposed() (a, b bool)
}

type (
	large  struct{ straight }
	tall   struct{ rightTurned }
	wide   struct{ straight }
	narrow struct{ bothTurned }
	small  struct{ straight }
	square struct{ rightTurned }
	deep   struct{ straight }

	straight    struct{}
	rightTurned struct{}
	bothTurned  struct{}
)

func (large) tiles() (m, n, k int)  { return 128, 256, 64 }
func (tall) tiles() (m, n, k int)   { return 256, 64, 128 }
func (wide) tiles() (m, n, k int)   { return 64, 256, 16 }
func (narrow) tiles() (m, n, k int) { return 64, 32, 16 }
func (small) tiles() (m, n, k int)  { return 32, 16, 32 }
func (square) tiles() (m, n, k int) { return 64, 64, 64 }
func (deep) tiles() (m, n, k int)   { return 64, 32, 32 }

func (straight) transposed() (a, b bool)    { return false, false }
func (rightTurned) transposed() (a, b bool) { return false, true }
func (bothTurned) transposed() (a, b bool)  { return true, true }

func factor[E tile.Element](data []E, rows, cols int, p problem, turned bool, row, col, height, width int) tile.Of[E] {
	if turned {
		return matrix(data, cols, rows, p).Load(col, row, width, height).T()
	}
	return matrix(data, rows, cols, p).Load(row, col, height, width)
}

//gust:kernel
//gust:gpu
func product[F form, S tile.Number, R, E tile.Element](c []R, a, b []E, p problem) {
	var f F
	m, n, k := f.tiles()
	aTurned, bTurned := f.transposed()
	row, col, sum := kernel.Block().Y*m-p.Shift, kernel.Block().X*n-p.Shift, tile.Zeros[S](m, n)
	for at := -p.Shift; at < p.K; at += k {
		sum = tile.Dot(factor(a, p.M, p.K, p, aTurned, row, at, m, k), factor(b, p.K, p.N, p, bTurned, at, col, k, n), sum)
	}
	matrix(c, p.M, p.N, p).Store(row, col, tile.Convert[R](sum))
}

//gust:kernel
//gust:gpu
func productTF32(c, a, b []float32, p problem) {
	m, n, k := deep{}.tiles()
	row, col, sum := kernel.Block().Y*m-p.Shift, kernel.Block().X*n-p.Shift, tile.Zeros[float32](m, n)
	for at := -p.Shift; at < p.K; at += k {
		sum = tile.DotTF32(matrix(a, p.M, p.K, p).Load(row, at, m, k), matrix(b, p.K, p.N, p).Load(at, col, k, n), sum)
	}
	matrix(c, p.M, p.N, p).Store(row, col, sum)
}

type half = kernel.Half

// squash keeps the numbers whole and small, so that no result depends on the order of a sum.
func squash(x float32) half { return kernel.HalfOf(float32(int32(x) % 4)) }

// chained works as attention does: on a part of each matrix, for as many steps as its place says, with a
// product that is the next one's factor.
//
//gust:kernel
//gust:gpu
func chained(c, a, b []half, p problem) {
	const step = 64
	part := func(data []half) tile.Matrix[half] {
		return matrix(data, p.M, p.N, p).View(kernel.Block().Y*(p.M/2), 0, p.M/2, p.N)
	}
	out, q, k, row := part(c), part(a), part(b), kernel.Block().X*step
	queries, peak, sum := q.Load(row, 0, step, step), tile.Zeros[float32](step, 1), tile.Zeros[float32](step, step)
	for key := 0; key <= row; key += step {
		scores := tile.Dot(queries, k.Load(key, 0, step, step).T(), tile.Zeros[float32](step, step))
		if key == row {
			scores = tile.MapAt(scores, func(i, j int, x float32) float32 { return x + float32(i-3*j) })
		}
		peak = tile.Max(peak, tile.RowMax(scores))
		sum = tile.Dot(tile.Map(tile.Sub(scores, peak), squash), q.Load(key, 0, step, step), sum)
	}
	out.Store(row, 0, tile.Convert[half](tile.Add(sum, peak)))
}

// shuffled has every operation that moves elements between warps.
//
//gust:kernel
//gust:gpu
func shuffled(c, a, b []half, p problem) {
	out, x, y := matrix(c, p.M, p.N, p), matrix(a, p.M, p.N, p), matrix(b, p.M, p.N, p)
	first := tile.Dot(x.Load(0, 0, 16, 32), y.Load(8, 8, 32, 64), tile.Convert[float32](x.Load(3, 5, 16, 64)))
	second := tile.Dot(tile.Map(first, squash), tile.Map(tile.Add(first.T().T(), tile.ColMin(first)), squash).T(), tile.Zeros[float32](16, 16))
	out.Store(0, 0, tile.Convert[half](second.T()))
	out.Store(16, 0, tile.Convert[half](tile.ColSum(first)))
	out.Store(17, 1, tile.Convert[half](tile.RowSum(first)))
	out.Store(17, 2, tile.Convert[half](tile.ColMax(tile.RowMin(first))))
}

// reduced is like shuffled, with several warps in both directions.
//
//gust:kernel
//gust:gpu
func reduced(c, a, b []half, p problem) {
	out, x, y := matrix(c, p.M, p.N, p), matrix(a, p.M, p.N, p), matrix(b, p.M, p.N, p)
	first := tile.Dot(x.Load(0, 0, 32, 16), y.Load(0, 0, 16, 32), tile.Zeros[float32](32, 32))
	second := tile.Dot(tile.Map(first, squash), tile.Map(first.T(), squash), tile.Add(tile.RowMax(first), tile.ColSum(first)))
	out.Store(0, 0, tile.Convert[half](second))
	out.Store(32, 0, tile.Convert[half](tile.RowMin(second).T()))
	out.Store(33, 0, tile.Convert[half](tile.RowMax(tile.ColMin(second))))
	out.Store(34, 1, tile.Convert[half](tile.ColMax(tile.RowSum(first))))
}

// inPlace multiplies what it has itself stored.
//
//gust:kernel
//gust:gpu
func inPlace(c, a, b []half, p problem) {
	out, x, y := matrix(c, p.M, p.N, p), matrix(a, p.M, p.N, p), matrix(b, p.M, p.N, p)
	out.Store(0, 0, x.Load(0, 0, 64, 64))
	for range p.K / 16 {
		out.Store(0, 0, tile.Map(tile.Dot(out.Load(0, 0, 64, 64).T(), y.Load(0, 0, 64, 64), tile.Full[float32](64, 64, 1)), squash))
	}
}

// striding has a loop over the tiles of c around the loop of a product, which skips some steps.
//
//gust:kernel
//gust:gpu
func striding(c, a, b []half, p problem) {
	out, x, y := matrix(c, p.M, p.N, p), matrix(a, p.M, p.N, p), matrix(b, p.M, p.N, p)
	for row := 0; row < p.M; row += 64 {
		sum := tile.Zeros[float32](64, 64)
		for at := 0; at < p.N; at += 16 {
			right := y.Load(at, 0, 16, 64)
			if at != 16 {
				sum = tile.Dot(x.Load(row, at, 64, 16), right, sum)
			}
		}
		out.Store(row, 0, tile.Convert[half](sum))
	}
}

// sideBySide adds to four sums in one loop, and goes around all its stages. Its last store overlaps the one before it,
// and the first starts before the matrix.
//
//gust:kernel
//gust:gpu
func sideBySide(c, a, b []half, p problem) {
	out, x, y := matrix(c, p.M, p.N, p), matrix(a, p.M, p.N, p), matrix(b, p.M, p.N, p)
	var sums [4]tile.Of[float32]
	for at := 0; at < p.M; at += 8 {
		left := x.Load(at, 0, 64, 16)
		sums[0] = tile.Dot(left, y.Load(at, 0, 32, 16).T(), sums[0])
		sums[1] = tile.Dot(left, y.Load(at, 16, 16, 16).T(), sums[1])
		sums[2] = tile.Dot(left, y.Load(at, 0, 16, 32), sums[2])
		sums[3] = tile.Dot(left, y.Load(at, 32, 16, 32), sums[3])
	}
	out.Store(-3, -8, tile.Convert[half](sums[0]))
	out.Store(-3, 24, tile.Convert[half](sums[1]))
	out.Store(61, 0, tile.Convert[half](sums[2]))
	out.Store(64, 24, tile.Convert[half](sums[3]))
}

// withThreads has ordinary code beside its tiles.
//
//gust:kernel
//gust:gpu
func withThreads(c, a, b []half, p problem) {
	sum := tile.Zeros[float32](64, 64)
	for at := 0; at < p.N; at += 32 {
		sum = tile.Dot(matrix(a, p.M, p.N, p).Load(0, at, 64, 32), matrix(b, p.M, p.N, p).Load(at, 0, 32, 64), sum)
	}
	matrix(c, p.M, p.N, p).Store(0, 0, tile.Convert[half](sum))
	kernel.Sync()
	c[kernel.Thread().X] = c[kernel.Thread().X].Add(kernel.HalfOf(1))
}

// faulting fails in one block, between a load and its product.
//
//gust:kernel
//gust:gpu
func faulting(c, a, b []half, p problem) {
	row := 64 * kernel.Block().Y
	left := matrix(a, p.M, p.N, p).Load(row, 0, 64, 64)
	col := 1 / (kernel.Block().Y - 1) / 2 * 64
	matrix(c, p.M, p.N, p).Store(row, 0, tile.Convert[half](tile.Dot(left, matrix(b, p.M, p.N, p).Load(0, col, 64, 64), tile.Zeros[float32](64, 64))))
}
