package parallel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/parallel"
)

// noise returns n elements with random bytes.
func noise[T any](r *rig, n int) []T {
	data := make([]T, n)
	bytes := memory.Bytes(data)
	for i := range bytes {
		bytes[i] = byte(r.random.Uint32())
	}
	return data
}

func checkGather[T any, I parallel.Index](r *rig, sizes []int) {
	for _, n := range sizes {
		data := noise[T](r, 1+r.random.IntN(2*n+1))
		indices, want := generate(n, func() I { return I(r.random.IntN(len(data))) }), make([]T, n)
		for i, from := range indices {
			want[i] = data[from]
		}
		dst := poisoned[T](r, n)
		parallel.Gather(r.q, dst, upload(r, data), upload(r, indices))
		expect(r, "gather", dst, want)
	}
}

// checkScatter repeats indices, in a dst that is shorter than src, and in one that is much longer.
func checkScatter[T comparable, I parallel.Index](r *rig, sizes []int) {
	for _, n := range sizes {
		for _, stride := range []int{1, 8} {
			data, old := noise[T](r, n), noise[T](r, stride*(n/2+1))
			indices := generate(n, func() I { return I(stride * r.random.IntN(n/2+1)) })
			allowed := make([][]T, len(old))
			for i, to := range indices {
				allowed[to] = append(allowed[to], data[i])
			}
			dst := upload(r, old)
			parallel.Scatter(r.q, dst, upload(r, data), upload(r, indices))
			for i, got := range download(r, dst) {
				if allowed[i] == nil {
					allowed[i] = old[i : i+1]
				}
				if !slices.Contains(allowed[i], got) {
					r.Fatalf("scatter of %d: element %d is %v, want one of %v", n, i, got, allowed[i])
				}
			}
		}
	}
}

func checkTranspose[T any](r *rig, shapes [][2]int) {
	for _, shape := range shapes {
		rows, columns := shape[0], shape[1]
		data, want := noise[T](r, rows*columns), make([]T, rows*columns)
		for i, x := range data {
			want[i%columns*rows+i/columns] = x
		}
		src := upload(r, data)
		dst := src
		if r.random.IntN(3) > 0 {
			dst = poisoned[T](r, len(data))
		}
		parallel.Transpose(r.q, dst, src, rows, columns)
		expect(r, fmt.Sprint("transpose of ", shape), dst, want)
	}
}

func checkMoves[T comparable, I parallel.Index](t *testing.T, sizes []int, shapes [][2]int) {
	t.Run(fmt.Sprintf("%T", *new(T)), func(t *testing.T) {
		r := newRig(t)
		checkGather[T, I](r, sizes)
		checkScatter[T, I](r, sizes)
		checkTranspose[T](r, shapes)
	})
}

func TestMovesOfAnyType(t *testing.T) {
	type (
		row   int32
		point struct{ X, Y, Z int32 }
	)
	sizes := []int{0, 1, 3, 4, 5, 257, 514, 1023, 1025}
	shapes := [][2]int{{0, 0}, {0, 3}, {1, 7}, {7, 1}, {2, 2}, {64, 64}, {65, 33}, {63, 97}, {3, 1025}, {2049, 2}, {130, 17}, {17, 130}}
	checkMoves[uint8, int](t, sizes, shapes)
	checkMoves[int16, uint32](t, sizes, shapes)
	checkMoves[uint32, row](t, sizes, shapes)
	checkMoves[int, uint64](t, sizes, shapes)
	checkMoves[[3]uint8, int32](t, sizes, shapes[4:9])
	checkMoves[[5]uint16, int](t, sizes[:6], shapes[4:7])
	checkMoves[point, uint32](t, sizes, shapes[4:9])
	checkMoves[[2]uint64, int32](t, sizes, shapes[4:7])
	checkMoves[[3]uint64, uint32](t, sizes[:6], shapes[4:7])
	checkMoves[[1031]uint32, int](t, []int{2, 37}, [][2]int{{2, 3}})
}

// A CPU needs this many for several chunks, and this much memory to scatter on several cores.
func TestMovesInSeveralChunks(t *testing.T) {
	r := newRig(t)
	if r.q.Device().Info().Runtime != "cpu" {
		t.Skip("needs device cpu")
	}
	const n = 1<<16 + 1
	checkGather[uint16, int32](r, []int{n})
	checkSharedScatter[int](r, 8<<20, r.random.Perm(n))
	checkSharedScatter[[3]int32](r, 4<<20, r.random.Perm(n))
	checkSharedScatter[[3]uint8](r, 4<<20, r.random.Perm(n))
	checkSharedScatter[[3]int32](r, 4<<20, slices.Sorted(slices.Values(r.random.Perm(n))))
	at := 0
	checkSharedScatter[int32](r, 0, generate(n, func() int { at += n / 3; return at % n })) // n is a prime
	checkSharedScatter[[7]int32](r, 8<<20, r.random.Perm(n))
}

// checkSharedScatter spreads a permutation over some bytes.
func checkSharedScatter[T comparable](r *rig, bytes int, indices []int) {
	n := len(indices)
	stride := bytes/memory.SizeOf[T]()/n + 1
	data, want := noise[T](r, n), make([]T, stride*n)
	for i := range indices {
		indices[i] = stride*indices[i] + stride - 1
		want[indices[i]] = data[i]
	}
	dst := upload(r, make([]T, len(want)))
	parallel.Scatter(r.q, dst, upload(r, data), upload(r, indices))
	expect(r, "scatter", dst, want)
}

func TestMovesOfAViewThatIsLessAlignedThanItsSize(t *testing.T) {
	r := newRig(t)
	whole, err := gust.Upload(r.Context(), r.q, []byte{0, 1, 2, 3, 4, 5, 6, 7, 8})
	r.check(err)
	defer whole.Close()
	dst := poisoned[[4]byte](r, 2)
	parallel.Gather(r.q, dst, gust.Reinterpret[[4]byte](whole.Slice(1, 9)), upload(r, []int{1, 0}))
	expect(r, "gather", dst, [][4]byte{{5, 6, 7, 8}, {1, 2, 3, 4}})
}

func TestScatterInSeveralRounds(t *testing.T) {
	parallel.LimitClaims(t, 100)
	checkScatter[[3]uint8, int](newRig(t), []int{100, 101, 350})
}

func TestMovesInPlace(t *testing.T) {
	r := newRig(t)
	const n = 3000
	order, data := r.random.Perm(n), noise[int](r, n)
	x, indices := upload(r, data), upload(r, order)
	parallel.Gather(r.q, x, x, indices)
	parallel.Scatter(r.q, x, x, indices)
	expect(r, "there and back", x, data)

	twice, inverse := make([]int, n), make([]int, n)
	for i, j := range order {
		twice[i], inverse[j] = order[j], i
	}
	parallel.Iota(r.q, x, 0)
	other := upload(r, order)
	parallel.Scatter(r.q, other, x, other)
	expect(r, "scatter into its indices", other, inverse)
	parallel.Gather(r.q, indices, indices, indices)
	expect(r, "gather into its indices", indices, twice)
}

func checkOutOfRange[T any, I parallel.Index](r *rig, index I) {
	reason := fmt.Sprintf("index out of range [%d] with length 5", index)
	for _, at := range []int{1, 4} {
		indices := []I{0, 1, 2, 3, 4}
		indices[at] = index
		dst, src, list := poisoned[T](r, 5), poisoned[T](r, 5), upload(r, indices)
		faulted(r, parallel.Gather(r.q, dst, src, list), dst, reason)
		faulted(r, parallel.Scatter(r.q, dst, src, list), dst, reason)
	}
}

func TestAnIndexOutOfRangeIsAFault(t *testing.T) {
	r := newRig(t)
	checkOutOfRange[uint32, int32](r, -1)
	checkOutOfRange[uint8, uint32](r, 1<<32-1)
	checkOutOfRange[uint32, int](r, 5)
	checkOutOfRange[[8]uint64, int](r, 5)
	checkOutOfRange[[4]uint64, int](r, 1<<62) // times the element's size, it is 0
}

func TestMovesMistakes(t *testing.T) {
	r := newRig(t)
	x, y, indices := poisoned[int](r, 6), poisoned[int](r, 6), upload(r, []int32{0, 1, 2})
	r.refused(parallel.Gather(r.q, x, y, indices), "dst has 6 elements, and needs 3, as many as indices")
	r.refused(parallel.Gather(r.q, x.Slice(0, 3), x, indices), "dst overlaps a part of src")
	r.refused(parallel.Scatter(r.q, x, y, indices), "indices has 3 elements, and needs 6, as many as src")
	r.refused(parallel.Scatter(r.q, x, y.Slice(0, 3), x.Slice(3, 6)), "dst overlaps a part of indices")
	r.refused(parallel.Gather[int, int](r.q, x, y, nil), "indices: the buffer is nil")
	r.refused(parallel.Transpose(r.q, x, y, 2, 4), "src has 6 elements, which are not 2 rows of 4 columns")
	r.refused(parallel.Transpose(r.q, x, y, -2, -3), "not -2 rows")
	r.refused(parallel.Transpose(r.q, x, y, 1<<62+1, 4), "src has 6 elements")
	r.refused(parallel.Transpose(r.q, x.Slice(0, 4), y, 2, 3), "dst has 4 elements")
}
