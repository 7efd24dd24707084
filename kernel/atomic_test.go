package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// addPairs adds the second number of each pair to the first, and puts the old value in
// the second. If viaShared, the addition takes place in shared memory.
//
//gust:kernel
func addPairs(pairs [][2]float32, viaShared bool) {
	pair := &pairs[kernel.Block().X]
	sum := &pair[0]
	if viaShared {
		sum = kernel.Shared[float32]()
		*sum = pair[0]
	}
	pair[1] = kernel.AtomicAdd(sum, pair[1])
	pair[0] = *sum
}

func TestAtomicAddRoundsAsPlusDoes(t *testing.T) {
	var numbers []float32
	for _, x := range []float32{0, 0x1p-149, 0x1.fffffcp-127, 0x1p-126, 0x1.8p-126, 0x1p-103, 0x1p-102, 0x1.fffffep-102, 0x1p-101, 0x1.000002p-101, 1, math.MaxFloat32} {
		numbers = append(numbers, x, -x)
	}
	var pairs [][2]float32
	for _, x := range numbers {
		for _, y := range numbers {
			pairs = append(pairs, [2]float32{x, y})
		}
	}
	q := newQueue(t, nil)
	for _, viaShared := range []bool{false, true} {
		b := upload(t, q, pairs...)
		check(t, run(t, q, launch.Grid(len(pairs)).Block(1), addPairsCall(b, viaShared)))
		for i, got := range download(t, q, b) {
			x, y := pairs[i][0], pairs[i][1]
			if math.Float32bits(got[0]) != math.Float32bits(x+y) || math.Float32bits(got[1]) != math.Float32bits(x) {
				t.Errorf("shared %t: adding %x to %x gave %x and returned %x, want %x", viaShared, y, x, got[0], got[1], x+y)
			}
		}
	}
}

//gust:kernel
func takeTicket(counter *float32, tickets []float32) {
	tickets[kernel.Global().X] = kernel.AtomicAdd(counter, math.SmallestNonzeroFloat32)
}

func TestAddingSubnormalsIsAtomic(t *testing.T) {
	const threads = 1024
	q := newQueue(t, nil)
	counter, tickets := upload(t, q, float32(0)), upload(t, q, make([]float32, threads)...)
	check(t, run(t, q, launch.Over(threads).Block(64), takeTicketCall(counter, tickets)))
	got := append(download(t, q, tickets), download(t, q, counter)...)
	slices.Sort(got)
	for i, ticket := range got {
		if math.Float32bits(ticket) != uint32(i) {
			t.Fatalf("value %d of the counter is %x", i, ticket)
		}
	}
}
