package pack

import (
	"github.com/gustgpu/gust/internal/failure"
)

// Config is the shape of a launch as its caller gave it.
type Config struct {
	extent, block [3]int
	rank          uint8 // how many extents were given; 0 in the zero Config
	inThreads     bool  // the extent counts threads, not blocks
	hasBlock      bool
	badRank       bool
	shared        int
}

func triple(counts []int) (t [3]int, ok bool) {
	t = [3]int{1, 1, 1}
	copy(t[:], counts)
	return t, len(counts) >= 1 && len(counts) <= len(t)
}

// NewConfig returns a launch over extent, which counts threads or else blocks.
func NewConfig(extent []int, inThreads bool) Config {
	t, ok := triple(extent)
	return Config{extent: t, rank: uint8(min(len(extent), 3)), inThreads: inThreads, badRank: !ok}
}

// WithBlock returns c with that many threads in a block.
func (c Config) WithBlock(threads []int) Config {
	t, ok := triple(threads)
	c.block, c.hasBlock, c.badRank = t, true, c.badRank || !ok
	return c
}

// WithShared returns c with that many bytes of dynamic shared memory.
func (c Config) WithShared(bytes int) Config {
	c.shared = bytes
	return c
}

// Limits are what one kernel allows on one device.
type Limits struct {
	Grid, Block [3]int
	Threads     int // in a block
	Preferred   int // the threads of a block whose size the caller leaves open
	Shared      int // dynamic shared memory, in bytes
}

// Shape is a launch as a driver takes it.
type Shape struct {
	Grid, Block [3]uint32
	Shared      uint32
}

// Empty reports whether there is no work, and so must be no launch.
func (s *Shape) Empty() bool { return s.Grid[0] == 0 || s.Grid[1] == 0 || s.Grid[2] == 0 }

const axes = "xyz"

// Resolve checks c against l, and chooses a block if c leaves that open.
func (c *Config) Resolve(l *Limits) (s Shape, err error) {
	block := c.block
	switch {
	case c.badRank:
		return s, failure.Invalidf("a grid or a block takes one, two or three sizes")
	case c.rank == 0:
		return s, failure.Invalidf("the launch has no size; start from launch.Over or launch.Grid")
	case c.shared < 0 || c.shared > l.Shared:
		return s, failure.Invalidf("%d bytes of dynamic shared memory: the kernel can have 0 to %d", c.shared, l.Shared)
	case c.hasBlock:
	case !c.inThreads:
		return s, failure.Invalidf("a grid of blocks needs their size; add Block, or use launch.Over")
	default:
		block = c.chooseBlock(l.Preferred)
	}

	for i, n := range block {
		if n < 1 || n > l.Block[i] {
			return s, failure.Invalidf("a block of %d threads in %c: the device allows 1 to %d", n, axes[i], l.Block[i])
		}
		blocks := c.extent[i]
		if c.inThreads && blocks > 0 {
			blocks = (blocks-1)/n + 1
		}
		if blocks < 0 {
			return s, failure.Invalidf("the launch has the negative size %d in %c", blocks, axes[i])
		}
		if blocks > l.Grid[i] {
			return s, failure.Invalidf("a grid of %d blocks in %c: the device allows at most %d", blocks, axes[i], l.Grid[i])
		}
		s.Grid[i], s.Block[i] = uint32(blocks), uint32(n)
	}
	if threads := block[0] * block[1] * block[2]; threads > l.Threads {
		return s, failure.Invalidf("a block of %d threads: the kernel allows at most %d on this device", threads, l.Threads)
	}
	s.Shared = uint32(c.shared)
	return s, nil
}

// chooseBlock keeps a warp along x, where memory is usually contiguous, and
// gives the rest to y. Depth comes from the grid.
func (c *Config) chooseBlock(threads int) [3]int {
	const warp = 32
	if c.extent[1] == 1 || threads <= warp {
		return [3]int{threads, 1, 1}
	}
	return [3]int{warp, threads / warp, 1}
}
