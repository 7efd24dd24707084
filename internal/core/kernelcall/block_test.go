package kernelcall_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

func over(extent []int) (c kernelcall.Config) {
	switch len(extent) {
	case 1:
		c.SetLine(extent[0])
	case 2:
		c.SetPlane(extent[0], extent[1])
	default:
		c.SetVolume(extent[0], extent[1], extent[2])
	}
	return c
}

// anyBlockFits tries every block.
func anyBlockFits(l *kernelcall.Limits, extent [3]int) bool {
	for x := 1; x <= l.Block[0]; x++ {
		for y := 1; y <= l.Block[1]; y++ {
			for z := 1; z <= l.Block[2] && x*y*z <= l.Threads; z++ {
				if x*l.Grid[0] >= extent[0] && y*l.Grid[1] >= extent[1] && z*l.Grid[2] >= extent[2] {
					return true
				}
			}
		}
	}
	return false
}

func TestAChosenBlockFitsWheneverAnyWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(bits int) int { return 1 + random.IntN(1<<random.IntN(bits+1)) }
	fitted, refused := 0, 0
	for range 20000 {
		l := kernelcall.Limits{Grid: [3]int{upTo(10), upTo(8), upTo(8)}, Block: [3]int{upTo(9), upTo(8), upTo(6)}, Threads: upTo(10)}
		l.Preferred = min(256, l.Threads, l.Block[0])
		extent, rank := [3]int{1, 1, 1}, 1+random.IntN(3)
		for axis := range rank {
			extent[axis] = upTo(11)
		}
		config := over(extent[:rank])
		var s kernelcall.Shape
		err := config.Resolve(&l, &s)
		if !anyBlockFits(&l, extent) {
			refused++
			if !errors.Is(err, failure.ErrInvalid) {
				t.Fatalf("%v within %+v: got %+v, %v", extent, l, s, err)
			}
			continue
		}
		fitted++
		good := err == nil && int(s.Block[0]*s.Block[1]*s.Block[2]) <= l.Threads
		for axis, n := range extent {
			grid, block := int(s.Grid[axis]), int(s.Block[axis])
			good = good && grid <= l.Grid[axis] && block <= l.Block[axis] && (axis < rank || block == 1)
			good = good && grid*block >= n && (grid-1)*block < n
		}
		if !good {
			t.Fatalf("%v within %+v: got %+v, %v", extent[:rank], l, s, err)
		}
	}
	if min(fitted, refused) < 2000 {
		t.Errorf("the sample has %d ranges that fit and %d that do not", fitted, refused)
	}
}

func TestAChosenBlockIsWholeWarpsThatTheRangeUses(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	l := kernelcall.Limits{Grid: [3]int{1<<31 - 1, 65535, 65535}, Block: [3]int{1024, 1024, 64}, Threads: 1024, Preferred: 256}
	for range 20000 {
		extent := make([]int, 3)
		for axis := range extent {
			extent[axis] = 1 + random.IntN(1<<random.IntN(19))
		}
		config := over(extent)
		var s kernelcall.Shape
		if err := config.Resolve(&l, &s); err != nil {
			t.Fatal(err)
		}
		threads := int(s.Block[0] * s.Block[1] * s.Block[2])
		good := threads%32 == 0 && threads >= min(64, extent[0]*extent[1]*extent[2])
		for axis, n := range extent {
			good = good && (int(s.Block[axis]) < 2*n || s.Grid == [3]uint32{1, 1, 1})
		}
		if !good {
			t.Fatalf("%v: got %+v", extent, s)
		}
	}
}

func TestARequiredBlockIsChosen(t *testing.T) {
	l := kernelcall.Limits{Grid: [3]int{100, 100, 100}, Block: [3]int{64, 64, 64}, Threads: 64, Required: [3]int{4, 8, 1}}
	var s kernelcall.Shape
	for _, extent := range [][]int{{100, 100}, {100, 1}, {1, 1, 5}} {
		config := over(extent)
		if err := config.Resolve(&l, &s); err != nil || s.Block != [3]uint32{4, 8, 1} {
			t.Errorf("%v: got %+v, %v", extent, s, err)
		}
	}
	line := over([]int{100})
	if err := line.Resolve(&l, &s); !errors.Is(err, failure.ErrInvalid) {
		t.Errorf("a range of one dimension got %+v, %v", s, err)
	}
}
