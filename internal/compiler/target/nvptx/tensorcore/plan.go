package tensorcore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// plan is the decisions about one version of a kernel, which are all made before any code changes.
type plan struct {
	warps warps
	// bulk says that a producer stages all tiles with the copy engine, and that products may use wgmma.
	bulk bool

	held    map[*ir.Value]bool    // the tiles in registers
	aligned map[*ir.Value]bool    // the loads and stores whose rows consist of whole aligned chunks
	ordered map[*ir.Value]bool    // those that must wait for other threads' parts of an earlier one
	follows map[[2]*ir.Value]bool // whether the second of two accesses may touch what the first has, and one of them writes

	stagings     []*staging
	pipelines    []*pipeline
	rings        []*ring
	chains       []*chain
	outbox       outbox
	scratchBytes int64
}

// staging is the buffers of a load in shared memory, which its executions use in turn.
type staging struct {
	load   *ir.Value
	stages int64
	first  buffer
	step   int64 // the bytes from one stage to the next

	pipeline  *pipeline
	ring      *ring
	tensorMap int
}

// stageBytes returns the room that one stage of some loads takes.
func stageBytes(loads []*staging) (bytes int64) {
	for _, s := range loads {
		bytes += bufferBytes(s.load.Shape())
	}
	return bytes
}

// at returns the buffer of a stage, which is an I32.
func (s *staging) at(l *lowering, stage *ir.Value) buffer {
	b := s.first
	b.start.base = l.Do(ir.Add, b.start.base, l.With(ir.Mul, stage, s.step))
	return b
}

func (p *plan) stagingOf(load *ir.Value) *staging {
	return p.stagings[slices.IndexFunc(p.stagings, func(s *staging) bool { return s.load == load })]
}

// accepts returns why the tensor cores are not for f, as far as that does not depend on a plan.
func (d Device) accepts(f *ir.Func) error {
	multiplies := false
	for v := range f.All {
		switch {
		case v.Op == ir.Place && v.Aux == ir.DynamicBytes, v.Sym != nil && v.Sym.Size < 0:
			return errors.New("it has dynamic shared memory")
		case !v.Op.OnTiles():
		case v.Shape().Elem == ir.ElemF64:
			return errors.New("it has a tile of float64")
		case (v.Reads() || v.Writes()) && parameterOf(matrixOf(v).start) == nil:
			return errors.New("a matrix does not lie in one of its arguments")
		case v.Op == ir.TileDot:
			multiplies = true
			if err := d.multiplies(v); err != nil {
				return err
			}
		}
	}
	if !multiplies {
		return errors.New("it has no product")
	}
	if f.Threads != ir.OneThread && faultsAlone(f) {
		return errors.New("a thread may fault alone before an operation on tiles")
	}
	return nil
}

func (d Device) multiplies(dot *ir.Value) error {
	a, b := dot.Args[0].Shape(), dot.Args[1].Shape()
	switch {
	case factorTypes[a.Elem] == "", a.Elem == ir.ElemF32 && dot.Aux != ir.DotTF32, isFloat8(a.Elem) && !d.Float8:
		return fmt.Errorf("they have no exact product of %v", a.Elem)
	case a.Rows < mmaRows || b.Cols < 2*mmaCols || a.Cols*bytesOf(a) < stepBytes:
		return fmt.Errorf("the product of %v and %v is smaller than their instructions", a, b)
	}
	return nil
}

// newPlan also prepares the control flow of f. It leaves an empty entry block with one successor.
func (d Device) newPlan(f *ir.Func, aligned bool) (*plan, error) {
	p := &plan{held: heldTiles(f), aligned: map[*ir.Value]bool{}, ordered: map[*ir.Value]bool{}, follows: map[[2]*ir.Value]bool{}}
	h := newHost(f)
	f.Launch = h.launch
	var accesses []*ir.Value
	for v := range f.All {
		if v.Op != ir.TileLoad && v.Op != ir.TileStore {
			continue
		}
		accesses = append(accesses, v)
		staged, s := v.Op == ir.TileLoad && !p.held[v], v.Shape()
		if staged {
			p.stagings = append(p.stagings, &staging{load: v, stages: 1})
		}
		wide := staged || v.Op == ir.TileStore && s.Rows > 1
		p.aligned[v] = aligned && wide && s.Cols*bytesOf(s) >= chunk && h.aligns(v)
	}
	p.bulk = d.Hopper && f.Threads == ir.OneThread && p.mapTensors(f, h, accesses)
	if !h.launch.Suits.IsConst() {
		h.checkMatrices(f)
	}
	p.order(accesses)
	if err := p.chooseWarps(f); err != nil {
		return nil, err
	}

	f.Launch.Persistent = p.bulk && worksEvenly(f)
	f.Split(f.Blocks[0], 0)
	if f.Threads == ir.OneThread {
		reportForBlock(f)
	}
	if f.Launch.Persistent {
		persist(f)
	}
	f.SplitEdges()
	room, err := p.chooseStages(f, d.SharedBytes)
	if err == nil && p.bulk {
		p.planBulkStores(f, h, accesses, d.spare(room))
	}
	return p, err
}

// heldTiles returns all tiles but the loads and the transposes that serve only as factors.
func heldTiles(f *ir.Func) map[*ir.Value]bool {
	held := map[*ir.Value]bool{}
	for v := range f.All {
		if isTile(v) && v.Op != ir.TileLoad && v.Op != ir.TileTranspose {
			held[v] = true
		}
		for i, arg := range v.Args {
			if !isTile(arg) || v.Op == ir.TileTranspose || v.Op == ir.TileDot && i < 2 {
				continue
			}
			held[arg] = true
			for ; arg.Op == ir.TileTranspose; arg = arg.Args[0] {
				held[arg.Args[0]] = true
			}
		}
	}
	return held
}

// order finds the accesses that need a barrier first. All of a staged tile has been read before any thread goes on.
func (p *plan) order(accesses []*ir.Value) {
	for _, later := range accesses {
		for _, earlier := range accesses {
			conflicts := (earlier.Writes() || later.Writes() && p.held[earlier]) && reaches(earlier, later)
			if conflicts && (!apart(earlier, later) || reaches(earlier, earlier)) {
				p.ordered[later], p.follows[[2]*ir.Value{earlier, later}] = true, true
			}
		}
	}
}

// chooseWarps takes the best arrangement of warps that can hold all the tiles.
func (p *plan) chooseWarps(f *ir.Func) error {
	var largest ir.Shape
	wholeRows := p.bulk // a warp of wgmma gains nothing from fewer columns
	for v := range f.All {
		switch v.Op {
		case ir.TileDot:
			s := v.Shape()
			if s.Rows*s.Cols > largest.Rows*largest.Cols {
				largest = s
			}
			wholeRows = wholeRows || p.held[v.Args[0]]
		case ir.TileReduce:
			wholeRows = wholeRows || v.Shape().Cols == 1
		}
	}
	counts := []int64{4, 8, 2, 1}
	switch {
	case f.Threads != ir.OneThread:
		counts = []int64{int64(f.Threads[0]) / warpSize}
	case largest.Rows*largest.Cols >= groupSize*warpSize*mostHeld:
		counts = []int64{8, 4, 2, 1}
	}
	for _, count := range counts {
		var fitting []warps
		for across := int64(1); across <= count; across *= 2 {
			w := warps{count / across, across}
			if p.fits(f, w) {
				fitting = append(fitting, w)
			}
		}
		if len(fitting) == 0 {
			continue
		}
		p.warps = fitting[0]
		if !wholeRows {
			reads := func(w warps) int64 { return largest.Rows/w.down + largest.Cols/w.across }
			p.warps = slices.MinFunc(fitting, func(a, b warps) int { return cmp.Compare(reads(a), reads(b)) })
		}
		return nil
	}
	return errors.New("no arrangement of warps holds all its tiles in registers")
}

func (p *plan) fits(f *ir.Func, w warps) bool {
	for v := range f.All {
		if p.held[v] && !w.hold(v.Shape()) || v.Op == ir.TileDot && v.Shape().Cols < 2*mmaCols*w.across {
			return false
		}
	}
	return true
}

// scratchOf returns the shared memory that an operation needs while it runs.
func (p *plan) scratchOf(v *ir.Value) (bytes int64) {
	switch {
	case v.Op == ir.TileTranspose && p.held[v]:
		return bufferBytes(v.Shape())
	case v.Op == ir.TileReduce && p.warps.axisOf(v).warps > 1:
		return bufferBytes(p.warps.partsShape(v))
	case v.Op == ir.TileDot:
		for i, factor := range v.Args[:2] {
			if p.spills(v, i) {
				bytes += bufferBytes(factor.Shape())
			}
		}
	}
	return bytes
}

// More stages than these hide no more latency, and keep other blocks from a multiprocessor. A chain in persistent
// code needs no other block to keep the tensor cores busy, and goes through small tiles quickly.
const (
	mostPipelineStages = 3
	mostBulkStages     = 4
	mostChainStages    = 8
)

// chooseStages gives the loads in loops as many buffers as there is room for. It returns the room that is left.
func (p *plan) chooseStages(f *ir.Func, room int64) (int64, error) {
	for v := range f.All {
		p.scratchBytes = max(p.scratchBytes, p.scratchOf(v))
	}
	room -= p.scratchBytes + (f.Bytes(ir.Shared)+bufferAlign-1)&^(bufferAlign-1) + stageBytes(p.stagings)
	var repeated []*staging
	most := int64(mostPipelineStages)
	if p.bulk {
		p.planChains(f)
		repeated = p.planRings(f)
		most, room = mostBulkStages, room-int64(len(p.rings))*ringBytes
	} else {
		repeated = p.planPipelines(f)
	}
	if room < 0 {
		return 0, fmt.Errorf("its tiles need %d bytes more shared memory than a block can have", -room)
	}
	if len(repeated) == 0 {
		return room, nil
	}
	each := stageBytes(repeated)
	stages := min(most, 1+room/each)
	if len(p.chains) > 0 && f.Launch.Persistent {
		stages = max(stages, min(mostChainStages, 1+(room-p.warps.count()*mostSlots*slotBytes)/each))
	}
	for _, s := range repeated {
		s.stages = stages
		if stages == 1 {
			s.pipeline, p.pipelines = nil, nil
		}
	}
	return room - (stages-1)*each, nil
}

// spare returns how much of the room that is left a block can take, without keeping one of the first few others from its multiprocessor.
func (d Device) spare(room int64) int64 {
	const reserved, few = 1024, 3 // the driver takes that many bytes for each block
	all := d.SharedBytes + reserved
	used := all - room
	return all/min(few, all/used) - used
}

// describe says what has been chosen, for someone who tunes the kernel.
func (p *plan) describe(f *ir.Func) string {
	text := fmt.Sprintf("The products run on the tensor cores, in %d × %d warps and %d bytes of shared memory.", p.warps.down, p.warps.across, f.Launch.SharedBytes)
	for _, s := range p.stagings {
		way := "plain loads"
		switch {
		case p.bulk:
			way = fmt.Sprintf("bulk copies, %d deep", s.stages)
		case p.aligned[s.load]:
			way = fmt.Sprintf("cp.async, %d deep", s.stages)
		}
		text += fmt.Sprintf(" A tile %v comes by %s.", s.load.Shape(), way)
	}
	if f.Launch.Persistent {
		text += " Each block does the work of several in turn."
	}
	if len(p.chains) > 0 {
		text += " A loop's products run without a pause."
	}
	if p.outbox.slots > 0 {
		text += " Results leave by bulk copies."
	}
	return text
}
