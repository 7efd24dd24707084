package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/cpukernel"
)

// maxJoined bounds the shuffles that go together, and so the memory that they take.
const maxJoined = 16

// joinShuffles lets shuffles that do not depend on each other, such as those of the words of one struct, go
// through shared memory together. Each would otherwise be a pass over the block's threads.
func (l *lowering) joinShuffles() {
	words := &ir.Symbol{Space: ir.Shared, Align: 4, Name: "shuffled words"}
	for _, b := range l.Blocks {
		values := b.Values
		l.Block, b.Values = b, nil
		// These wait until no further shuffle can join. The users are the pure values that need a shuffle's result.
		var others, shuffles, users []*ir.Value
		waits := make(map[*ir.Value]bool) // the shuffles and their users
		flush := func() {
			if len(shuffles) > 1 {
				l.At = shuffles[0].At
				l.To(ir.Void, ir.WarpBarrier) // other lanes may still be reading the last words
				b.Values = append(b.Values, others...)
				l.shuffleTogether(shuffles, words)
			} else {
				b.Values = append(append(b.Values, others...), shuffles...)
			}
			b.Values = append(b.Values, users...)
			others, shuffles, users = nil, nil, nil
			clear(waits)
		}
		for _, v := range values {
			needs := slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return waits[arg] })
			switch {
			case v.Op == ir.Shuffle:
				if needs || len(shuffles) == maxJoined {
					flush()
				}
				shuffles, waits[v] = append(shuffles, v), true
			case !v.Op.Pure():
				flush()
				b.Append(v)
			case needs:
				users, waits[v] = append(users, v), true
			default:
				others = append(others, v)
			}
		}
		flush()
	}
	l.ResolveCopies()
}

// shuffleTogether adds some shuffles to the current block. Words has a row for each, with what each thread sends.
func (l *lowering) shuffleTogether(shuffles []*ir.Value, words *ir.Symbol) {
	thread := l.coordinate(ir.Thread)
	if l.Threads[1] != 1 || l.Threads[2] != 1 {
		rank, _ := l.Rank()
		thread = l.word(rank)
	}
	threads := int64(ir.MaxThreads + cacheLine/4) // rows that are whole pages apart would share a set of the cache
	if l.Threads[0] != 0 {
		threads = roundUp(int64(l.Threads[0]*l.Threads[1]*l.Threads[2]), cpukernel.WarpSize)
	}
	words.Size = max(words.Size, 4*threads*int64(len(shuffles)))
	start := l.Emit(ir.Value{Op: ir.Addr, Type: ir.Ptr, Sym: words})
	wordOf := func(thread *ir.Value, i int) *ir.Value {
		return l.Plus(l.Do(ir.Offset, start, l.With(ir.Mul, thread, 4)), 4*threads*int64(i))
	}
	for i, v := range shuffles {
		l.Store(ir.I32, wordOf(thread, i), v.Args[0].Resolved())
	}
	l.To(ir.Void, ir.WarpBarrier)
	for i, v := range shuffles {
		v.ResolveArgs()
		v.Become(l.Load(ir.I32, wordOf(l.sender(v, thread), i)))
	}
}
