package tensorcore

import (
	"math"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// With bulk copies a block has two roles. One thread, the producer, runs a copy of the kernel that has only
// its scalar code and its staged loads. The consumers run the rest. Both go the same way through any
// control flow, so they pass each load equally often, and that count picks the stage.

// ring is the state of the stages of a load, or of all the loads of a chain. Each stage has an mbarrier on which
// the consumers wait until it is full, and one on which the producer waits until it is empty.
type ring struct {
	loads []*staging
	// lastUse is the product after which the consumers release a stage. If that is in
	// another block than the load, it is nil, and they release the stage when they next get to the load.
	lastUse *ir.Value
	chained bool // the chain says when they release it

	offset int64     // of the mbarriers in shared memory
	count  *ir.Value // a variable: how often the loads have run, modulo twice the stages
	inUse  *ir.Value // a variable: the address that leads to the mbarriers of the consumers' stage, or 0

	stage, barriers *ir.Value // the latest that a role has taken, and the address of its mbarriers
}

func (r *ring) stages() int64 { return r.loads[0].stages }

const (
	mbarrierBytes = 8
	ringBytes     = 2 * mostChainStages * mbarrierBytes

	mostBoxRows       = 256
	mostExtent        = 1 << 30 // of a matrix, which leaves room for a tile in the int32 of a coordinate
	mostParameterSize = 4096

	// Two groups of consumers need more registers than a third of the multiprocessor's.
	producerRegisters, consumerRegisters = 40, 232
)

// mapTensors reports whether the copy engine can stage all tiles, at any time before they are needed. It then makes their tensor maps.
func (p *plan) mapTensors(f *ir.Func, h *host, accesses []*ir.Value) bool {
	disjoint := false
	for _, s := range p.stagings {
		if !p.aligned[s.load] || !h.canMap(f, s.load) {
			return false
		}
		for _, store := range accesses {
			if !store.Writes() || !reaches(store, s.load) {
				continue
			}
			if parameterOf(matrixOf(store).start).Aux == parameterOf(matrixOf(s.load).start).Aux {
				return false
			}
			disjoint = true
		}
	}
	if len(p.stagings) == 0 || 8*program.Words(f.Params)+(len(accesses)+2)*ir.TensorMapBytes > mostParameterSize {
		return false
	}
	for _, s := range p.stagings {
		s.tensorMap = h.tensorMap(f, s.load, ir.Shape{Rows: min(s.load.Shape().Rows, mostBoxRows), Cols: panelCols(s.load.Shape())})
	}
	f.Assumed.Disjoint = disjoint
	return true
}

// canMap reports whether the host knows all of an access's matrix but its place in a slice.
func (h *host) canMap(f *ir.Func, access *ir.Value) bool {
	m := matrixOf(access)
	return h.of(m.rows) != nil && h.of(m.cols) != nil && h.of(m.stride) != nil && f.Params[parameterOf(m.start).Sym.Param].Kind == program.Slice
}

// tensorMap returns the index of the map with which a tile is copied, in boxes of some shape.
func (h *host) tensorMap(f *ir.Func, access *ir.Value, box ir.Shape) int {
	m, s := matrixOf(access), access.Shape()
	slice := parameterOf(m.start)
	bytes := h.With(ir.Mul, h.argument(slice.Aux/8+1), int64(f.Params[slice.Sym.Param].Size))
	t := ir.TensorMap{
		Matrices: h.With(ir.Add, h.With(ir.DivU, bytes, ir.TensorMapStep), 1),
		Buffer:   h.of(slice), Rows: h.of(m.rows), Cols: h.of(m.cols), StrideBytes: h.With(ir.Mul, h.of(m.stride), bytesOf(s)),
		ElementBytes: bytesOf(s), BoxRows: box.Rows, BoxCols: box.Cols,
	}
	if !slices.Contains(h.launch.TensorMaps, t) {
		h.launch.TensorMaps = append(h.launch.TensorMaps, t)
		h.require(h.Test(ir.Eq, h.With(ir.RemU, h.Do(ir.Or, t.Buffer, t.StrideBytes), chunk), h.Int(0)))
		h.within(t.Rows, mostExtent)
		h.within(t.Cols, mostExtent)
		h.within(t.Matrices, math.MaxInt32)
	}
	return slices.Index(h.launch.TensorMaps, t)
}

// planRings returns the loads that run repeatedly.
func (p *plan) planRings(f *ir.Func) (repeated []*staging) {
	for _, c := range p.chains {
		p.rings = append(p.rings, c.ring)
		for _, s := range c.ring.loads {
			s.ring = c.ring
		}
	}
	for _, s := range p.stagings {
		if reaches(s.load, s.load) {
			repeated = append(repeated, s)
		}
		if s.ring == nil {
			s.ring = &ring{loads: []*staging{s}, lastUse: lastUse(f, s.load)}
			p.rings = append(p.rings, s.ring)
		}
	}
	return repeated
}

// lastUse returns the last product of a staged tile, or nil unless all are in the block of its load.
func lastUse(f *ir.Func, load *ir.Value) (last *ir.Value) {
	isLoaded := func(factor *ir.Value) bool {
		tile, _ := source(factor)
		return tile == load
	}
	for v := range f.All {
		switch {
		case v.Op != ir.TileDot || !slices.ContainsFunc(v.Args[:2], isLoaded):
		case v.Block != load.Block:
			return nil
		default:
			last = v
		}
	}
	return last
}

// The mbarriers of a stage are found from the address of its first one.
const (
	full  = 0
	empty = mbarrierBytes
)

// divideRoles sets up the mbarriers, and adds the producer. It leaves the builder where the consumers start.
func (l *lowering) divideRoles(body []*ir.Block) {
	for _, r := range l.rings {
		r.offset, r.count, r.inUse = l.allocate(ringBytes).offset, l.Variable(ir.I32), l.Variable(ir.I32)
		l.Store(ir.I32, r.count, l.word(0))
		l.Store(ir.I32, r.inUse, l.word(0))
	}
	consumers := l.warps.threads()
	l.when(l.isZero(l.thread), func() {
		for _, r := range l.rings {
			for stage := range r.stages() {
				first := address{l.shared, r.offset + 2*mbarrierBytes*stage}
				l.ptx("mbarrier.init.shared.b64 %v, 1", first.plus(full))
				l.ptx("mbarrier.init.shared.b64 %v, %d", first.plus(empty), l.warps.count())
			}
		}
		l.ptx("fence.mbarrier_init.release.cluster")
	})
	l.Emit(ir.Value{Op: ir.Barrier})

	// Only a whole warp group can give up registers.
	lends := consumers > groupSize*warpSize
	l.Threads[0] += warpSize
	if lends {
		l.Threads[0] = int(consumers + groupSize*warpSize)
	}
	consuming, producing := l.Branch(l.Test(ir.LtU, l.warp, l.word(consumers/warpSize)))
	l.Block = producing
	if lends {
		l.ptx("setmaxnreg.dec.sync.aligned.u32 %d", producerRegisters)
	}
	producer, _ := l.Branch(l.Test(ir.Eq, l.thread, l.word(consumers)))
	producer.Link(l.producer(body))

	l.Block = consuming
	if lends {
		l.ptx("setmaxnreg.inc.sync.aligned.u32 %d", consumerRegisters)
	}
}

// producer returns the start of the producer's copy of the kernel.
func (l *lowering) producer(body []*ir.Block) *ir.Block {
	copies := ir.Copies{}
	blocks := copies.Blocks(l.Func, body)
	for _, original := range body {
		b := blocks[original]
		b.Phis = slices.DeleteFunc(b.Phis, isTile)
		l.rewrite(b, func(values []*ir.Value) {
			for _, v := range values {
				l.At = v.At
				i := slices.IndexFunc(l.stagings, func(s *staging) bool { return copies[s.load] == v })
				if i >= 0 {
					l.produce(l.stagings[i], matrixOf(v))
				} else if !v.Op.OnTiles() && v.Op != ir.Report {
					l.Block.Append(v)
				}
			}
		})
	}
	return blocks[body[0]]
}

// take moves on to the next stage of a ring. It returns the parity of the round.
func (l *lowering) take(r *ring) (parity *ir.Value) {
	count := l.Load(ir.I32, r.count)
	l.Store(ir.I32, r.count, l.successor(count, 2*r.stages()))
	parity = l.Choose(l.Test(ir.LtU, count, l.word(r.stages())), l.word(0), l.word(1))
	r.stage = l.Do(ir.Sub, count, l.With(ir.Mul, parity, r.stages()))
	r.barriers = l.With(ir.Add, l.Do(ir.Add, l.shared, l.With(ir.Mul, r.stage, 2*mbarrierBytes)), r.offset)
	return parity
}

// await waits for the end of the round of that parity. A new mbarrier counts the round before its first as ended.
func (l *lowering) await(mbarrier address, parity *ir.Value) {
	l.ptx("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, %v, %v; @!done bra again; }", mbarrier, parity)
}

// coordinates returns the place of a tile for its tensor map: the column, the row and the matrix, as I32s.
func (l *lowering) coordinates(m matrix) (col, row, which *ir.Value) {
	narrow := func(x *ir.Value) *ir.Value {
		return l.To(ir.I32, ir.Trunc, l.With(ir.MinS, l.With(ir.MaxS, x, -mostExtent), mostExtent))
	}
	slice := l.Emit(*parameterOf(m.start))
	bytes := l.Do(ir.Sub, l.To(ir.I64, ir.PtrToInt, m.start), l.To(ir.I64, ir.PtrToInt, slice))
	return narrow(m.col), narrow(m.row), l.To(ir.I32, ir.Trunc, l.With(ir.DivU, bytes, ir.TensorMapStep))
}

// tensorMapAt starts a scope in which the register map has the address of a tensor map.
const tensorMapAt = "{ .reg .b64 map; mov.u64 map, " + ParameterName + "; cvta.param.u64 map, map; add.s64 map, map, %d; "

func tensorMapOffset(index int) int { return (1 + index) * ir.TensorMapBytes }

func (l *lowering) produce(s *staging, m matrix) {
	col, row, which := l.coordinates(m)
	r := s.ring
	if s == r.loads[0] {
		parity, bytes := l.take(r), int64(0)
		for _, other := range r.loads {
			bytes += tileBytes(other.load.Shape())
		}
		l.await(address{r.barriers, empty}, l.With(ir.Xor, parity, 1))
		l.ptx("mbarrier.arrive.expect_tx.shared.b64 _, %v, %d", address{r.barriers, full}, bytes)
	}
	to := s.at(l, r.stage)
	for j := int64(0); j < to.Cols; j += panelCols(to.Shape) {
		for i := int64(0); i < to.Rows; i += mostBoxRows {
			l.ptx(tensorMapAt+"cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes %v, [map, %v], %v; }",
				tensorMapOffset(s.tensorMap), to.start.plus(l.constantOffset(to.Shape, point{i, j})),
				[]*ir.Value{l.With(ir.Add, col, j), l.With(ir.Add, row, i), which}, address{r.barriers, full})
		}
	}
}

func (l *lowering) consume(s *staging) buffer {
	r := s.ring
	if s == r.loads[0] {
		parity := l.take(r)
		if r.lastUse == nil && !r.chained {
			l.exchange(r, r.barriers)
		}
		l.await(address{r.barriers, full}, parity)
	}
	return s.at(l, r.stage)
}

func (l *lowering) releaseAfter(v *ir.Value) {
	for _, r := range l.rings {
		if r.lastUse == v {
			l.release(r.barriers, l.Const(ir.Bool, 1))
		}
	}
}

// release tells the producer that the warp has finished with the stage that has those mbarriers, if cond is true.
func (l *lowering) release(barriers, cond *ir.Value) {
	l.Emit(ir.Value{Op: ir.WarpBarrier})
	l.ptx("@%v mbarrier.arrive.shared.b64 _, %v", l.Do(ir.And, l.isZero(l.lane), cond), address{barriers, empty})
}

// exchange releases the stage that the warp has in use, if it has one, and notes another, or 0.
func (l *lowering) exchange(r *ring, barriers *ir.Value) {
	old := l.Load(ir.I32, r.inUse)
	l.release(old, l.Not(l.isZero(old)))
	l.Store(ir.I32, r.inUse, barriers)
}
