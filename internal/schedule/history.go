package schedule

import (
	"slices"
	"sort"

	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/memory"
)

// history says which commands last used each part of one allocation.
type history struct {
	spans    []span // in order, and apart
	pruneAt  int
	latest   int    // the first span of the last use
	hostOnly bool   // no kernel can reach the memory
	turns    *turns // of a [backend.Allocation] that is Opaque
}

// turns lets a kernel that takes a view of an allocation have all of that to itself.
// It is the span's writer, and any other command is a reader. No failure passes this way.
type turns struct{ span }

func (t *turns) record(c *Command, use *memory.Use) {
	c.follow(t.writer, orders)
	if use.Address == t.start || c.kind != KindLaunch && c.kind != KindGraph {
		t.read(c)
		return
	}
	for _, reader := range t.readers {
		c.follow(reader, orders)
	}
	t.writer, t.readers = c, nil
}

// span is a range of addresses with one history.
type span struct {
	start, end uint64
	writer     *Command   // stays for good if it failed
	readers    []*Command // since then
}

// historyOf needs the scheduler's lock, unless the life is new.
func historyOf(life *lifetime.Object) *history {
	h, ok := life.History.(*history)
	if !ok {
		h = new(history)
		life.History = h
	}
	return h
}

// record gives c the edges that a use calls for, and enters it in the history.
func (h *history) record(c *Command, use *memory.Use) {
	start, end := use.Address, use.Address+uint64(use.Size)
	i, j := 0, 1
	if len(h.spans) != 1 || h.spans[0].start != start || h.spans[0].end != end {
		if start == end {
			return
		}
		i, j = h.cut(start, end)
	}
	if h.latest = i; h.turns != nil {
		h.turns.record(c, use)
	}
	need := orders | carries
	if use.Access == memory.Overwrite {
		need = orders
	}
	afterReader := orders | shown
	if h.hostOnly { // NVIDIA's OpenCL reads such memory when a copy is enqueued, and not in its turn
		need, afterReader = need|ended, afterReader|ended
	}
	for k := i; k < j; k++ {
		s := &h.spans[k]
		if use.Access == memory.Read {
			c.follow(s.writer, need|shown)
			s.read(c)
			continue
		}
		if len(s.readers) == 0 {
			c.follow(s.writer, need|shown)
		} else if need&carries != 0 { // the readers keep the order
			c.follow(s.writer, need)
		}
		for n, reader := range s.readers {
			c.follow(reader, afterReader)
			s.readers[n] = nil
		}
		s.writer, s.readers = c, s.readers[:0]
	}
	if j-i > 1 && use.Access != memory.Read {
		h.spans[i].end = end
		h.spans = slices.Delete(h.spans, i+1, j)
	}
}

func (s *span) read(c *Command) {
	n := len(s.readers)
	if n > 0 && s.readers[n-1].precedes(c) {
		s.readers[n-1] = c
		return
	}
	if n == cap(s.readers) {
		// With room for as many again, so that pruning stays a small part of the cost.
		s.readers = slices.DeleteFunc(s.readers, func(r *Command) bool { return r.stage == retired })
		s.readers = slices.Grow(s.readers, len(s.readers))
	}
	s.readers = append(s.readers, c)
}

// cut makes spans i to j-1 cover exactly the range from start to end.
func (h *history) cut(start, end uint64) (i, j int) {
	if len(h.spans) > h.pruneAt {
		h.spans = slices.DeleteFunc(h.spans, func(s span) bool {
			return (s.writer == nil || s.writer.stage == retired && s.writer.failure == nil) &&
				!slices.ContainsFunc(s.readers, func(r *Command) bool { return r.stage != retired })
		})
		h.pruneAt = 2*len(h.spans) + 64
	}
	i = sort.Search(len(h.spans), func(i int) bool { return h.spans[i].end > start })
	if i < len(h.spans) && h.spans[i].start < start {
		h.split(i, start)
		i++
	}
	for j = i; start < end; j++ {
		switch {
		case j == len(h.spans) || h.spans[j].start >= end:
			h.spans = slices.Insert(h.spans, j, span{start: start, end: end})
		case h.spans[j].start > start:
			h.spans = slices.Insert(h.spans, j, span{start: start, end: h.spans[j].start})
		case h.spans[j].end > end:
			h.split(j, end)
		}
		start = h.spans[j].end
	}
	return i, j
}

func (h *history) split(i int, at uint64) {
	second := h.spans[i]
	second.start, second.readers, h.spans[i].end = at, slices.Clone(second.readers), at
	h.spans = slices.Insert(h.spans, i+1, second)
}
