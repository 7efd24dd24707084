// Package cpucode is what the files that gust build writes need to run kernels on device cpu.
// Nothing else should use it.
//
// Those files are committed and published, so this package is a stored format: every name keeps
// its meaning for as long as gust reads files of version 2.
package cpucode

import "sync/atomic"

// Kernel is the Go code of a kernel.
type Kernel struct {
	// Run runs the threads of a block until all have ended, or [Block.Stop] is set.
	Run func(*Block)
	// BlockBytes and ThreadBytes are the memory that Run needs for a block, and for each of its threads.
	BlockBytes, ThreadBytes int
}

// Block is one block of a launch. An address is an integer, since a kernel may compute one that the
// collector would reject. Whoever runs the block keeps the memory alive.
type Block struct {
	Index, Size, Grid [3]int32
	DynamicBytes      int32

	Arguments int64 // the address of the words that hold them
	Memory    int64 // the address of the memory that the [Kernel] asks for
	Dynamic   int64 // the address of the dynamic shared memory

	Stop *atomic.Bool
}
