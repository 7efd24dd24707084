package kernelcall

import (
	"github.com/gustgpu/gust/internal/core/failure"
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
	inThreads                  // the extent counts threads
	hasBlock
	lacksY // the range has no such dimension, so its kernel does not check that index
	lacksZ
	badRank
)

// set stores one to three counts in t.
func (c *Config) set(t *[3]int, counts []int, f form) {
	t[1], t[2] = 1, 1
	c.form |= f
	switch len(counts) {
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

// SetLine makes a zero Config a launch of at least that many threads, in one dimension.
func (c *Config) SetLine(x int) { c.extent, c.form = [3]int{x, 1, 1}, inThreads|lacksY|lacksZ }

// SetPlane is SetLine in two dimensions.
func (c *Config) SetPlane(x, y int) { c.extent, c.form = [3]int{x, y, 1}, inThreads|lacksZ }

// SetVolume is SetLine in three dimensions.
func (c *Config) SetVolume(x, y, z int) { c.extent, c.form = [3]int{x, y, z}, inThreads }

// SetGrid makes a zero Config a launch of that many blocks.
func (c *Config) SetGrid(blocks []int) { c.set(&c.extent, blocks, inBlocks) }

// SetBlock sets the threads in a block.
func (c *Config) SetBlock(threads []int) { c.set(&c.block, threads, hasBlock) }

// SetShared sets the bytes of dynamic shared memory.
func (c *Config) SetShared(bytes int) { c.shared = bytes }

// Limits are what one kernel allows on one device.
type Limits struct {
	Grid, Block [3]int
	Threads     int    // in a block
	Preferred   int    // the threads of a block whose size the caller leaves open
	Required    [3]int // the only block that the kernel takes, if any; Preferred is then 0
	Flat        bool   // a block that is left open should lie along x, as on a CPU
	Shared      int    // dynamic shared memory, in bytes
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
	if c.leavesBlockOpen() {
		switch rows := int(uint(l.Preferred) / warp); {
		case y == 1 && z == 1, l.Flat && x >= l.Preferred:
			bx, by, bz = l.Preferred, 1, 1
		case x >= warp && y >= rows:
			// Keep a warp along x, where memory is usually contiguous.
			bx, by, bz = warp, rows, 1
		default:
			return c.resolveRare(l, s)
		}
	} else if (by|bz != 1 || l.Required[0] != 0) && !c.blockSuits(l) {
		return c.resolveRare(l, s)
	}
	if uint(bx-1) >= uint(l.Block[0]) || uint(by-1) >= uint(l.Block[1]) || uint(bz-1) >= uint(l.Block[2]) || x|y|z < 0 {
		return c.resolveRare(l, s)
	}
	if c.form&inThreads != 0 {
		x, y, z = blocks(x, bx), blocks(y, by), blocks(z, bz)
	}
	if x > l.Grid[0] || y > l.Grid[1] || z > l.Grid[2] || bx*by*bz > l.Threads || uint(c.shared) > uint(l.Shared) || c.form&(inBlocks|inThreads) == 0 || c.form >= badRank {
		return c.resolveRare(l, s)
	}
	s.Grid[0], s.Grid[1], s.Grid[2] = uint32(x), uint32(y), uint32(z)
	s.Block[0], s.Block[1], s.Block[2] = uint32(bx), uint32(by), uint32(bz)
	s.Shared = uint32(c.shared)
	return nil
}

const (
	warp = 32
	axes = "xyz"
)

func blocks(threads, block int) int {
	if block == 1 {
		return threads
	}
	return int((uint(threads) + uint(block) - 1) / uint(block))
}

func (c *Config) leavesBlockOpen() bool { return c.form&(inThreads|hasBlock) == inThreads }

// blockOutranksRange reports whether several threads would have the same index in the range.
func (c *Config) blockOutranksRange() bool {
	return c.form&lacksY != 0 && c.block[1] > 1 || c.form&lacksZ != 0 && c.block[2] > 1
}

// blockSuits reports whether the block that c gives suits its range and its kernel.
func (c *Config) blockSuits(l *Limits) bool {
	return !c.blockOutranksRange() && (l.Required[0] == 0 || c.block == l.Required)
}

// resolveRare takes over from Resolve when the usual blocks do not suit, or c is wrong.
func (c *Config) resolveRare(l *Limits, s *Shape) error {
	chosen := *c
	switch {
	case c.form&hasBlock == 0 && l.Required[0] > 0:
		chosen.SetBlock(l.Required[:])
	case c.leavesBlockOpen():
		block, err := l.chooseBlock(c.extent)
		if err != nil {
			return err
		}
		chosen.SetBlock(block[:])
	default:
		return c.explain(l)
	}
	return chosen.Resolve(l, s)
}

// explain says why Resolve refuses c.
func (c *Config) explain(l *Limits) error {
	grid, block := c.extent, c.block
	switch {
	case c.form&badRank != 0:
		return failure.Invalidf("a grid or a block takes one, two or three sizes")
	case c.form&(inBlocks|inThreads) == 0:
		return failure.Invalidf("the launch has no size; start from launch.Over or launch.Grid")
	case c.form == inBlocks:
		return failure.Invalidf("a grid of blocks needs their size; add Block, or use launch.Over")
	case l.Required[0] > 0 && block != l.Required:
		return failure.Invalidf("a block of %v threads: the kernel requires %v; leave Block out", block, l.Required)
	case l.Required[0] > 0 && c.blockOutranksRange():
		return failure.Invalidf("the kernel requires a block of %v threads, which has more dimensions than the range, so each index would run several times; "+
			"use launch.Over2, Over3 or Grid", block)
	case c.blockOutranksRange():
		return failure.Invalidf("a block of %v threads has more dimensions than the range, so each index would run several times; "+
			"give Block fewer sizes, or use launch.Over2, Over3 or Grid", block)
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
		if c.form&inThreads != 0 {
			n = blocks(n, block[i])
		}
		if n > l.Grid[i] {
			return failure.Invalidf("a grid of %d blocks in %c: the device allows at most %d", n, axes[i], l.Grid[i])
		}
	}
	return failure.Invalidf("a block of %d threads: the kernel allows at most %d on this device", block[0]*block[1]*block[2], l.Threads)
}
