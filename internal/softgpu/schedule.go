package softgpu

import (
	"sync"
	"sync/atomic"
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
	x.conditions = l.conditions
	return l.root.run(x)
}

// plan returns the schedule of g. As on hardware, this is when its events are
// recorded as far as the host can tell, and when its waits choose their
// recordings.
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

func (s schedule) run(x executor) error {
	arrived := make([]atomic.Int32, len(s))
	var branches sync.WaitGroup
	// A chain stays on one goroutine, and each fork starts another.
	var pursue func(ready []int)
	pursue = func(ready []int) {
		for len(ready) > 0 && x.healthy.Err() == nil {
			for _, i := range ready[1:] {
				branches.Go(func() { pursue([]int{i}) })
			}
			current := s[ready[0]]
			if err := current.op.run(x); err != nil {
				x.poison(err) // at once, since other branches may never end otherwise
			}
			ready = ready[:0]
			for _, i := range current.next {
				if arrived[i].Add(1) == s[i].inputs {
					ready = append(ready, i)
				}
			}
		}
	}
	var roots []int
	for i := range s {
		if s[i].inputs == 0 {
			roots = append(roots, i)
		}
	}
	pursue(roots)
	branches.Wait()
	return x.fault()
}
