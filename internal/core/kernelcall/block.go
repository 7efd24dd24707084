package kernelcall

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/core/failure"
)

// chooseBlock returns a block whose grid over a range is within l, if there is one. It
// has the preferred number of threads where the range can use them.
func (l *Limits) chooseBlock(extent [3]int) ([3]int, error) {
	var block, useful [3]int
	for axis, n := range extent {
		n = max(n, 1)
		block[axis] = blocks(n, l.Grid[axis])
		useful[axis] = powerOfTwo(min(n, l.Threads))
	}
	if !l.allows(block) {
		axis := l.tightestAxis(block)
		return block, failure.Invalidf("a range of %v threads takes more than the device's %d blocks in %c, with any block that the kernel allows; "+
			"split the range between launches", extent, l.Grid[axis], axes[axis])
	}
	// Powers of two make whole warps.
	for axis := range block {
		rounded := block
		rounded[axis] = powerOfTwo(block[axis])
		if l.allows(rounded) {
			block = rounded
		}
	}
	grow := func(axis, most int) {
		others := block[0] * block[1] * block[2] / block[axis]
		block[axis] = max(block[axis], min(most, l.Block[axis], l.Preferred/others))
	}
	// A warp goes along x first, where memory is usually contiguous.
	grow(0, min(useful[0], warp))
	grow(1, useful[1])
	grow(0, useful[0])
	grow(2, useful[2])
	// A smaller block than a warp saves nothing, and would leave warp operations short of lanes.
	grow(0, warp/(block[1]*block[2]))
	return block, nil
}

func (l *Limits) allows(block [3]int) bool {
	return block[0] <= l.Block[0] && block[1] <= l.Block[1] && block[2] <= l.Block[2] && block[0]*block[1]*block[2] <= l.Threads
}

// tightestAxis returns the axis that is most to blame for a block that l does not allow.
func (l *Limits) tightestAxis(block [3]int) int {
	for axis, n := range block {
		if n > l.Block[axis] {
			return axis
		}
	}
	return slices.Index(block[:], slices.Max(block[:]))
}

// powerOfTwo rounds a positive n up.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }
