// Package cpu is the target for device cpu: it writes kernels as Go, which package cpukernel runs.
// Unlike the other targets it runs in gust build, since a program cannot compile Go.
//
// A kernel becomes a function that runs one block. It is first cut into pieces, at each place where
// a thread waits for others. In the direct lowering each piece is a loop over the block's threads, and
// the control flow between the pieces runs once for the block. In the general lowering there is one
// such loop, which resumes each thread that is ready.
//
// A test gets a file for a compiled program from [File], with either lowering. It can build and run
// that in any package of this module, or of one that requires it.
package cpu

import (
	"fmt"
	"runtime/debug"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/cpukernel"
	"github.com/gustgpu/gust/internal/core/program"
)

// Code is a kernel as a function of one block.
type Code struct {
	// General says that it has the general lowering.
	General bool
	// Loops is the number of its loops over the threads.
	Loops int
	// BlockBytes and ThreadBytes are the memory that it needs for a block, and for each thread.
	BlockBytes, ThreadBytes int64

	f *ir.Func
}

var limits = ir.Limits{
	Block:        [3]int64{ir.MaxThreads, ir.MaxThreads, cpukernel.MaxBlockZ},
	Grid:         [3]int64{cpukernel.MaxGridX, cpukernel.MaxGridYZ, cpukernel.MaxGridYZ},
	DynamicBytes: cpukernel.MaxDynamicBytes,
}

// Lower returns the code of a kernel. It has the general lowering if that is asked for, or needed.
func Lower(k *program.Kernel, general bool) (code *Code, err error) {
	f, err := ir.Decode(k)
	if err != nil {
		return nil, err
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("writing kernel %s for the CPU failed, which is a bug in gust: %v\n%s", k.Name, p, debug.Stack())
		}
	}()
	f.Limits = limits
	for v := range f.All {
		if v.Op == ir.Bound {
			v.Op = ir.Check
		}
	}
	if f.HasTiles() {
		if err := tiles.Lower(f); err != nil {
			return nil, err
		}
		for _, b := range f.Blocks { // the loops over a tile are kept rolled only for the sake of GPUs
			b.Unroll = 0
		}
	}
	l := &lowering{Builder: ir.Builder{Func: f}, general: general, unbroken: guardedByTurns(f)}
	opt.Decide(f, opt.Choices{InTurns: true})
	opt.Run(f, opt.Clean, opt.Prove, portable.Expand(canSpell))
	opt.Run(f, opt.Pass{Name: "join-shuffles", Run: func(*ir.Func) { l.joinShuffles() }}, opt.Clean, opt.AddressSpaces)
	l.chooseUnrolling()
	opt.Run(f, opt.UnrollPartly, opt.AddressSpaces)
	opt.Run(f,
		opt.Pass{Name: "loop-over-threads", Run: func(*ir.Func) { l.run() }}, opt.Clean,
		opt.Pass{Name: "hoist", Run: hoist},
		opt.Pass{Name: "improve-rows", Run: func(*ir.Func) { improveRows(f, l.counters) }}, opt.SplitOffsets, opt.Mem2Reg,
		opt.Pass{Name: "merge-moves", Run: func(*ir.Func) { l.mergeMoves() }}, opt.Clean,
	)
	return &Code{General: l.general, Loops: len(l.counters), BlockBytes: l.blockBytes, ThreadBytes: l.threadBytes, f: f}, nil
}

// Remark describes the code in a few sentences.
func (c *Code) Remark() string {
	how := fmt.Sprintf("The threads stay together. Loops over them: %d.", c.Loops)
	if c.General {
		how = "The code has the general lowering, in which each thread waits and resumes by itself."
	}
	return fmt.Sprintf("%s\nA block takes %d bytes, and %d more for each thread.", how, c.BlockBytes, c.ThreadBytes)
}

// lowering turns the function of a thread into that of a block.
type lowering struct {
	ir.Builder
	general bool

	unbroken map[*ir.Block]bool // the blocks in which a thread must not give way to the others

	heads   map[*ir.Block]bool // the blocks at which pieces start
	waits   map[*ir.Block]wait // what a thread waits for after a block
	repeats map[*ir.Block]bool // the heads of loops that threads go round together, but may leave one by one
	tails   map[*ir.Block]bool // the blocks that several pieces may have
	endless map[*ir.Block]bool // the heads of the loops that may run for long
	agreed  map[*ir.Value]bool // the phis and loads that the block needs only one copy of
	pieces  []*piece           // in order
	pieceAt map[*ir.Block]*piece

	memory
	ways      map[*ir.Value]way
	variables map[*ir.Value]*ir.Value // the address of each agreed value that outlives its piece
	outside   map[*ir.Block]*ir.Block // for a block in loops within a piece, the one before them all

	entry, exit *ir.Block
	firstRun    *ir.Value          // the address of what the runner last gave as the first run of ready threads, or of 0
	counters    map[*ir.Value]bool // the phi of each loop over the threads of a row
}

func (l *lowering) run() {
	l.plan()
	l.cut()
	l.placeMemory()
	l.lowerWaits()
	l.lowerSharedAtomics()
	l.ResolveCopies()
	l.assignSlots()

	l.Blocks, l.At = nil, nil
	l.entry, l.exit, l.counters = l.NewBlock(), l.NewBlock(), make(map[*ir.Value]bool)
	l.Block = l.entry
	l.firstRun = l.Variable(ir.I64)
	l.clearMemory()
	if l.general {
		l.resumeThreads()
	} else {
		l.chainPieces()
	}
	l.Order()
}
