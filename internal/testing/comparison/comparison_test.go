package comparison

import (
	"math"
	"testing"

	"github.com/gustgpu/gust/launch"
)

// A comparison that overlooked a difference would pass on every device.
func TestEachDifferenceIsSeen(t *testing.T) {
	one := math.Float64bits(1)
	c := Case{
		Blocks: 2, Block: [3]int{2, 3, 1}, Out: []uint64{one, 7}, Text: "a\nb\n",
		Panics: map[int]Panic{9: {"runtime error: integer divide by zero", 12}, 10: {"-3", 0}},
	}
	right := func() result {
		fault := &launch.FaultError{Block: [3]int{1}, Thread: [3]int{1, 1}, Line: 12, Reason: "integer divide by zero"}
		return result{[]uint64{one, 7}, fault, "b\na\n"}
	}
	if problem := c.differs(right()); problem != "" {
		t.Errorf("the right result gives: %s", problem)
	}
	for name, spoil := range map[string]func(*result){
		"last bit":     func(r *result) { r.out[0]++ },
		"last word":    func(r *result) { r.out[1] = 0 },
		"lost line":    func(r *result) { r.text = "a\n" },
		"no fault":     func(r *result) { r.fault = nil },
		"other block":  func(r *result) { r.fault.Block[0] = 0 },
		"other thread": func(r *result) { r.fault.Thread[1] = 0 },
		"other line":   func(r *result) { r.fault.Line++ },
		"other reason": func(r *result) { r.fault.Reason = "nil pointer dereference" },
		"lost sign":    func(r *result) { r.fault.Thread, r.fault.Reason = [3]int{0, 2}, "panic: 3" },
	} {
		got := right()
		spoil(&got)
		if c.differs(got) == "" {
			t.Errorf("%s is overlooked", name)
		}
	}
}
