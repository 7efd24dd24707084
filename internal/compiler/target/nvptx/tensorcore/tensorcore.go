// Package tensorcore lowers the operations on tiles to the instructions of NVIDIA's tensor cores.
//
// A tile that is loaded only to be multiplied is staged in shared memory. Every other tile is held in
// registers, laid out as the sums of an mma instruction are. Three things can stage a tile:
// a thread that has the copy engine run ahead of the others, a pipeline of cp.async, or plain loads.
package tensorcore

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// Device is what the lowering needs to know of a device, whose compute capability is 8.0 or later.
type Device struct {
	SharedBytes int64 // the most that a block can have
	Float8      bool  // it converts floats of 8 bits
	Hopper      bool  // it has wgmma, and a copy engine that takes tensor maps
}

// The names that the code uses, which the emitter declares.
const (
	SharedName    = "tiles"
	SharedAlign   = bufferAlign
	ParameterName = "launch" // the kernel's second parameter
)

// Lower returns copies of f without operations on tiles. The general one is right for any arguments. The special one,
// which may be nil, is for matrices whose rows are aligned. An error says why f is not for the tensor cores.
func (d Device) Lower(f *ir.Func) (general, special *ir.Func, err error) {
	if err := d.accepts(f); err != nil {
		return nil, nil, err
	}
	general, err = d.lower(f.Clone(), false)
	if err != nil {
		return nil, nil, err
	}
	special, err = d.lower(f.Clone(), true)
	if err != nil || special.Launch.Suits.IsConst() {
		return general, nil, nil //nolint:nilerr // the general code serves all launches
	}
	return general, special, nil
}

// lowering is the state for one version of a kernel.
type lowering struct {
	ir.Builder
	*plan

	thread, lane, warp, warpRow, warpCol *ir.Value
	shared                               *ir.Value // the address of the shared memory
	scratch                              address   // room that one operation at a time uses

	fragments map[*ir.Value]fragment
	buffers   map[*ir.Value]buffer
	copying   bool     // the threads have yet to wait for a copy that is in no pipeline
	deferred  []func() // the steps that a pipeline has yet to take in this iteration
}

func (d Device) lower(f *ir.Func, aligned bool) (*ir.Func, error) {
	p, err := d.newPlan(f, aligned)
	if err != nil {
		return nil, err
	}
	l := &lowering{Builder: ir.Builder{Func: f, At: f.At}, plan: p, fragments: map[*ir.Value]fragment{}, buffers: map[*ir.Value]buffer{}}
	f.Threads = [3]int{int(l.warps.threads()), 1, 1}
	entry, body := f.Blocks[0], slices.Clone(f.Blocks[1:])
	entry.Unlink(0)
	l.Block = entry
	l.findPlace()
	l.scratch = l.allocate(p.scratchBytes)
	if p.bulk {
		for _, r := range p.rings {
			l.allocateStages(r.loads...)
		}
		l.openOutbox()
		l.declareSums()
		l.divideRoles(body)
	} else {
		for _, s := range p.stagings {
			l.allocateStages(s)
		}
	}
	l.Block.Link(body[0])
	l.expand(body)
	f.Remarks = append(f.Remarks, p.describe(f))
	opt.Run(f, opt.Clean)
	return f, nil
}

func (l *lowering) findPlace() {
	l.thread, l.shared = l.place(ir.Thread), l.result(ir.I32)
	l.lane = l.With(ir.RemU, l.thread, warpSize)
	l.ptx("mov.u32 %v, %s", l.shared, SharedName)
	// After a shuffle the assembler knows that all lanes agree, and keeps what follows in uniform registers.
	l.warp = l.Emit(ir.Value{Op: ir.Shuffle, Type: ir.I32, Aux: ir.ShuffleIndex, Args: []*ir.Value{l.With(ir.DivU, l.thread, warpSize), l.word(0)}})
	l.warpRow, l.warpCol = l.field(l.warp, 1, l.warps.down), l.field(l.warp, l.warps.down, l.warps.across)
}

// rewrite has change add new code to a block, for the values that the block had.
func (l *lowering) rewrite(b *ir.Block, change func(values []*ir.Value)) {
	end := l.Split(b, len(b.Values))
	b.Unlink(0)
	values := b.Values
	l.Block, b.Values = b, nil
	change(values)
	l.Block.Link(end)
}

func isTile(v *ir.Value) bool { return v.Type == ir.Tile }

// expand replaces the tiles in some blocks by what each thread holds of them.
func (l *lowering) expand(blocks []*ir.Block) {
	var phis []*ir.Value
	for _, b := range blocks {
		for _, phi := range slices.Clone(b.Phis) {
			if isTile(phi) && l.chainWith(phi) == nil {
				s := phi.Shape()
				phis = append(phis, phi)
				l.fragments[phi] = l.warps.fragmentOf(s, func(_, _ int64) *ir.Value { return l.NewPhi(b, s.Elem.Mem().Loaded()) })
			}
		}
		b.Phis = slices.DeleteFunc(b.Phis, isTile)
		last := len(b.Succs) == 0
		l.rewrite(b, func(values []*ir.Value) {
			l.drainPipelines(b)
			l.leaveChains(b)
			for _, v := range values {
				l.At = v.At
				l.value(v)
			}
			l.awaitCopies()
			l.prefetch(1)
			l.fillPipelines(b)
			l.enterChains(b)
			if last {
				l.closeOutbox()
			}
		})
	}
	for _, phi := range phis {
		for i, row := range l.fragments[phi] {
			for j, element := range row {
				for _, arg := range phi.Args {
					element.Args = append(element.Args, l.fragments[arg][i][j])
				}
			}
		}
	}
}

func (l *lowering) value(v *ir.Value) {
	if v.Op == ir.TileDot || v.Op.HasEffect() {
		l.awaitCopies()
	}
	if l.ordered[v] {
		l.barrier()
	}
	switch {
	case !v.Op.OnTiles():
		l.Block.Append(v)
	case v.Op == ir.TileStore:
		l.store(v)
	case v.Op == ir.TileDot && l.chainWith(v) != nil:
		l.addInChain(l.chainWith(v), v)
	case l.held[v]:
		l.fragments[v] = l.compute(v)
	case v.Op == ir.TileLoad:
		l.buffers[v] = l.stage(l.stagingOf(v))
	}
	l.releaseAfter(v)
}

// compute returns the thread's elements of the result of v.
func (l *lowering) compute(v *ir.Value) fragment {
	switch v.Op {
	case ir.TileLoad:
		return l.load(v)
	case ir.TileFill:
		return l.warps.fragmentOf(v.Shape(), func(_, _ int64) *ir.Value { return v.Args[0] })
	case ir.TileTranspose:
		return l.transpose(v)
	case ir.TileDot:
		return l.dot(v)
	case ir.TileReduce:
		return l.reduce(v)
	case ir.TileMap:
		return l.apply(v)
	}
	panic(fmt.Sprintf("tensorcore: no code for operation %v", v.Op))
}

func (l *lowering) apply(v *ir.Value) fragment {
	o, tiles := l.origin(v.Shape()), v.Tiles()
	return l.warps.fragmentOf(v.Shape(), func(i, j int64) *ir.Value {
		elements := make([]*ir.Value, len(tiles))
		for n, tile := range tiles {
			elements[n] = l.fragments[tile].broadcast(i, j)
		}
		return l.Apply(v, l.With(ir.Add, o.row, l.warps.row(i)), l.With(ir.Add, o.col, l.warps.col(j)), elements...)
	})
}

// stage returns the buffer in which a tile is, or will be before the next product.
func (l *lowering) stage(s *staging) buffer {
	switch {
	case l.bulk:
		return l.consume(s)
	case s.pipeline != nil:
		return l.advance(s)
	}
	if !l.copying {
		l.barrier() // the last product may still be reading the buffer
	}
	l.copying = true
	perform(l.copyIn(matrixOf(s.load), s.first, l.aligned[s.load], l.Const(ir.Bool, 1)))
	return s.first
}

func (l *lowering) awaitCopies() {
	if l.copying {
		l.copying = false
		l.ptx("cp.async.wait_all")
		l.barrier()
	}
}
