package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The bounds on a loop that gets spans. The last two keep its addresses from overflowing.
const maxArrays, maxElementBytes, maxSpanned = 8, 1 << 12, 1 << 47

// giveSpans has each block take one span of neighbouring indices, in a loop with the grid's stride. Even with
// prefetching, memory is much slower for a block that skips the indices of all the others in each round.
//
// Another thread then runs each round, so nothing may show which one that is. The loop must be all that the kernel
// does, and a round may use only its own element of each array. At run time, the loop keeps the grid's stride if
// a thread could fault, or if arrays overlap so that one round could depend on another.
func (l *lowering) giveSpans(loop *ir.Loop) {
	head := loop.Head
	if len(head.Phis) != 1 || head.Cond == nil || head.Cond.Op != ir.LtS || head.Cond.Args[0] != head.Phis[0] {
		return
	}
	l.Block, l.At = head.Idom, nil
	s := &spanner{lowering: l, loop: loop, index: head.Phis[0], copies: map[*ir.Value]*ir.Value{}}
	if !s.hasGridStride() || s.varies(head.Cond.Args[1]) || !s.roundsStandAlone() {
		return
	}
	n := s.fixed(head.Cond.Args[1])
	safe := s.isSafe(n)
	width := l.coordinate(ir.BlockSize)
	stride := l.Do(ir.Mul, width, l.coordinate(ir.GridSize))
	rounds := l.Do(ir.DivU, l.Do(ir.Add, n, l.With(ir.Add, stride, -1)), stride)
	span := l.Choose(safe, l.Do(ir.Mul, rounds, width), width)
	start := l.Do(ir.Mul, l.coordinate(ir.BlockIndex), span)
	end := l.Choose(safe, l.Do(ir.MinS, n, l.Do(ir.Add, start, span)), n)
	step := l.Choose(safe, width, stride)

	latch := latchOf(loop)
	back := slices.Index(head.Preds, latch)
	s.index.Args[1-back] = l.Do(ir.Add, l.coordinate(ir.Thread), start)
	l.Block, l.At = latch, s.index.Args[back].At
	s.index.Args[back] = l.Do(ir.Add, s.index, step)
	l.Block, l.At = head, head.Cond.At
	head.Cond = l.Test(ir.LtS, s.index, end)
}

// spanner examines a loop for [lowering.giveSpans], and builds in the block before it.
type spanner struct {
	*lowering
	loop    *ir.Loop
	index   *ir.Value
	copies  map[*ir.Value]*ir.Value // has each value that is known to be fixed, with nil until it is copied
	lengths []*ir.Value             // against which the index is checked
	arrays  []array
}

// array is memory of which each round uses the element at its index.
type array struct {
	base    *ir.Value
	size    int64 // of an element
	written bool
}

// hasGridStride reports whether the index starts at the thread's place in the grid, and steps by the grid's threads.
func (s *spanner) hasGridStride() bool {
	type pattern func(*ir.Value) bool
	place := func(c ir.Coordinate) pattern {
		return func(v *ir.Value) bool {
			isDeclared := c == ir.BlockSize && s.Threads[0] != 0 && v.Is(int64(s.Threads[0]))
			return isDeclared || v.Op == ir.Zext && v.Args[0].Op == ir.Place && v.Args[0].Aux == c
		}
	}
	both := func(op ir.Op, x, y pattern) pattern {
		return func(v *ir.Value) bool {
			return v.Op == op && (x(v.Args[0]) && y(v.Args[1]) || x(v.Args[1]) && y(v.Args[0]))
		}
	}
	threadsIn := func(blocks ir.Coordinate) pattern { return both(ir.Mul, place(blocks), place(ir.BlockSize)) }
	first, step := induction(s.index)
	return step != nil && threadsIn(ir.GridSize)(step) && both(ir.Add, place(ir.Thread), threadsIn(ir.BlockIndex))(first)
}

// varies reports whether v may differ among the threads of a launch, or among rounds. It is fixed otherwise.
func (s *spanner) varies(v *ir.Value) bool {
	if _, known := s.copies[v]; known {
		return false
	}
	isOwn := v.Op == ir.Place && v.Aux/3 != ir.BlockSize/3 && v.Aux/3 != ir.GridSize/3
	if !v.Op.Pure() || isOwn || slices.ContainsFunc(v.Args, s.varies) {
		return true
	}
	s.copies[v] = nil
	return false
}

// fixed returns a fixed value as it is before the loop.
func (s *spanner) fixed(v *ir.Value) *ir.Value {
	if v.IsConst() || !s.loop.Has(v.Block) {
		return v
	}
	if s.copies[v] == nil {
		copied := s.copyOf(v, s.fixed)
		guardDivisor(&s.Builder, copied)
		s.copies[v] = s.Add(copied)
	}
	return s.copies[v]
}

// roundsStandAlone reports whether the kernel does only what any thread could do for an index, and notes the lengths and the arrays.
func (s *spanner) roundsStandAlone() bool {
	for _, b := range s.Blocks {
		if s.loop.Has(b) && !s.fitsRound(b) || !s.loop.Has(b) && !s.isAlike(b) {
			return false
		}
	}
	return len(s.arrays) <= maxArrays
}

// isAlike reports whether all the threads do the same in a block outside the loop, and at most fault.
func (s *spanner) isAlike(b *ir.Block) bool {
	for v := range b.All {
		if !v.Op.Pure() && (v.Op != ir.Check || slices.ContainsFunc(v.Args, s.varies)) {
			return false
		}
	}
	return b.Cond == nil || !s.varies(b.Cond)
}

// fitsRound reports whether a block of the loop knows its thread only by the index, and leaves the loop only at its end.
func (s *spanner) fitsRound(b *ir.Block) bool {
	showsThread := func(v *ir.Value) bool { return s.varies(v) && (v.Op == ir.Place || !s.loop.Has(v.Block)) }
	isHead := b == s.loop.Head
	for v := range b.All {
		if v == s.index {
			continue
		}
		if slices.ContainsFunc(v.Args, showsThread) || !v.Op.Pure() && (isHead || !s.note(v)) {
			return false
		}
	}
	for i, next := range b.Succs {
		if !s.loop.Has(next) && (!isHead || i == 0) {
			return false
		}
	}
	return b.Cond == nil || !showsThread(b.Cond)
}

// note reports whether a round may have a value that is not pure.
func (s *spanner) note(v *ir.Value) bool {
	switch v.Op {
	case ir.Check:
		test := v.Args[0]
		if test.Op != ir.LtU || test.Args[0] != s.index || s.varies(test.Args[1]) {
			return false
		}
		s.lengths = append(s.lengths, test.Args[1])
		return true
	case ir.Load, ir.Store:
		return s.noteAccess(v)
	}
	return v.Op == ir.Phi
}

func (s *spanner) noteAccess(v *ir.Value) bool {
	element, within := v.Args[0].Base()
	if element.Op != ir.Offset || element.Space != ir.Global || s.varies(element.Args[0]) {
		return false
	}
	base, index, size := element.Args[0], element.Args[1], int64(1)
	if index.Op == ir.Mul && index.Args[1].IsConst() {
		index, size = index.Args[0], index.Args[1].Aux
	}
	within += v.Aux
	if index != s.index || size > maxElementBytes || within < 0 || within > size-v.Mem.Size() {
		return false
	}
	i := slices.IndexFunc(s.arrays, func(a array) bool { return a.base == base && a.size == size })
	if i < 0 {
		i, s.arrays = len(s.arrays), append(s.arrays, array{base: base, size: size})
	}
	s.arrays[i].written = s.arrays[i].written || v.Writes()
	return true
}

// isSafe returns a Bool, which says that no index below n faults, and that none uses memory which another writes.
func (s *spanner) isSafe(n *ir.Value) *ir.Value {
	safe := s.Test(ir.LeU, n, s.Int(maxSpanned))
	for _, length := range s.lengths {
		safe = s.Do(ir.And, safe, s.Test(ir.LeU, n, s.fixed(length)))
	}
	start := func(a array) *ir.Value { return s.To(ir.I64, ir.PtrToInt, s.fixed(a.base)) }
	precedes := func(a, b array) *ir.Value {
		return s.Test(ir.LeU, s.Do(ir.Add, start(a), s.With(ir.Mul, n, a.size)), start(b))
	}
	for i, a := range s.arrays {
		for _, b := range s.arrays[:i] {
			if !a.written && !b.written {
				continue
			}
			harmless := s.Do(ir.Or, precedes(a, b), precedes(b, a))
			if a.size == b.size {
				harmless = s.Do(ir.Or, harmless, s.Test(ir.Eq, start(a), start(b)))
			}
			safe = s.Do(ir.And, safe, harmless)
		}
	}
	return safe
}
