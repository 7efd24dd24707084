package tensorcore

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// pipeline is a loop in which the threads start the copies of later iterations, with cp.async.
type pipeline struct {
	before   *ir.Block          // the only way into the loop
	after    []*ir.Block        // the ways out
	inner    map[*ir.Value]bool // the loop's values
	counters map[*ir.Value]counter
	loads    []prefetched

	next  *ir.Value // a variable with the stage of the next iteration
	stage *ir.Value // of this iteration
}

// counter is a phi that changes by the same step in each iteration.
type counter struct{ first, step *ir.Value }

// prefetched is a load in a pipeline. An iteration gets to it unless it leaves the loop at one of the guards.
type prefetched struct {
	*staging
	guards []guard
}

type guard struct {
	cond  *ir.Value
	stays bool // the value of cond that stays in the loop
}

// planPipelines returns the loads that can be started ahead of time.
func (p *plan) planPipelines(f *ir.Func) (ahead []*staging) {
	taken := map[*ir.Block]bool{} // by an inner loop
	for _, loop := range f.Loops() {
		line, latch := newPipeline(loop)
		for _, s := range p.stagings {
			b := s.load.Block
			if line == nil || !loop.Has(b) || taken[b] || !b.Dominates(latch) || !p.aligned[s.load] {
				continue
			}
			guards, ok := line.predicts(loop, s.load)
			if ok {
				s.pipeline, line.loads, ahead = line, append(line.loads, prefetched{s, guards}), append(ahead, s)
			}
		}
		if line != nil && len(line.loads) > 0 {
			p.pipelines = append(p.pipelines, line)
		}
		for _, b := range loop.Blocks {
			taken[b] = true
		}
	}
	return ahead
}

// newPipeline returns nil if no load of the loop may run early. It also returns the block that repeats the loop.
func newPipeline(loop *ir.Loop) (line *pipeline, latch *ir.Block) {
	preds := loop.Head.Preds
	back := slices.IndexFunc(preds, loop.Has)
	if len(preds) != 2 {
		return nil, nil
	}
	line = &pipeline{before: preds[1-back], inner: map[*ir.Value]bool{}, counters: map[*ir.Value]counter{}}
	for _, b := range loop.Blocks {
		for v := range b.All {
			if v.Op.HasEffect() {
				return nil, nil
			}
			line.inner[v] = true
		}
		line.after = append(line.after, slices.DeleteFunc(slices.Clone(b.Succs), loop.Has)...)
	}
	for _, phi := range loop.Head.Phis {
		next := phi.Args[back]
		i := slices.Index(next.Args, phi)
		if next.Op == ir.Add && i >= 0 && !line.inner[next.Args[1-i]] {
			line.counters[phi] = counter{phi.Args[1-back], next.Args[1-i]}
		}
	}
	return line, preds[back]
}

// predicts reports whether later iterations' arguments of a load are known, and whether they get to it.
func (line *pipeline) predicts(loop *ir.Loop, load *ir.Value) (guards []guard, ok bool) {
	unknown := map[*ir.Value]bool{}
	varies := func(v *ir.Value) bool { return unknown[v] }
	for _, b := range loop.Blocks {
		for v := range b.All {
			unknown[v] = line.counters[v].step == nil && (!v.Op.Pure() || slices.ContainsFunc(v.Args, varies))
		}
		if b == load.Block || !b.Dominates(load.Block) || !leaves(loop, b) {
			continue
		}
		if unknown[b.Cond] {
			return nil, false
		}
		guards = append(guards, guard{b.Cond, loop.Has(b.Succs[0])})
	}
	return guards, !slices.ContainsFunc(load.Args, varies) && !slices.ContainsFunc(load.Args[:ir.MatrixRow], line.changes)
}

// changes reports whether a predictable value depends on the iteration.
func (line *pipeline) changes(v *ir.Value) bool {
	return line.inner[v] && (v.Op == ir.Phi || slices.ContainsFunc(v.Args, line.changes))
}

// iteration returns a function that computes the loop's predictable values, as they are n iterations after the
// first or after the present one.
func (l *lowering) iteration(line *pipeline, n int64, fromFirst bool) func(*ir.Value) *ir.Value {
	copies := ir.Copies{}
	var of func(*ir.Value) *ir.Value
	of = func(v *ir.Value) *ir.Value {
		c := line.counters[v]
		switch {
		case !line.inner[v] || copies[v] != nil:
		case c.step != nil && fromFirst:
			copies[v] = l.Do(ir.Add, c.first, l.With(ir.Mul, c.step, n))
		case c.step != nil:
			copies[v] = l.Do(ir.Add, v, l.With(ir.Mul, c.step, n))
		default:
			copied := *v
			copied.Args = nil
			for _, arg := range v.Args {
				copied.Args = append(copied.Args, of(arg))
			}
			copies[v] = l.Emit(copied)
		}
		return copies.Of(v)
	}
	return of
}

// start returns the steps that begin the copies of a later iteration into a stage. A load that will not run gets an empty
// matrix. So does one that the first iteration does not get to, as only that shows its matrix to be sound.
func (l *lowering) start(line *pipeline, later func(*ir.Value) *ir.Value, stage *ir.Value) (steps []func()) {
	first := l.iteration(line, 0, true)
	for _, p := range line.loads {
		runs := l.Const(ir.Bool, 1)
		for _, g := range p.guards {
			for _, cond := range [...]*ir.Value{first(g.cond), later(g.cond)} {
				if !g.stays {
					cond = l.Not(cond)
				}
				runs = l.Do(ir.And, runs, cond)
			}
		}
		m := matrixOf(p.load)
		m = matrix{first(m.start), first(m.rows), first(m.cols), first(m.stride), later(m.row), later(m.col)}
		steps = append(steps, l.copyIn(m, p.at(l, stage), true, runs)...)
	}
	return append(steps, func() { l.ptx("cp.async.commit_group") })
}

// fillPipelines starts the copies for all stages but one, if b comes just before a pipeline.
func (l *lowering) fillPipelines(b *ir.Block) {
	for _, line := range l.pipelines {
		if line.before != b {
			continue
		}
		line.next = l.Variable(ir.I32)
		l.Store(ir.I32, line.next, l.word(0))
		l.barrier() // for the readers of the buffers and the writers of the matrices
		for n := range line.loads[0].stages - 1 {
			perform(l.start(line, l.iteration(line, n, true), l.word(n)))
		}
		if line.waitsEarly() {
			l.awaitAllBut(line.loads[0].stages - 2)
		}
	}
}

func (l *lowering) drainPipelines(b *ir.Block) {
	if slices.ContainsFunc(l.pipelines, func(line *pipeline) bool { return slices.Contains(line.after, b) }) {
		l.ptx("cp.async.wait_all")
	}
}

// waitsEarly reports whether each iteration waits for the next one's tiles, in the midst of its own product.
// The barrier then finds the tensor cores with work in hand. That takes a third stage.
func (line *pipeline) waitsEarly() bool { return line.loads[0].stages > 2 }

// awaitAllBut waits for all threads' copies, but for those of the latest iterations.
func (l *lowering) awaitAllBut(latest int64) {
	l.ptx("cp.async.wait_group %d", latest)
	l.barrier()
}

// advance returns the buffer of this iteration. After the iteration's one barrier, the stage of the
// last iteration is free for the next copies.
func (l *lowering) advance(s *staging) buffer {
	line := s.pipeline
	if s == line.loads[0].staging {
		if line.waitsEarly() {
			l.deferred = append(l.deferred, func() { l.awaitAllBut(s.stages - 3) })
		} else {
			l.awaitAllBut(s.stages - 2)
		}
		stage, last := l.Load(ir.I32, line.next), l.word(s.stages-1)
		line.stage = stage
		l.Store(ir.I32, line.next, l.successor(stage, s.stages))
		free := l.Choose(l.isZero(stage), last, l.With(ir.Add, stage, -1))
		l.deferred = append(l.deferred, l.start(line, l.iteration(line, s.stages-1, false), free)...)
	}
	return s.at(l, line.stage)
}

// prefetch takes one of that many equal parts of the steps that [lowering.advance] has put off.
func (l *lowering) prefetch(parts int64) {
	n := (int64(len(l.deferred)) + parts - 1) / parts
	perform(l.deferred[:n])
	l.deferred = l.deferred[n:]
}
