package cpu

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/launch/cpucode"
)

const lastLane = 31

// lowerWaits leaves of each convergent operation only what a thread does before it waits, and after.
func (l *lowering) lowerWaits() {
	l.notePolls()
	for _, b := range l.Blocks {
		meeting := portable.Meeting(b)
		if meeting == nil {
			continue
		}
		l.Block, l.At, b.Values = b, meeting.At, nil
		if len(meeting.Args) == 0 {
			continue
		}
		meeting.ResolveArgs()
		l.send(meeting)
		after := b.Succs[0]
		rest := after.Values
		l.Block, after.Values = after, nil
		meeting.Become(l.receive(meeting))
		after.Values = append(after.Values, rest...)
	}
}

// word returns a Bool or an integer as an I64.
func (l *lowering) word(x *ir.Value) *ir.Value {
	switch x.Type {
	case ir.Bool:
		return l.Choose(x, l.Int(1), l.Int(0))
	case ir.I32:
		return l.To(ir.I64, ir.Zext, x)
	}
	return x
}

func (l *lowering) send(meeting *ir.Value) {
	l.Store(ir.I64, l.element(cpucode.Sent, l.param(threadNumber), ir.I64), l.word(meeting.Args[0]))
}

func (l *lowering) receive(meeting *ir.Value) *ir.Value {
	thread, none := l.param(threadNumber), l.Const(ir.I32, 0)
	from := func(sender *ir.Value) *ir.Value { return l.element(cpucode.Received, sender, ir.I64) }
	switch {
	case meeting.Op == ir.Shuffle:
		return l.Load(ir.I32, from(l.sender(meeting, thread)))
	case meeting.Op == ir.Match:
		return l.call(callLanes, thread, l.Load(ir.I64, from(thread)))
	case meeting.Aux == ir.VoteAll:
		return l.Test(ir.Eq, l.call(callLanes, thread, l.Int(0)), none)
	case meeting.Aux == ir.VoteAny:
		return l.Test(ir.Ne, l.call(callLanes, thread, l.Int(1)), none)
	}
	return l.call(callLanes, thread, l.Int(1))
}

// sender returns the thread whose word a shuffle gives to another.
func (l *lowering) sender(shuffle, thread *ir.Value) *ir.Value {
	operand, lane := l.With(ir.And, l.word(shuffle.Args[1]), lastLane), l.With(ir.And, thread, lastLane)
	switch shuffle.Aux {
	case ir.ShuffleUp:
		return l.Choose(l.Test(ir.LeU, operand, lane), l.Do(ir.Sub, thread, operand), thread)
	case ir.ShuffleDown:
		return l.Choose(l.Test(ir.LeU, lane, l.Do(ir.Sub, l.Int(lastLane), operand)), l.Do(ir.Add, thread, operand), thread)
	case ir.ShuffleXor:
		return l.Do(ir.Xor, thread, operand)
	}
	return l.Do(ir.Or, l.With(ir.And, thread, ^lastLane), operand)
}

// notePolls has a thread tell the runner of each round of a loop in which it may wait for another block.
func (l *lowering) notePolls() {
	used := make(map[*ir.Value]bool)
	l.MapUses(func(v *ir.Value, _ *ir.Block) *ir.Value {
		used[v] = true
		return v
	})
	polls := func(v *ir.Value) bool { return v.Op == ir.Atomic && used[v] && v.Args[0].Space != ir.Shared }
	for _, loop := range l.Cycles() {
		waits, polling := false, false
		for _, b := range loop.Blocks {
			_, found := l.waits[b]
			waits, polling = waits || found, polling || slices.ContainsFunc(b.Values, polls)
		}
		_, _, bound := upperBound(loop)
		if waits && polling && (bound == nil || bound.Op != ir.Length) {
			l.Block, l.At = loop.Head, nil
			l.Store(ir.U8, l.Plus(l.param(blockMemory), cpucode.Polled), l.Const(ir.I32, 1))
		}
	}
}
