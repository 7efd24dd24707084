package startup

import (
	"fmt"
	"maps"

	"golang.org/x/tools/go/ssa"
)

// Guard is a function that runs at most once, under a sync.Once or what sync.OnceFunc and its like
// return. It runs at build time, so that to pass the guard has no effect on a device.
type Guard struct {
	Group   *Group
	Result  Value           // of sync.OnceValue, or a []Value
	Passed  map[*Guard]bool // the guards that the function passes
	Failure string          // why the function cannot run at build time, if it cannot

	fn      *Func
	once    Pointer // to the sync.Once, if there is one
	started bool
	done    bool
	touched map[*Object]bool // the objects that the function reads or writes, but did not make
}

// once is a call of sync.Once.Do on a package's variable or a field of one, with a function that
// captures nothing.
type once struct {
	variable *ssa.Global
	offset   int64
	fn       *ssa.Function
}

func isOnceDo(fn *ssa.Function) bool {
	return fn != nil && pathOf(fn) == "sync" && fn.Name() == "Do" && fn.Synthetic == ""
}

func onceAt(instr ssa.Instruction) (o once, ok bool) {
	call, ok := instr.(*ssa.Call)
	if !ok || !isOnceDo(call.Call.StaticCallee()) || call.Parent().TypeParams().Len() > 0 {
		return o, false
	}
	receiver := call.Call.Args[0]
	for field, ok := receiver.(*ssa.FieldAddr); ok; field, ok = receiver.(*ssa.FieldAddr) {
		o.offset += fieldOffset(field)
		receiver = field.X
	}
	o.variable, _ = receiver.(*ssa.Global)
	o.fn, _ = call.Call.Args[1].(*ssa.Function)
	return o, o.variable != nil && o.fn != nil && o.variable.Pkg == call.Parent().Pkg
}

// GuardAt returns the guard that a call of sync.Once.Do passes, or nil if the call is no such one.
func (p *Program) GuardAt(call *ssa.Call) *Guard {
	o, ok := onceAt(call)
	if !ok {
		return nil
	}
	return guardOf(Pointer{p.Variable(o.variable), o.offset}, o.fn)
}

// GuardAhead returns the guard of a sync.Once in a field of a variable, if the first thing that fn
// does with the variable is to pass that guard. Otherwise it returns nil.
func (p *Program) GuardAhead(fn *ssa.Function, g *ssa.Global) *Guard {
	uses := usesIn(fn, g)
	for len(uses) > 0 {
		switch first := uses[0].(type) {
		case *ssa.FieldAddr:
			uses = *first.Referrers()
		case *ssa.Call:
			return p.GuardAt(first)
		default:
			return nil
		}
	}
	return nil
}

func guardOf(once Pointer, fn *ssa.Function) *Guard {
	for _, guard := range once.Object.Group.guards {
		if guard.once == once && guard.fn.Fn == fn {
			return guard
		}
	}
	return nil
}

func (m *machine) newGuard(fn *Func) *Guard {
	guard := &Guard{Group: m.group, Failure: m.group.failedGuards[fn.Fn], Passed: map[*Guard]bool{}, fn: fn, touched: map[*Object]bool{}}
	m.group.guards = append(m.group.guards, guard)
	return guard
}

// newOnceFunc is sync.OnceFunc, OnceValue and OnceValues.
func (m *machine) newOnceFunc(fn *Func) *Func {
	return &Func{Fn: fn.Fn, Bindings: fn.Bindings, Guard: m.newGuard(fn)}
}

// do is sync.Once.Do.
func (m *machine) do(once Pointer, fn *Func) {
	guard := guardOf(once, fn.Fn)
	if guard != nil {
		m.pass(guard)
	} else if m.first(once) {
		m.call(fn, nil)
	}
}

// first reports whether a sync.Once has not been used yet, and marks it as used.
func (m *machine) first(once Pointer) bool {
	if m.readable(once).Data[once.Offset] != 0 {
		return false
	}
	m.writable(once).Data[once.Offset] = 1
	return true
}

// pass returns the result of a guard, whose function it runs if nothing has yet.
func (m *machine) pass(guard *Guard) Value {
	switch {
	case guard.Failure != "":
		fail("needs code that cannot run either, since %s", guard.Failure)
	case guard.started && !guard.done:
		fail("waits for itself")
	case m.step != nil:
		m.runFunction(guard) // on the host too, it is then a part of the package's initialization
	default:
		m.runGuard(guard)
	}
	m.passed[guard] = true
	maps.Copy(m.passed, guard.Passed)
	return guard.Result
}

// runGuard runs a guard's function, as the host would at some time after the package's initialization.
func (m *machine) runGuard(guard *Guard) {
	outer, passed := m.guard, m.passed
	m.guard, m.passed = guard, guard.Passed
	m.runFunction(guard)
	m.guard, m.passed = outer, passed
}

func (m *machine) runFunction(guard *Guard) {
	if guard.started {
		return
	}
	guard.started = true
	m.at = guard.fn.Fn.Pos()
	if guard.once.Object == nil || m.first(guard.once) {
		guard.Result = m.call(guard.fn, nil)
	}
	guard.done = true
}

// guardsAreIndependent reports whether each guard gives the same whenever it runs. If not, it notes
// the failure of those that do not.
func (g *Group) guardsAreIndependent() bool {
	independent := true
	for _, guard := range g.guards {
		why := ""
		for o := range guard.touched {
			if o.doubt != nil {
				why = max(why, fmt.Sprintf("it uses %v", o.doubt))
			} else if o.Group == g && o.guard != nil && o.guard != guard && !guard.Passed[o.guard] {
				why = max(why, "it reads a variable that another sync.Once may or may not have set")
			}
		}
		if why != "" {
			g.failedGuards[guard.fn.Fn], independent = why, false
		}
	}
	return independent
}

// GuardsOf returns the guards that set an object, or one that it leads to.
func GuardsOf(o *Object) (guards []*Guard) {
	walk(o, func(v Value) bool {
		if o, ok := v.(*Object); ok && o.guard != nil {
			guards = append(guards, o.guard)
		}
		return true
	})
	return guards
}

// HoldsGuard reports whether v is, or leads to, a function that has a Guard.
func HoldsGuard(v Value) (holds bool) {
	walk(v, func(v Value) bool {
		f, _ := v.(*Func)
		holds = holds || f != nil && f.Guard != nil
		return !holds
	})
	return holds
}
