package cpu

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
)

func TestABudgetBoundsWhatIsHeld(t *testing.T) {
	var space addressSpace
	b := &budget{limit: 1000}
	for range 3 {
		r, err := space.allocate(b, bufferMemory, 600, 4096)
		if err != nil || r.start()%4096 != 0 || space.find(r.end()-1) != r || space.find(r.end()) != nil {
			t.Fatalf("got %+v, %v", r, err)
		}
		if _, err := space.allocate(b, bufferMemory, 401, 1); !errors.Is(err, failure.ErrOutOfMemory) {
			t.Errorf("passing the limit gives %v", err)
		}
		if !space.free(r) || space.free(r) || b.held != 0 || b.garbage != 600 {
			t.Errorf("after the free, %d bytes are held and %d are garbage", b.held, b.garbage)
		}
	}
}

func TestLargeAllocationsDifferInColor(t *testing.T) {
	var space addressSpace
	b, colors := &budget{limit: 4 * leastColored}, map[uint64]bool{}
	for _, align := range []int{1, 1, 4096} {
		r, err := space.allocate(b, bufferMemory, leastColored, align)
		if err != nil {
			t.Fatal(err)
		}
		color := r.start() % colorPeriod / (32 << 10)
		if colors[color] || r.start()%uint64(max(align, alignment)) != 0 || len(r.data) != leastColored || cap(r.data) == leastColored {
			t.Errorf("got %d of %d bytes at %#x", len(r.data), cap(r.data), r.start())
		}
		colors[color] = true
	}
}
