package portable

import "github.com/gustgpu/gust/internal/compiler/ir"

const warpSize = 32

// plainWarps leaves only shuffles by index, ballots, and matches of 32 bits.
func plainWarps(f *ir.Func) {
	b := newBuilder(f)
	b.replace(func(v *ir.Value) bool { return v.Op == ir.Shuffle || v.Op == ir.Vote || v.Op == ir.Match }, func(v *ir.Value) *ir.Value {
		x := v.Args[0]
		switch {
		case v.Op == ir.Shuffle:
			return b.Do(ir.Shuffle, x, b.sourceLane(v.Aux, v.Args[1]))
		case v.Op == ir.Match && x.Type == ir.I64:
			return b.Do(ir.And, b.Do(ir.Match, b.Extract(x, ir.I32, 0)), b.Do(ir.Match, b.Extract(x, ir.I32, 4)))
		case v.Op == ir.Match:
			return b.Do(ir.Match, x)
		case v.Aux == ir.VoteAll:
			return b.is(b.ballot(b.Not(x)), 0)
		case v.Aux == ir.VoteAny:
			return b.Not(b.is(b.ballot(x), 0))
		}
		return b.ballot(x)
	})
}

func (b *builder) ballot(vote *ir.Value) *ir.Value {
	return b.Emit(ir.Value{Op: ir.Vote, Type: ir.I32, Aux: ir.VoteBallot, Args: []*ir.Value{vote}})
}

// sourceLane returns the lane that a shuffle reads.
func (b *builder) sourceLane(kind ir.ShuffleKind, operand *ir.Value) *ir.Value {
	operand = b.With(ir.And, operand, warpSize-1)
	if kind == ir.ShuffleIndex {
		return operand
	}
	lane := b.place(ir.Lane)
	if kind == ir.ShuffleXor {
		return b.Do(ir.Xor, lane, operand)
	}
	op := ir.Add
	if kind == ir.ShuffleUp {
		op = ir.Sub
	}
	source := b.Do(op, lane, operand)
	return b.Choose(b.Test(ir.LtU, source, b.word(warpSize)), source, lane)
}

// An exchange is the shared memory through which the lanes of each warp talk. Every thread has a
// word and a mark there. It writes them before a barrier, and reads its warp's after it.
type exchange struct {
	*builder
	words, marks *ir.Symbol
}

// The bits of a mark.
const (
	markVote = iota
	markPresent
	markSpinning
)

// newExchange returns an exchange for blocks of up to that many threads. It takes memory only if it is used.
func newExchange(b *builder, threads int) exchange {
	if b.Threads != [3]int{} {
		threads = b.Threads[0] * b.Threads[1] * b.Threads[2]
	}
	lanes := int64(threads+warpSize-1) / warpSize * warpSize
	return exchange{b, sharedSymbol("the warps' words", 4*lanes), sharedSymbol("the warps' marks", lanes)}
}

func sharedSymbol(name string, size int64) *ir.Symbol {
	return &ir.Symbol{Space: ir.Shared, Size: size, Align: 4, Name: name}
}

func (e exchange) putWord(word *ir.Value) {
	rank, _ := e.Rank()
	e.Store(ir.I32, e.element(e.address(e.words), rank, 4), word)
}

func (e exchange) putMark(mark *ir.Value) {
	rank, _ := e.Rank()
	e.Store(ir.U8, e.element(e.address(e.marks), rank, 1), mark)
}

// firstOfWarp returns the rank of lane 0.
func (e exchange) firstOfWarp() *ir.Value {
	rank, _ := e.Rank()
	return e.With(ir.And, rank, -warpSize)
}

func (e exchange) wordOf(lane *ir.Value) *ir.Value {
	return e.Load(ir.I32, e.element(e.address(e.words), e.Do(ir.Add, e.firstOfWarp(), lane), 4))
}

// marked returns a bit for each lane that exists, and whose mark has a bit.
func (e exchange) marked(bit int64) *ir.Value {
	// The product moves the lowest bits of four bytes to the top of the word, side by side.
	const lowestBits, gather = 0x01010101, 0x10204080
	first, lanes := e.firstOfWarp(), e.word(0)
	marks := e.element(e.address(e.marks), first, 1)
	for lane := int64(0); lane < warpSize; lane += 4 {
		four := e.With(ir.And, e.With(ir.ShrU, e.Load(ir.I32, e.Plus(marks, lane)), bit), lowestBits)
		lanes = e.Do(ir.Or, lanes, e.With(ir.Shl, e.With(ir.ShrU, e.With(ir.Mul, four, gather), 28), lane))
	}
	_, threads := e.Rank()
	return e.Do(ir.And, lanes, e.With(ir.Xor, e.Do(ir.Shl, e.word(-1), e.Do(ir.Sub, threads, first)), -1))
}

// matching returns a bit for each lane that is present, and has that word.
func (e exchange) matching(word *ir.Value) *ir.Value {
	words, lanes := e.element(e.address(e.words), e.firstOfWarp(), 4), e.word(0)
	for lane := range int64(warpSize) {
		same := e.Test(ir.Eq, e.Load(ir.I32, e.Plus(words, 4*lane)), word)
		lanes = e.Do(ir.Or, lanes, e.Choose(same, e.word(1<<lane), e.word(0)))
	}
	return e.Do(ir.And, lanes, e.marked(markPresent))
}
