package schedule

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
	"github.com/gustgpu/gust/internal/pack"
)

// A driver's launch evicts everything else from the instruction cache, so that the way
// through begin, commit and place costs several times what it would in a loop. This
// file is a short cut for the commonest command: a kernel that has nothing to wait for
// but the lane of the one before.

// slabSize is how many commands share one allocation, and so one lifetime.
const slabSize = 32

// maxQuickUses is the most buffers that a call has without a [pack.Call]'s extras.
const maxQuickUses = 8

// launchQuickly submits a kernel just as the long way would, or returns nil, having
// changed nothing that matters. The queue is no view.
func (v *Queue) launchQuickly(k *backend.Kernel, config *pack.Config, call *pack.Call) *Command {
	q := v.q
	q.mu.Lock()
	l, j := q.recent, &q.job
	if l != nil && l.unswept >= sweepEvery {
		l.sweep()
	}
	if l == nil || q.closed || q.admitted >= q.limit || l.load > backend.LaneDepth-sweepEvery || !l.keepsBehind(q.gate) ||
		config.Resolve(&k.Limits, &j.op.Shape) != nil || j.op.Shape.Empty() {
		q.unlock()
		return nil
	}

	// What was last used on this lane is open, and of this device.
	seq := l.order.Begin()
	good := k.Life.Reuse(l.order, seq) && call.Reuse(l.order, seq)
	chained := l == q.only || l.tail == nil // or it should run beside the lane's work
	var spans [maxQuickUses]*span
	var accesses [maxQuickUses]memory.Access
	n := 0
	for left := call.Buffers(); good && left != 0; n, left = n+1, left&(left-1) {
		life, start, end, access := call.Buffer(n, left)
		s := plainSpan(life, start, end)
		if good = s != nil && l.keepsBehind(s.writer); !good {
			break
		}
		spans[n], accesses[n], chained = s, access, chained || s.writer == l.tail
		if len(s.readers) > 0 {
			good, chained = l.keepsBehind(s.readers[0]), chained || s.readers[0] == l.tail && access != memory.Read
		}
	}
	if !good || !chained {
		l.order.End()
		q.unlock()
		return nil
	}

	if len(q.slab) == 0 {
		q.slab = make([]Command, slabSize)
	}
	c, w := &q.slab[0], q.newWork()
	q.slab = q.slab[1:]
	c.id, c.queue, c.name, c.work = lastID.Add(1), v, k.Name, w
	w.counted, w.load = true, 2
	q.admitted++
	q.inFlight++
	q.pending++
	if l == q.only {
		q.gate = c
	}
	for i := range n { // all edges come first, as one buffer may be several arguments
		if d := spans[i].writer; d != nil && d.stage == submitted && accesses[i] != memory.Overwrite {
			w.edges = append(w.edges, edge{to: d, need: orders | carries})
		}
	}
	for i := range n {
		if s := spans[i]; accesses[i] == memory.Read {
			s.readers = append(s.readers[:0], c)
		} else {
			s.writer, s.readers = c, s.readers[:0]
		}
	}

	j.op.Kind, j.op.Kernel, j.op.Call = backend.Launch, k, *call
	var err error
	if w.mark, err = l.native.Submit(&j.op, nil, q.markingOf(j)); err == nil {
		l.order.End()
		l.push(c, seq)
	} else {
		q.conclude(c, l, nil, seq, err)
	}
	q.unlock()
	return c
}

// keepsBehind reports whether what is submitted to l follows d, which may be nil,
// without a wait, and d has no failure to pass on.
func (l *lane) keepsBehind(d *Command) bool {
	return d == nil || d.failure == nil && (d.stage == retired || d.stage == submitted && d.work.lane == l)
}

// plainSpan returns the span of just that range, if it is the one that the history
// last recorded, and has at most one reader.
func plainSpan(life *lifetime.Object, start, end uint64) *span {
	h, _ := life.History.(*history)
	if h == nil || h.hostOnly || h.turns != nil || h.latest >= len(h.spans) {
		return nil
	}
	s := &h.spans[h.latest]
	if s.start != start || s.end != end || len(s.readers) > 1 {
		return nil
	}
	return s
}
