package cpu

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/launch/cpucode"
)

// threadLoop is a loop over the threads of a block, in the making. The inner loop runs along a row. A
// thread that faults leaves that one and enters it again, so Go's compiler finds no call in it, and
// knows the fault to be unlikely.
type threadLoop struct {
	*lowering
	before *ir.Block // runs once, and has what is the same for all the threads
	row    *ir.Block
	body   *ir.Block // the start of a thread's code
	next   *ir.Block // where a thread goes when it is done
	fault  *ir.Block

	x, y, z, first *ir.Value // the thread's coordinates, and the number of its row's first thread
	number         *ir.Value
	usesRows       bool // or else all the threads can be one row
	works          bool // the threads have an effect

	uniform map[*ir.Value]*ir.Value // the copies in before
}

// startLoop starts a loop at the end of the current block, and leaves the builder in its body.
func (l *lowering) startLoop() *threadLoop {
	t := &threadLoop{lowering: l, before: l.Block, row: l.NewBlock(), body: l.NewBlock(), next: l.NewBlock(), uniform: map[*ir.Value]*ir.Value{}}
	t.first, t.y, t.z = l.NewPhi(t.row, ir.I64), l.NewPhi(t.row, ir.I64), l.NewPhi(t.row, ir.I64)
	t.x = l.NewPhi(l.NewBlock(), ir.I64)
	l.Block, l.At = t.body, nil
	t.number = l.Do(ir.Add, t.first, t.x)
	return t
}

// finish closes the loop, and leaves the builder after it.
func (t *threadLoop) finish() {
	t.Block, t.At = t.before, nil
	if !t.works {
		return
	}
	zero, threads := t.Int(0), t.threads()
	width := pick(t.usesRows, t.coordinate(ir.BlockSize), threads)
	height := t.coordinate(ir.BlockSize + 1)
	start, head, rowEnd := t.NewPhi(t.row, ir.I64), t.x.Block, t.NewBlock()
	jump(t.before, t.row, zero, zero, zero, zero)
	jump(t.row, head, start)
	t.Block = head
	head.Cond = t.Test(ir.LtS, t.x, width)
	head.Link(t.body)
	head.Link(rowEnd)
	t.Block = t.next
	jump(t.next, head, t.With(ir.Add, t.x, 1))
	t.counters[t.x] = true
	if t.fault != nil {
		t.Block = t.fault
		operands := t.fault.Phis
		t.call(callFault, operands[0], t.Do(ir.Add, t.first, t.x), operands[1], operands[2])
		jump(t.fault, t.row, t.first, t.y, t.z, t.With(ir.Add, t.x, 1))
	}
	t.Block = rowEnd
	if width == threads {
		return
	}
	first := t.Do(ir.Add, t.first, width)
	more, after := t.Branch(t.Test(ir.LtS, first, threads))
	t.Block = more
	y := t.With(ir.Add, t.y, 1)
	wraps := t.Test(ir.Eq, y, height)
	jump(more, t.row, first, t.Choose(wraps, zero, y), t.Choose(wraps, t.With(ir.Add, t.z, 1), t.z), zero)
	t.Block = after
}

// jump links two blocks, and gives each phi of the second its argument.
func jump(from, to *ir.Block, args ...*ir.Value) {
	from.Link(to)
	for i, phi := range to.Phis {
		phi.Args = append(phi.Args, args[i])
	}
}

// own returns the thread's value of a coordinate or a parameter, as an I64 or a pointer.
func (t *threadLoop) own(v *ir.Value) *ir.Value {
	switch {
	case v.Op == ir.Param && parameter(v.Aux) == threadNumber:
		return t.number
	case v.Op == ir.Param:
		return t.record()
	case v.Aux == ir.Lane:
		return t.With(ir.And, t.number, lastLane)
	}
	t.usesRows = true
	return [...]*ir.Value{t.x, t.y, t.z}[v.Aux]
}

func (t *threadLoop) record() *ir.Value {
	return t.Do(ir.Offset, t.param(blockMemory), t.With(ir.Mul, t.number, t.threadBytes))
}

func (t *threadLoop) state() *ir.Value { return t.element(cpucode.States, t.number, ir.U8) }

// skipUnlessReady passes over a thread that has ended, or waits.
func (t *threadLoop) skipUnlessReady() {
	ready, other := t.Branch(t.Test(ir.Eq, t.Load(ir.U8, t.state()), t.Const(ir.I32, cpucode.Ready)))
	other.Link(t.next)
	t.Block = ready
}

func (t *threadLoop) store(mem ir.Type, address, x *ir.Value) {
	t.Store(mem, address, x)
	t.works = true
}

func (t *threadLoop) setState(state int64) { t.store(ir.U8, t.state(), t.Const(ir.I32, state)) }

// check has a thread fault at a site unless its first argument is true.
func (t *threadLoop) check(site int, args []*ir.Value) {
	if t.fault == nil {
		t.fault = t.NewBlock()
		for range 3 {
			t.NewPhi(t.fault, ir.I64)
		}
	}
	operands := []*ir.Value{t.Int(int64(site)), t.Int(0), t.Int(0)}
	copy(operands[1:], args[1:])
	passed, failed := t.Branch(args[0])
	jump(failed, t.fault, operands...)
	t.Block, t.works = passed, true
}

// once returns a uniform value, as the block has it before the loop.
func (t *threadLoop) once(v *ir.Value) *ir.Value {
	if v.IsConst() || t.uniform[v] != nil {
		return pick(v.IsConst(), v, t.uniform[v])
	}
	t.uniform[v] = t.within(t.before, func() *ir.Value {
		if !v.Op.Pure() {
			return t.Load(v.Type, t.variable(v))
		}
		copied := t.copyOf(v, t.once)
		guardDivisor(&t.Builder, copied)
		return t.Add(copied)
	})
	return t.uniform[v]
}

// copyOf returns a copy of v that is in no block yet, with other arguments.
func (l *lowering) copyOf(v *ir.Value, arg func(*ir.Value) *ir.Value) *ir.Value {
	copied := l.NewValue(*v)
	for i, original := range v.Args {
		copied.Args[i] = arg(original)
	}
	l.At = v.At
	return copied
}
