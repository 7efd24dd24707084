package machine

import (
	"fmt"
	"slices"
	"strings"
)

// kernelPC returns the step of the kernel that the warp started last, which is
// a call if it is in another function.
func (w *warp) kernelPC() int {
	pc := w.pc
	for f := w.frame; f.caller != nil; f = f.caller {
		pc = f.returnPC
	}
	return pc - 1
}

func (w *warp) noteStore(lanes mask) {
	for pc := int32(w.kernelPC() + 1); lanes != 0; lanes = lanes.rest() {
		w.order.lastStore[lanes.first()] = pc
	}
}

// A visitor is the first thread to reach a barrier of the whole block.
type visitor struct {
	present, aligned bool
	thread, kernelPC int
	site             uint32
}

// checkArrival reports whether lanes have come to the same barrier as the rest
// of the block, and faults if not. Only an aligned barrier promises that.
func (w *warp) checkArrival(bar *barrier, lanes mask, aligned bool) bool {
	first := &bar.first
	if !first.present {
		*first = visitor{true, aligned, w.index*warpSize + lanes.first(), w.kernelPC(), w.site()}
	}
	if first.site != w.site() && first.aligned && aligned {
		other := w.block.place(w.block.number, first.thread, first.site)
		w.failWith(DivergentBarrier, lanes.first(), Access{}, fmt.Sprintf("it is at this barrier, but %v waits at another; %s", other, barrierRemedy))
		return false
	}
	return true
}

const barrierRemedy = "move the barrier out of the branch"

// checkDeparted faults if a thread that has exited went around the barrier that
// is opening. One that returned before it is not live, and is not missed.
func (w *warp) checkDeparted(first visitor) {
	b := w.block
	for _, other := range b.warps {
		for lane := range (other.present &^ other.live).all() {
			if store := int(other.order.lastStore[lane]) - 1; store >= 0 && b.passes(first.kernelPC, store) {
				absent := b.place(b.number, other.index*warpSize+lane, uint32(b.kernel.entry.firstSite+store))
				b.fault.CompareAndSwap(nil, &Fault{
					Kind: DivergentBarrier, Kernel: b.kernel.Name, Place: b.place(b.number, first.thread, first.site),
					Detail: fmt.Sprintf("it waits at this barrier, but %v has gone past it; %s", absent, barrierRemedy),
				})
				w.active, w.paused = 0, true
				return
			}
		}
	}
}

// passes reports whether a step of the kernel is beyond the place where the ways
// through and around a barrier join. A block that only some ways share, such as
// the report of an error before a return, is not.
func (b *block) passes(barrier, pc int) bool {
	beyond, known := b.checker.beyond[barrier]
	if !known {
		beyond = b.kernel.entry.beyond(barrier)
		b.checker.beyond[barrier] = beyond
	}
	return beyond != nil && beyond[pc]
}

// beyond marks the steps from the first that every thread must come to after a
// barrier, and that one can come to without it, or without it again.
func (f *function) beyond(barrier int) []bool {
	around, before := reachable(len(f.code), 0, barrier, f.successors), reachable(len(f.code), barrier, -1, f.predecessors())
	loops := slices.ContainsFunc(f.successors(nil, barrier), func(pc int) bool { return before[pc] })
	for _, pc := range f.inevitable(barrier) {
		if !before[pc] && (loops || around[pc]) {
			return reachable(len(f.code), pc, -1, f.successors)
		}
	}
	return nil
}

// reachable marks the steps that next leads to from one, without going through avoid.
func reachable(steps, from, avoid int, next func(list []int, pc int) []int) []bool {
	seen := make([]bool, steps)
	for stack := []int{from}; len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[pc] && pc != avoid {
			seen[pc], stack = true, next(stack, pc)
		}
	}
	return seen
}

// predecessors returns the reverse of successors.
func (f *function) predecessors() func(list []int, pc int) []int {
	sources := make([][]int, len(f.code))
	for pc := range f.code {
		for _, next := range f.successors(nil, pc) {
			sources[next] = append(sources[next], pc)
		}
	}
	return func(list []int, pc int) []int { return append(list, sources[pc]...) }
}

// wayOut returns the steps of one way from a step to the function's end, or nil.
func (f *function) wayOut(from int) []int {
	parents := map[int]int{from: -1}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		successors := f.successors(nil, queue[0])
		if len(successors) == 0 {
			var way []int
			for pc := queue[0]; pc >= 0; pc = parents[pc] {
				way = append(way, pc)
			}
			slices.Reverse(way)
			return way
		}
		for _, next := range successors {
			if _, seen := parents[next]; !seen {
				parents[next], queue = queue[0], append(queue, next)
			}
		}
	}
	return nil
}

// inevitable returns, in order, the steps that are on every way out from one:
// those of any one way that no detour leaps over.
func (f *function) inevitable(from int) (steps []int) {
	way, positions, seen := f.wayOut(from), map[int]int{}, make([]bool, len(f.code))
	for i, pc := range way {
		positions[pc] = i
	}
	furthest := 0
	for i, pc := range way {
		if furthest <= i {
			steps = append(steps, pc)
		}
		for stack := f.successors(nil, pc); len(stack) > 0; {
			next := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if position, onWay := positions[next]; onWay {
				furthest = max(furthest, position)
			} else if size := len(stack); !seen[next] {
				if seen[next], stack = true, f.successors(stack, next); len(stack) == size {
					return steps // another end
				}
			}
		}
	}
	return steps
}

// reportDeadlock faults a block in which no thread can run, and says where
// each group of them waits.
func (b *block) reportDeadlock() {
	const most = 4
	var first *warp
	var sites []uint32
	var others []string
	for _, w := range b.warps {
		for _, p := range w.paths {
			site := uint32(p.frame.function.firstSite + p.pc - 1)
			if slices.Contains(sites, site) || len(sites) > most {
				continue
			}
			if sites = append(sites, site); first == nil {
				first = w
			} else {
				others = append(others, fmt.Sprintf("%v %s", b.place(b.number, w.index*warpSize+p.lanes.first(), site), w.waitOf(p.lanes.first())))
			}
		}
	}
	p := first.paths[0]
	first.frame, first.pc = p.frame, p.pc
	detail := "it " + first.waitOf(p.lanes.first())
	if len(others) > 0 {
		detail += ", while " + strings.Join(others, ", and ")
	} else {
		detail += ", and no other thread is left to come"
	}
	first.failWith(Deadlock, p.lanes.first(), Access{}, detail)
}

func (w *warp) waitOf(lane int) string {
	for id, a := range w.arrivals {
		if expected := w.block.barriers[id].expected; a.waiting.has(lane) && expected > 0 {
			return fmt.Sprintf("waits at barrier %d for %d threads", id, expected*warpSize)
		} else if a.waiting.has(lane) {
			return fmt.Sprintf("waits at barrier %d for the whole block", id)
		}
	}
	return fmt.Sprintf("waits for lanes %#08x of its warp", uint32(w.meeting.keys[lane]))
}
