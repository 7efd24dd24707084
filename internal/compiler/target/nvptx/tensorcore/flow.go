package tensorcore

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/tiling"
)

// reaches reports whether a thread can run later at some time after earlier.
func reaches(earlier, later *ir.Value) bool {
	b := earlier.Block
	if b == later.Block && slices.Index(b.Values, earlier) < slices.Index(b.Values, later) {
		return true
	}
	seen := map[*ir.Block]bool{}
	var visit func(*ir.Block) bool
	visit = func(b *ir.Block) bool {
		if seen[b] {
			return false
		}
		seen[b] = true
		return b == later.Block || slices.ContainsFunc(b.Succs, visit)
	}
	return slices.ContainsFunc(b.Succs, visit)
}

// faultsAlone reports whether a thread may stop at a check while the others of its warp go on to a tile.
func faultsAlone(f *ir.Func) bool {
	for _, check := range tiling.DivergentChecks(f) {
		for v := range f.All {
			if v.Op.OnTiles() && reaches(check, v) {
				return true
			}
		}
	}
	return false
}

// reportForBlock makes each check a branch to a report, after which the block's work is over. The
// report then names the block whose work it was, and a persistent block goes on with the next.
func reportForBlock(f *ir.Func) {
	for i := 0; i < len(f.Blocks); i++ { //nolint:intrange // the list grows meanwhile
		block := f.Blocks[i]
		at := slices.IndexFunc(block.Values, func(v *ir.Value) bool { return v.Op == ir.Check })
		if at < 0 {
			continue
		}
		check := block.Values[at]
		f.Split(block, at+1)
		b := ir.Builder{Func: f, Block: f.NewBlock(), At: check.At}
		block.Values, block.Cond = block.Values[:at], check.Args[0]
		block.Link(b.Block)
		args := slices.Concat(check.Args[1:], []*ir.Value{b.Int(0), b.Int(0)})[:2]
		for axis := range ir.Coordinate(3) {
			args = append(args, b.Emit(ir.Value{Op: ir.Place, Type: ir.I32, Aux: ir.BlockIndex + axis}))
		}
		b.Emit(ir.Value{Op: ir.Report, Site: check.Site, Args: args})
	}
}

// worksEvenly reports whether all blocks go through each loop equally often. Otherwise the device, which gives
// the next block to whichever multiprocessor is free, shares the work out better than [persist] does.
func worksEvenly(f *ir.Func) bool {
	seen := map[*ir.Value]bool{}
	var varies func(*ir.Value) bool
	varies = func(v *ir.Value) bool {
		if seen[v] {
			return false
		}
		seen[v] = true
		return v.Reads() || v.Op == ir.Place && v.Aux/3 == ir.BlockIndex/3 || slices.ContainsFunc(v.Args, varies)
	}
	for _, loop := range f.Cycles() {
		for _, b := range loop.Blocks {
			if leaves(loop, b) && varies(b.Cond) {
				return false
			}
		}
	}
	return true
}

func leaves(loop *ir.Loop, b *ir.Block) bool {
	return b.Cond != nil && (!loop.Has(b.Succs[0]) || !loop.Has(b.Succs[1]))
}

// persist puts a loop around the kernel, in which a block does the work of several blocks of the launch's
// grid. The producer then fetches the tiles for the next while the consumers store the results of the last.
func persist(f *ir.Func) {
	entry, body := f.Blocks[0], slices.Clone(f.Blocks[1:])
	l := &lowering{Builder: ir.Builder{Func: f, Block: f.NewBlock(), At: f.At}}
	start := entry.Succs[0]
	entry.Unlink(0)
	entry.Link(l.Block)
	sizes, index, step := l.results(ir.I32, 3), make([]*ir.Value, 3), l.word(1)
	for axis := range ir.Coordinate(3) {
		l.ptx("ld.param.u32 %v, [%s+%d]", sizes[axis], ParameterName, 8*int(axis))
		index[axis], step = l.Variable(ir.I32), l.Do(ir.Mul, step, l.place(ir.GridSize+axis))
		l.Store(ir.I32, index[axis], l.place(ir.BlockIndex+axis))
	}

	head := f.NewBlock()
	l.Block.Link(head)
	l.Block, head.Unroll = head, 1
	// The index steps along X, and is carried over only when it passes the end. That keeps divisions from a short kernel's start.
	l.when(l.Test(ir.LeU, sizes[0], l.Load(ir.I32, index[0])), func() {
		for axis, size := range sizes[:2] {
			at := l.Load(ir.I32, index[axis])
			l.Store(ir.I32, index[axis], l.Do(ir.RemU, at, size))
			l.Store(ir.I32, index[axis+1], l.Do(ir.Add, l.Load(ir.I32, index[axis+1]), l.Do(ir.DivU, at, size)))
		}
	})
	places := map[ir.Coordinate]*ir.Value{}
	for axis := range ir.Coordinate(3) {
		places[ir.GridSize+axis], places[ir.BlockIndex+axis] = sizes[axis], l.Load(ir.I32, index[axis])
	}
	l.Block, _ = l.Branch(l.Test(ir.LtU, places[ir.BlockIndex+2], sizes[2]))
	l.Block.Link(start)

	l.Block = f.NewBlock()
	for _, b := range body {
		if len(b.Succs) == 0 {
			b.Link(l.Block)
		}
		for _, v := range b.Values {
			if v.Op == ir.Place && places[v.Aux] != nil {
				v.Op, v.Aux, v.Args = ir.Bitcast, 0, []*ir.Value{places[v.Aux]}
			}
		}
	}
	l.Store(ir.I32, index[0], l.Do(ir.Add, places[ir.BlockIndex], step))
	l.Block.Link(head)
}
