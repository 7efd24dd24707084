package portable

import "github.com/gustgpu/gust/internal/compiler/ir"

// An exchange is how the lanes of each warp talk. Every thread puts a word and a mark, and once those
// have settled, reads those of its warp. They must settle again before the next are put.
type exchange interface {
	putWord(word *ir.Value)
	putMark(mark *ir.Value)
	settle()
	wordOf(lane *ir.Value) *ir.Value
	// marked returns a bit for each lane that exists, and whose mark has a bit.
	marked(bit int64) *ir.Value
	// order lets each lane read what the others have written to memory.
	order()
}

// The bits of a mark.
const (
	markVote = iota
	markPresent
	markSpinning
)

// matching returns a bit for each lane that is present, and has that word. It is a loop, since a
// large value has a match for each of its words.
func (b *builder) matching(e exchange, word *ir.Value) *ir.Value {
	again := b.NewBlock()
	b.Block.Link(again)
	b.Block = again
	lane, earlier := b.NewPhi(again, ir.I32), b.NewPhi(again, ir.I32)
	lanes := b.Do(ir.Or, earlier, b.Do(ir.Shl, b.bit(b.Test(ir.Eq, e.wordOf(lane), word)), lane))
	next := b.With(ir.Add, lane, 1)
	lane.Args, earlier.Args = []*ir.Value{b.word(0), next}, []*ir.Value{b.word(0), lanes}
	b.leaveUnless(b.is(next, WarpSize), again)
	return b.Do(ir.And, lanes, e.marked(markPresent))
}

// subGroupExchange uses the device's own operations. All the threads of a sub-group must take part.
type subGroupExchange struct {
	*builder
	ownWord, ownMark *ir.Value
}

func (e *subGroupExchange) putWord(word *ir.Value)          { e.ownWord = word }
func (e *subGroupExchange) putMark(mark *ir.Value)          { e.ownMark = mark }
func (e *subGroupExchange) settle()                         {}
func (e *subGroupExchange) order()                          { e.To(ir.Void, ir.WarpBarrier) }
func (e *subGroupExchange) wordOf(lane *ir.Value) *ir.Value { return e.Do(ir.Shuffle, e.ownWord, lane) }

func (e *subGroupExchange) marked(bit int64) *ir.Value {
	return e.ballot(e.Not(e.is(e.With(ir.And, e.ownMark, 1<<bit), 0)))
}

// anyThread is a vote of the whole sub-group, so that both warps of a wide one take the same way.
func (e *subGroupExchange) anyThread(vote *ir.Value) *ir.Value {
	return e.Emit(ir.Value{Op: ir.Vote, Type: ir.Bool, Aux: ir.VoteAny, Args: []*ir.Value{vote}})
}

// sharedExchange uses shared memory. All the threads of the block must take part.
type sharedExchange struct {
	*builder
	words, marks *ir.Symbol
}

// newSharedExchange returns an exchange for blocks of up to that many threads. It takes memory only if it is used.
func newSharedExchange(b *builder, threads int) sharedExchange {
	if b.Threads != [3]int{} {
		threads = b.Threads[0] * b.Threads[1] * b.Threads[2]
	}
	lanes := int64(threads+WarpSize-1) / WarpSize * WarpSize
	return sharedExchange{b, sharedSymbol("the warps' words", 4*lanes), sharedSymbol("the warps' marks", lanes)}
}

func sharedSymbol(name string, size int64) *ir.Symbol {
	return &ir.Symbol{Space: ir.Shared, Size: size, Align: 4, Name: name}
}

func (e sharedExchange) settle() { e.barrier() }
func (e sharedExchange) order()  { e.barrier() }

func (e sharedExchange) putWord(word *ir.Value) {
	rank, _ := e.Rank()
	e.Store(ir.I32, e.element(e.address(e.words), rank, 4), word)
}

func (e sharedExchange) putMark(mark *ir.Value) {
	rank, _ := e.Rank()
	e.Store(ir.U8, e.element(e.address(e.marks), rank, 1), mark)
}

// firstOfWarp returns the rank of lane 0.
func (e sharedExchange) firstOfWarp() *ir.Value {
	rank, _ := e.Rank()
	return e.With(ir.And, rank, -WarpSize)
}

func (e sharedExchange) wordOf(lane *ir.Value) *ir.Value {
	return e.Load(ir.I32, e.element(e.element(e.address(e.words), e.firstOfWarp(), 4), lane, 4))
}

func (e sharedExchange) marked(bit int64) *ir.Value {
	// The product moves the lowest bits of four bytes to the top of the word, side by side.
	const lowestBits, gather = 0x01010101, 0x10204080
	first, lanes := e.firstOfWarp(), e.word(0)
	marks := e.element(e.address(e.marks), first, 1)
	for lane := int64(0); lane < WarpSize; lane += 4 {
		four := e.With(ir.And, e.With(ir.ShrU, e.Load(ir.I32, e.Plus(marks, lane)), bit), lowestBits)
		lanes = e.Do(ir.Or, lanes, e.With(ir.Shl, e.With(ir.ShrU, e.With(ir.Mul, four, gather), 28), lane))
	}
	_, threads := e.Rank()
	missing := e.Do(ir.Shl, e.word(-1), e.Do(ir.Sub, threads, first))
	return e.Do(ir.And, lanes, e.With(ir.Xor, missing, -1))
}
