package machine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// ErrLaunch reports a [Launch] that does not suit its kernel or the machine.
var ErrLaunch = errors.New("invalid launch")

// A Dim is a size or an index in three dimensions.
type Dim struct{ X, Y, Z uint32 }

func (d Dim) String() string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }

func (d Dim) count() uint64 { return uint64(d.X) * uint64(d.Y) * uint64(d.Z) }

// index returns the position of the i-th element of a space of size d.
func (d Dim) index(i uint64) Dim {
	row := i / uint64(d.X)
	return Dim{uint32(i % uint64(d.X)), uint32(row % uint64(d.Y)), uint32(row / uint64(d.Y))}
}

// within reports whether every extent is between 1 and that of limit.
func (d Dim) within(limit Dim) bool {
	return d.X-1 < limit.X && d.Y-1 < limit.Y && d.Z-1 < limit.Z
}

// A Launch says how to run a kernel.
type Launch struct {
	Grid, Block Dim
	// DynamicShared is each block's dynamic shared memory, in bytes.
	DynamicShared int
	// Params holds the arguments, laid out as [Kernel.Params] says.
	Params []byte
	// Cooperative runs all blocks at once, so that any may wait for any other.
	// Each takes a goroutine, so the caller must bound the grid.
	Cooperative bool

	// Started, if set, is called once all blocks have started. Triggered is
	// called once each has ended or run griddepcontrol.launch_dependents.
	Started, Triggered func()
	// SetCondition serves cudaGraphSetConditional, and reports whether handle is
	// valid. If it is nil, none is.
	SetCondition func(handle uint64, value uint32) bool
	// Print, if set, takes the text of each printf. Blocks call it concurrently.
	Print func(text []byte)
	// Heap serves malloc and free. If it is nil, malloc returns null.
	Heap Heap
}

// A Heap allocates global memory for kernels. Blocks call it concurrently.
type Heap interface {
	// Malloc returns the address of a new allocation, or zero.
	Malloc(size uint64) uint64
	// Free reports false unless Malloc returned address, and it is still allocated.
	Free(address uint64) bool
}

// Check returns an error that matches [ErrLaunch] if k cannot run as l says.
// [Instance.Run] checks too; this is for callers that queue their launches.
func (k *Kernel) Check(l Launch) error {
	maxGrid := Dim{math.MaxInt32, math.MaxUint16, math.MaxUint16}
	maxBlock := Dim{MaxBlockThreads, MaxBlockThreads, 64}
	var problem string
	switch {
	case !l.Grid.within(maxGrid):
		problem = fmt.Sprintf("grid %v is empty or exceeds %v", l.Grid, maxGrid)
	case !l.Block.within(maxBlock):
		problem = fmt.Sprintf("block %v is empty or exceeds %v", l.Block, maxBlock)
	case l.Block.count() > uint64(k.MaxThreads):
		problem = fmt.Sprintf("block %v has more than %d threads", l.Block, k.MaxThreads)
	case k.RequiredBlock != Dim{} && l.Block != k.RequiredBlock:
		problem = fmt.Sprintf("block %v is not the required %v", l.Block, k.RequiredBlock)
	case l.DynamicShared < 0 || l.DynamicShared > MaxShared-k.SharedSize:
		problem = fmt.Sprintf("%d bytes of dynamic shared memory, where %d are left", l.DynamicShared, MaxShared-k.SharedSize)
	case len(l.Params) < k.ParamSize:
		problem = fmt.Sprintf("%d bytes of parameters, where %d are needed", len(l.Params), k.ParamSize)
	default:
		return nil
	}
	return fmt.Errorf("%w of %s: %s", ErrLaunch, k.Name, problem)
}

// Run runs a kernel of the instance's program and returns when no thread of it
// is left. It returns a [*Fault] if a thread faults, and ctx.Err() if ctx ends
// first; both stop every block promptly, even one that would never end.
func (in *Instance) Run(ctx context.Context, k *Kernel, l Launch) error {
	if k.program != in.program {
		return fmt.Errorf("%w of %s: it belongs to another program", ErrLaunch, k.Name)
	}
	if err := k.Check(l); err != nil {
		return err
	}
	g := &grid{Launch: l, instance: in, memory: in.memory, kernel: k, cores: runtime.GOMAXPROCS(0), done: ctx.Done()}
	g.Params = alignedBytes(k.ParamSize)
	copy(g.Params, l.Params)

	workers := min(uint64(g.cores), l.Grid.count())
	if l.Cooperative {
		workers, g.memory = l.Grid.count(), withWorkspace(in.memory)
	}

	var others sync.WaitGroup
	for i := 1; uint64(i) < workers; i++ {
		others.Go(func() { g.work(i % g.cores) })
	}
	g.work(0)
	others.Wait()

	if f := g.fault.Load(); f != nil {
		return f
	}
	if g.finished.Load() < l.Grid.count() {
		return ctx.Err()
	}
	return nil
}

// A grid is what the blocks of a running launch share.
type grid struct {
	Launch
	instance *Instance
	memory   Memory
	kernel   *Kernel
	cores    int
	done     <-chan struct{}
	fault    atomic.Pointer[Fault] // the first one

	_         [64]byte // keeps the counters off the cache line that blocks read
	started   atomic.Uint64
	finished  atomic.Uint64
	triggered atomic.Uint64
}

// idleBlocks keeps registers and shared memory from one launch to the next.
var idleBlocks = sync.Pool{New: func() any { return new(block) }}

// work runs blocks until none is left.
func (g *grid) work(core int) {
	b := idleBlocks.Get().(*block)
	b.join(g, core)
	var finished uint64
	for !g.stopped() {
		i := g.started.Add(1) - 1
		if i == g.Grid.count()-1 && g.Started != nil {
			g.Started()
		}
		if i >= g.Grid.count() || !b.run(g.Grid.index(i)) {
			break
		}
		b.trigger()
		finished++
	}
	g.finished.Add(finished)
	b.leave()
	idleBlocks.Put(b)
}

func (g *grid) stopped() bool {
	select {
	case <-g.done:
		return true
	default:
		return g.fault.Load() != nil
	}
}
