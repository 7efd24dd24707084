package pack

import (
	"github.com/gustgpu/gust/internal/failure"
)

// Config is the shape of a launch as its caller gave it.
type Config struct {
	_ [0]func()

	extent, block [3]int
	shared        int
	form          form
}

// form says which parts of a Config are set.
type form uint

const (
	inBlocks  form = 1 << iota // the extent counts blocks
	inThreads                  // or it counts threads
	hasBlock
	badRank
)

// set stores one to three counts in t.
func (c *Config) set(t *[3]int, counts []int, f form) {
	t[1], t[2] = 1, 1
	switch c.form |= f; len(counts) {
	case 3:
		t[2] = counts[2]
		fallthrough
	case 2:
		t[1] = counts[1]
		fallthrough
	case 1:
		t[0] = counts[0]
	default:
		c.form |= badRank
	}
}

// SetThreads makes a zero Config a launch of at least that many threads.
func (c *Config) SetThreads(x, y, z int) { c.extent, c.form = [3]int{x, y, z}, inThreads }

// SetGrid makes a zero Config a launch of that many blocks.
func (c *Config) SetGrid(blocks []int) { c.set(&c.extent, blocks, inBlocks) }

// SetBlock sets the threads in a block.
func (c *Config) SetBlock(threads []int) { c.set(&c.block, threads, hasBlock) }

// SetShared sets the bytes of dynamic shared memory.
func (c *Config) SetShared(bytes int) { c.shared = bytes }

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

// Resolve checks c against l and fills in s, choosing a block if c leaves that open.
func (c *Config) Resolve(l *Limits, s *Shape) error {
	x, y, z := c.extent[0], c.extent[1], c.extent[2]
	bx, by, bz := c.block[0], c.block[1], c.block[2]
	if c.form == inThreads {
		bx, by, bz = l.Preferred, 1, 1
		// Keep a warp along x, where memory is usually contiguous.
		if y != 1 && bx > warp {
			bx, by = warp, bx/warp
		}
	}
	if uint(bx-1) >= uint(l.Block[0]) || uint(by-1) >= uint(l.Block[1]) || uint(bz-1) >= uint(l.Block[2]) || x|y|z < 0 {
		return c.explain(l, [3]int{x, y, z}, [3]int{bx, by, bz})
	}
	if c.form&inThreads != 0 {
		x, y, z = blocks(x, bx), blocks(y, by), blocks(z, bz)
	}
	if x > l.Grid[0] || y > l.Grid[1] || z > l.Grid[2] || bx*by*bz > l.Threads || uint(c.shared) > uint(l.Shared) || c.form&(inBlocks|inThreads) == 0 || c.form >= badRank {
		return c.explain(l, [3]int{x, y, z}, [3]int{bx, by, bz})
	}
	s.Grid[0], s.Grid[1], s.Grid[2] = uint32(x), uint32(y), uint32(z)
	s.Block[0], s.Block[1], s.Block[2] = uint32(bx), uint32(by), uint32(bz)
	s.Shared = uint32(c.shared)
	return nil
}

const warp = 32

func blocks(threads, block int) int {
	if block == 1 {
		return threads
	}
	return int((uint(threads) + uint(block) - 1) / uint(block))
}

// explain says why Resolve refuses c.
func (c *Config) explain(l *Limits, grid, block [3]int) error {
	const axes = "xyz"
	switch {
	case c.form&badRank != 0:
		return failure.Invalidf("a grid or a block takes one, two or three sizes")
	case c.form&(inBlocks|inThreads) == 0:
		return failure.Invalidf("the launch has no size; start from launch.Over or launch.Grid")
	case c.form == inBlocks:
		return failure.Invalidf("a grid of blocks needs their size; add Block, or use launch.Over")
	case uint(c.shared) > uint(l.Shared):
		return failure.Invalidf("%d bytes of dynamic shared memory: the kernel can have 0 to %d", c.shared, l.Shared)
	}
	for i, n := range block {
		if n < 1 || n > l.Block[i] {
			return failure.Invalidf("a block of %d threads in %c: the device allows 1 to %d", n, axes[i], l.Block[i])
		}
		if grid[i] < 0 {
			return failure.Invalidf("the launch has the negative size %d in %c", grid[i], axes[i])
		}
	}
	for i, n := range grid {
		if n > l.Grid[i] {
			return failure.Invalidf("a grid of %d blocks in %c: the device allows at most %d", n, axes[i], l.Grid[i])
		}
	}
	return failure.Invalidf("a block of %d threads: the kernel allows at most %d on this device", block[0]*block[1]*block[2], l.Threads)
}
