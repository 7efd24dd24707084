package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

type assorted struct {
	flag    bool
	tiny    [2]int8
	short   int16
	_       uint8
	double  float64
	word    uint16
	complex complex64
	last    uint8
}

// parcel has more scalars than a value keeps in registers.
type parcel struct {
	items [3]assorted
	list  [40]int16
}

type parcels struct {
	own, up     parcel
	down        assorted
	flag        bool
	signed      int8
	half        kernel.Half
	same, equal uint32
}

//gust:kernel
func swapParcels(all []parcels) {
	p := &all[kernel.Thread().X]
	item := p.own.items[0]
	p.up, p.down = kernel.ShuffleUp(p.own, 1), kernel.ShuffleDown(item, 2)
	p.flag, p.signed = kernel.ShuffleXor(item.flag, 4), kernel.Shuffle(item.tiny[1], 9)
	p.half = kernel.ShuffleXor(kernel.HalfFromBits(item.word), 31)
	p.same, p.equal = kernel.Match(p.own), kernel.Match(item)
}

func TestShufflesAndMatchesOfAnyValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	want := make([]parcels, kernel.WarpSize)
	for lane := range want {
		own := &want[lane].own
		for i := range own.items {
			n := random.Uint64()
			own.items[i] = assorted{
				flag: n&1 == 0, tiny: [2]int8{int8(n >> 1), int8(n>>9) | -128}, short: int16(n >> 17), double: random.NormFloat64(),
				word: uint16(n >> 33), complex: complex(random.Float32(), random.Float32()), last: uint8(n >> 49),
			}
		}
		for i := range own.list {
			own.list[i] = int16(random.Uint32())
		}
	}
	for lane := 12; lane < 20; lane++ {
		want[lane].own = want[lane%2].own
	}
	want[16].own.list[39]++
	want[17].own.items[0].last++
	want[18].own.items[0].double++

	q := newQueue(t, nil)
	all := upload(t, q, want...)
	check(t, run(t, q, launch.Grid(1).Block(len(want)), swapParcelsCall(all)))
	item := func(lane int) assorted { return want[lane].own.items[0] }
	for lane, got := range download(t, q, all) {
		p := want[lane]
		p.up, p.down = want[max(lane-1, 0)].own, item(lane)
		if lane+2 < len(want) {
			p.down = item(lane + 2)
		}
		p.flag, p.signed, p.half = item(lane^4).flag, item(9).tiny[1], kernel.HalfFromBits(item(lane^31).word)
		for other := range want {
			if want[other].own == p.own {
				p.same |= 1 << other
			}
			if item(other) == item(lane) {
				p.equal |= 1 << other
			}
		}
		if got != p {
			t.Fatalf("lane %d has\n%v, want\n%v", lane, got, p)
		}
	}
}

// Peers gives each thread the set of the lanes that have its number. Those with a 1 leave first.
//
//gust:kernel
func Peers(x []float32) {
	v := x[kernel.Lane()]
	if v == 1 {
		return
	}
	x[kernel.Lane()] = float32(kernel.Match(v))
}

func ExampleMatch() {
	nan := float32(math.NaN())
	fmt.Println(apply(launch.Grid(1).Block(6), []float32{7, nan, 7, nan, 1, 0}, PeersCall))
	// Output: [5 10 5 10 1 32] <nil>
}
