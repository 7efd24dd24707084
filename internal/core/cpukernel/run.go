package cpukernel

import (
	"sync/atomic"

	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch/cpucode"
)

// Launch is what the blocks of one launch have in common. [Kernel.Run] only reads it.
type Launch struct {
	// Shape must be within the kernel's Limits.
	Shape kernelcall.Shape
	// Words are the arguments, as [kernelcall.Frame.PackCompiled] lays them out. Their addresses are
	// the host's own, that of the report and its log too. The caller keeps all that memory alive, and
	// none of it may be on a stack.
	Words []uint64
	// Stop, once it is set, makes every Run return soon, with the launch unfinished. It must not be nil.
	Stop *atomic.Bool
	// Spin, unless it is nil, is called again and again while all the threads of a block seem to wait
	// for another block. It runs on the goroutine of Run. To make sure that the other block starts, it
	// can hand [Workspace.Rest] to another goroutine. It should then yield or sleep.
	Spin func(*Workspace)
}

// Blocks returns how many blocks the launch has. They are numbered along x first.
func (l *Launch) Blocks() uint64 {
	return uint64(l.Shape.Grid[0]) * uint64(l.Shape.Grid[1]) * uint64(l.Shape.Grid[2])
}

// Workspace is the memory in which one goroutine at a time runs blocks, of any kernels. Its zero
// value is ready, and it grows as needed. It must not be copied.
type Workspace struct {
	block     cpucode.Block
	next, end uint64 // the blocks that have not started
}

// Rest takes the blocks that have not started away from the current Run, and returns them. There may be
// none. Only [Launch.Spin] may call it.
func (w *Workspace) Rest() (first, end uint64) {
	first, end = w.next, w.end
	w.end = w.next
	return first, end
}

// Run runs the blocks from first up to end, in order. The faults of threads go to the launch's
// report. An error means that the code crashed, as it may if the kernel misuses package unsafe.
func (k *Kernel) Run(l *Launch, w *Workspace, first, end uint64) error {
	b, grid := &w.block, l.Shape.Grid
	b.Stop = l.Stop
	for w.next, w.end = first, end; w.next < w.end && !l.Stop.Load(); {
		row := w.next / uint64(grid[0])
		b.Index = [3]int32{int32(w.next % uint64(grid[0])), int32(row % uint64(grid[1])), int32(row / uint64(grid[1]))}
		w.next++
		k.code.Run(b)
	}
	return nil
}
