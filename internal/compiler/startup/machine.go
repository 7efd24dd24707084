package startup

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

const (
	// maxWork bounds the instructions that one group runs. Every 16 bytes that it allocates or
	// copies count as one more.
	maxWork  = 20_000_000
	maxDepth = 1000
)

// failure is what the machine panics with. It completes a sentence about the code that it ran.
type failure string

func fail(format string, operands ...any) { panic(failure(fmt.Sprintf(format, operands...))) }

// machine interprets the steps of one group.
type machine struct {
	*Program
	group  *Group
	step   *code           // the one that is running
	guard  *Guard          // likewise, or nil during the package's initialization
	passed map[*Guard]bool // by that step or guard
	at     token.Pos       // of the last instruction in the group's own package
	depth  int
	work   int64 // of all attempts, since the last that ran out of it

	failures int
	spare    map[*ssa.Function][]*frame
	products map[rounded][][2]float64 // the magnitudes of the factors of each inexact product
}

type frame struct {
	values   map[ssa.Value]Value
	deferred []func() Value
}

func (m *machine) spend(work int64) {
	m.work += work
	if work < 0 || m.work > maxWork {
		fail("takes more than %d steps", maxWork)
	}
}

// allocate returns the address of count zero values of a type.
func (m *machine) allocate(typ types.Type, count int64) Pointer {
	size := gotype.Sizes.Sizeof(typ)
	if size > 0 {
		m.spend(min(count, 16*maxWork) * min(size, 16*maxWork) / 16)
	}
	return Pointer{Object: &Object{Memory: Memory{Data: make([]byte, size*count)}, Type: typ, Group: m.group, maker: m.guard}}
}

// readable returns the object at p, or fails if its contents on the host may be others.
func (m *machine) readable(p Pointer) *Object {
	o := p.Object
	switch {
	case o == nil:
		fail("panics with a nil pointer")
	case o.doubt != nil:
		fail("reads %v", o.doubt)
	case o.Group != m.group && o.guard != nil && !m.passed[o.guard] && !o.Group.Standard():
		fail("reads a variable that a sync.Once may or may not have set")
	case m.guard != nil && o.maker != m.guard:
		m.guard.touched[o] = true
	}
	m.group.noteLinked(o)
	return o
}

func (m *machine) writable(p Pointer) *Object {
	o := p.Object
	switch {
	case o == nil:
		fail("panics with a nil pointer")
	case o.Group != m.group:
		fail("changes a variable of package %s", o.Group.home.PkgPath)
	case m.guard != nil && o.maker != m.guard:
		if o.maker != nil || o.guard != nil && o.guard != m.guard {
			fail("changes what another sync.Once sets")
		}
		o.guard, m.guard.touched[o] = m.guard, true
	}
	if o.linkable {
		m.overwriteLinked(o)
	}
	return o
}

func (m *machine) load(typ types.Type, p Pointer) Value {
	v := m.readable(p).Load(typ, p.Offset)
	m.spendOnCopy(v)
	return v
}

func (m *machine) store(typ types.Type, p Pointer, v Value) {
	m.spendOnCopy(v)
	m.writable(p).Store(typ, p.Offset, v)
}

func (m *machine) spendOnCopy(v Value) {
	if whole, ok := v.(*Memory); ok {
		m.spend(int64(len(whole.Data)) / 16)
	}
}

// variable returns the address of a package's variable.
func (m *machine) variable(g *ssa.Global) Pointer {
	if HidesFeatures(g.Object(), m.group.home.Package) {
		return m.allocate(gotype.Elem(g.Type()), 1)
	}
	group := m.GroupOf(g)
	if group != m.group {
		unfinished := group.home == m.group.home && m.guard == nil && group.lastStep() > m.step.order
		if unfinished || group.running {
			fail("uses %s before it is initialized", g.Name())
		}
		group.run()
		m.group.roundingMatters = m.group.roundingMatters || group.roundingMatters
		for _, o := range group.linked {
			m.group.noteLinked(o)
		}
	}
	return Pointer{Object: group.objects[g]}
}

func (m *machine) get(f *frame, v ssa.Value) Value {
	switch v := v.(type) {
	case *ssa.Const:
		if v.Value == nil {
			m.spend(gotype.Sizes.Sizeof(types.Default(v.Type())) / 16)
		}
		return constantOf(v)
	case *ssa.Global:
		return m.variable(v)
	case *ssa.Function:
		return &Func{Fn: v}
	}
	return f.values[v]
}

func (m *machine) getAll(f *frame, list []ssa.Value) []Value {
	values := make([]Value, len(list))
	for i, v := range list {
		values[i] = m.get(f, v)
	}
	return values
}

// index returns an integer operand, or a default if there is none.
func (m *machine) index(f *frame, v ssa.Value, absent int64) int64 {
	if v == nil {
		return absent
	}
	return int64(m.get(f, v).(uint64))
}

func (m *machine) call(callee *Func, args []Value) Value {
	switch {
	case callee == nil:
		fail("calls a nil function")
	case callee.Guard != nil:
		return m.pass(callee.Guard)
	}
	fn := callee.Fn
	if result, ok := m.native(fn, args); ok {
		return result
	}
	fn = built(fn)
	switch {
	case dependsOnEnvironment(pathOf(fn)):
		fail("calls %v, whose result may differ from run to run", fn)
	case fn.Blocks == nil:
		fail("calls %v, which has no body in Go that compiles", fn)
	case m.depth == maxDepth:
		fail("nests more than %d calls", maxDepth)
	}
	if declared(fn) != nil {
		m.group.ran[declared(fn)] = true
	}
	f := m.frameFor(fn)
	for i, param := range fn.Params {
		f.values[param] = args[i]
	}
	for i, free := range fn.FreeVars {
		f.values[free] = callee.Bindings[i]
	}
	m.depth++
	result := m.interpret(f, fn.Blocks[0], 0)
	m.depth--
	f.deferred = nil
	m.spare[fn] = append(m.spare[fn], f)
	return result
}

// frameFor returns a frame of an earlier call of fn if there is one, since growing a map takes longer
// than the call. Each of its values is set again before it is read.
func (m *machine) frameFor(fn *ssa.Function) *frame {
	last := len(m.spare[fn]) - 1
	if last < 0 {
		return &frame{values: make(map[ssa.Value]Value)}
	}
	f := m.spare[fn][last]
	m.spare[fn] = m.spare[fn][:last]
	return f
}

// interpret runs from an instruction of a block until its function returns or a step ends.
func (m *machine) interpret(f *frame, b *ssa.BasicBlock, start int) Value {
	atHome := b.Parent().Pkg == m.group.home.ssa
	for {
		var next *ssa.BasicBlock
		for _, instr := range b.Instrs[start:] {
			m.spend(1)
			if atHome && instr.Pos().IsValid() {
				m.at = instr.Pos()
			}
			switch instr := instr.(type) {
			case *ssa.Phi:
			case *ssa.Jump:
				next = b.Succs[0]
			case *ssa.If:
				next = b.Succs[1-m.index(f, instr.Cond, 0)]
			case *ssa.Return:
				results := m.getAll(f, instr.Results)
				if len(results) == 1 {
					return results[0]
				}
				return results
			case ssa.Value:
				if isBoundary(instr) {
					return nil
				}
				f.values[instr] = m.compute(f, instr)
			default:
				m.execute(f, instr)
			}
		}
		m.enter(f, next, slices.Index(next.Preds, b))
		b, start = next, 0
	}
}

// enter gives the phis of a block their values on an edge, all at once.
func (m *machine) enter(f *frame, b *ssa.BasicBlock, edge int) {
	values := make([]Value, 0, 8)
	for _, instr := range b.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok {
			break
		}
		values = append(values, m.get(f, phi.Edges[edge]))
	}
	for i, v := range values {
		f.values[b.Instrs[i].(*ssa.Phi)] = v
	}
}

func (m *machine) execute(f *frame, instr ssa.Instruction) {
	switch x := instr.(type) {
	case *ssa.Store:
		m.store(x.Val.Type(), m.get(f, x.Addr).(Pointer), m.get(f, x.Val))
	case *ssa.MapUpdate:
		key := m.get(f, x.Key)
		m.spend(8)
		m.writable(m.get(f, x.Map).(Pointer)).entries[m.keyOf(x.Key.Type(), key)] = entry{key, m.get(f, x.Value), int(m.work)}
	case *ssa.Defer:
		if x.DeferStack != nil {
			fail("defers a call in a loop over a function")
		}
		f.deferred = append(f.deferred, m.prepare(f, &x.Call))
	case *ssa.RunDefers:
		for _, call := range slices.Backward(f.deferred) {
			call()
		}
	case *ssa.Panic:
		fail("panics")
	default:
		fail("uses a goroutine or a channel")
	}
}

// prepare evaluates the operands of a call, and returns a function that makes the call.
func (m *machine) prepare(f *frame, c *ssa.CallCommon) func() Value {
	args := m.getAll(f, c.Args)
	if builtin, ok := c.Value.(*ssa.Builtin); ok {
		return func() Value { return m.builtin(builtin.Name(), c, args) }
	}
	callee := m.get(f, c.Value)
	if c.IsInvoke() {
		receiver := callee.(*Interface)
		callee = &Func{Fn: m.ssa.LookupMethod(receiver.Type, c.Method.Pkg(), c.Method.Name())}
		args = append([]Value{receiver.Value}, args...)
	}
	return func() Value { return m.call(callee.(*Func), args) }
}

func (m *machine) compute(f *frame, instr ssa.Value) Value {
	switch x := instr.(type) {
	case *ssa.Alloc:
		return m.allocate(gotype.Elem(x.Type()), 1)
	case *ssa.BinOp:
		return m.operate(x, m.get(f, x.X), m.get(f, x.Y))
	case *ssa.UnOp:
		return m.unary(x, m.get(f, x.X))
	case *ssa.Call:
		return m.prepare(f, &x.Call)()
	case *ssa.ChangeType:
		return m.get(f, x.X)
	case *ssa.ChangeInterface:
		return m.get(f, x.X)
	case *ssa.Convert:
		return m.convert(m.get(f, x.X), x.X.Type(), x.Type())
	case *ssa.Extract:
		return m.get(f, x.Tuple).([]Value)[x.Index]
	case *ssa.Field:
		return m.get(f, x.X).(*Memory).Load(x.Type(), gotype.Offsets(x.X.Type().Underlying().(*types.Struct))[x.Field])
	case *ssa.FieldAddr:
		return notNil(m.get(f, x.X)).plus(fieldOffset(x))
	case *ssa.Index:
		return element(m.get(f, x.X), x.X.Type(), m.index(f, x.Index, 0))
	case *ssa.IndexAddr:
		s, i := sliceOf(m.get(f, x.X), x.X.Type()), m.index(f, x.Index, 0)
		inRange(0 <= i && i < s.Len)
		return s.plus(i * gotype.Sizes.Sizeof(gotype.Elem(x.Type())))
	case *ssa.Slice:
		return m.slice(f, x)
	case *ssa.SliceToArrayPointer:
		s := m.get(f, x.X).(Slice)
		inRange(gotype.Elem(x.Type()).Underlying().(*types.Array).Len() <= s.Len)
		return s.Pointer
	case *ssa.MakeSlice:
		length, capacity := m.index(f, x.Len, 0), m.index(f, x.Cap, 0)
		inRange(0 <= length && length <= capacity)
		return Slice{m.allocate(gotype.Elem(x.Type()), capacity), length, capacity}
	case *ssa.MakeClosure:
		return &Func{Fn: x.Fn.(*ssa.Function), Bindings: m.getAll(f, x.Bindings)}
	case *ssa.MakeInterface:
		return &Interface{x.X.Type(), m.get(f, x.X)}
	case *ssa.TypeAssert:
		return assert(x, m.get(f, x.X).(*Interface))
	case *ssa.MakeMap:
		p := m.allocate(x.Type(), 0)
		p.Object.entries = make(map[any]entry)
		return p
	case *ssa.Lookup:
		return m.lookup(x, m.get(f, x.X).(Pointer), m.get(f, x.Index))
	case *ssa.Range:
		return iterate(m.get(f, x.X))
	case *ssa.Next:
		return m.get(f, x.Iter).(*iterator).next()
	}
	panic(failure("uses a channel"))
}
