package softgpu

import (
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

// A graphLaunch is the operation that runs an executable graph once.
type graphLaunch struct {
	root       schedule
	conditions []*condition
	milestones []*recording
}

func (l *graphLaunch) run(x executor) error {
	for _, c := range l.conditions {
		if c.resets {
			c.value.Store(c.initial)
		}
	}
	x.conditions, x.inGraph = l.conditions, true
	return l.root.run(x)
}

// plan returns the schedule of one launch of g. As on hardware, the host sees the graph's
// events as recorded from this moment, and each wait node now picks the recording that it
// will wait for.
func (l *graphLaunch) plan(g *graph) schedule {
	l.conditions = append(l.conditions, g.conditions...)
	s, index := make(schedule, len(g.nodes)), make(map[*node]int, len(g.nodes))
	for i, n := range g.sorted() {
		index[n], s[i] = i, step{op: l.operation(n), inputs: int32(len(n.dependencies))}
		for _, e := range n.dependencies {
			before := &s[index[e.from]]
			before.next = append(before.next, i)
		}
	}
	return s
}

func (l *graphLaunch) operation(n *node) operation {
	if n.disabled {
		return empty{}
	}
	switch c := n.command.(type) {
	case child:
		return l.plan(n.bodies[0])
	case conditional:
		b := branch{conditional: c}
		for _, body := range n.bodies {
			b.bodies = append(b.bodies, l.plan(body))
		}
		return b
	case eventRecord:
		r := c.milestone()
		l.milestones = append(l.milestones, r)
		return r
	case eventWait:
		return join(c.end())
	}
	return n.command.(work)
}

// A schedule is the operation that runs others, each as soon as those before it
// have ended.
type schedule []step

type step struct {
	op     operation
	inputs int32 // how many steps it follows
	next   []int // the steps that follow it
}

func (s schedule) roots() (roots []int) {
	for i := range s {
		if s[i].inputs == 0 {
			roots = append(roots, i)
		}
	}
	return roots
}

// A scheduleRun is the state of a schedule that is running.
type scheduleRun struct {
	schedule
	arrived   []atomic.Int32
	histories []*shadow.History
}

func (s schedule) newRun(x executor) scheduleRun {
	r := scheduleRun{s, make([]atomic.Int32, len(s)), make([]*shadow.History, len(s))}
	for i := range s {
		r.histories[i] = x.newHistory()
		r.histories[i].Learn(x.history)
	}
	return r
}

func (r scheduleRun) runStep(x executor, i int) {
	whole := x.history
	x.history = r.histories[i]
	if err := r.schedule[i].op.run(x); err != nil {
		x.poison(err) // at once, since other branches may never end otherwise
	}
	whole.Learn(x.history)
}

// release appends the steps that were waiting only for step i.
func (r scheduleRun) release(ready []int, i int) []int {
	for _, next := range r.schedule[i].next {
		r.histories[next].Learn(r.histories[i])
		if r.arrived[next].Add(1) == r.schedule[next].inputs {
			ready = append(ready, next)
		}
	}
	return ready
}

func (s schedule) run(x executor) error {
	if x.random != nil {
		return s.runShuffled(x)
	}
	r := s.newRun(x)
	var branches sync.WaitGroup
	// A chain stays on one goroutine, and each fork starts another.
	var pursue func(ready []int)
	pursue = func(ready []int) {
		for len(ready) > 0 && x.healthy.Err() == nil {
			for _, i := range ready[1:] {
				branches.Go(func() { pursue([]int{i}) })
			}
			current := ready[0]
			r.runStep(x, current)
			ready = r.release(ready[:0], current)
		}
	}
	pursue(s.roots())
	branches.Wait()
	return x.fault()
}
