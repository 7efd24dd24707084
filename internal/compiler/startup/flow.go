package startup

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

type effectKind uint8

const (
	writes       effectKind = iota
	escapes                 // an address goes where the analysis cannot follow it
	readsDynamic            // the code loads a value that is not plain data; see Dynamic
)

// effect is something that code may do with a variable.
type effect struct {
	kind   effectKind
	beyond bool // it concerns what the variable points to, and not the variable itself
	at     token.Position
}

// lead says how a value leads to the variable.
type lead struct {
	beyond bool // as in an effect
	// held is nil if the value points to that memory. Otherwise the value is, or points to, memory
	// of the code's own, somewhere in which a value of type held does.
	held types.Type
	// passed says that the value came from an argument, so that it returns only to the calls that
	// passed such a one.
	passed bool
}

type tracked struct {
	value ssa.Value
	lead
}

type pending struct {
	tracked
	at token.Pos
}

type result struct {
	index int
	lead
}

type site struct {
	call   *ssa.Call
	passed bool
}

// flow follows an address forward through code, whatever the order in which that runs.
type flow struct {
	*Program
	seen     map[tracked]bool
	work     []pending
	sites    map[*ssa.Function][]site
	results  map[*ssa.Function][]result
	found    []effect      // the first of each sort
	at       token.Pos     // the first place on the way from the address to the current value
	function *ssa.Function // that has the current value
}

// effects returns what may come of some uses of an address.
func (p *Program) effects(address ssa.Value, uses []ssa.Instruction) []effect {
	f := &flow{Program: p, seen: map[tracked]bool{}, sites: map[*ssa.Function][]site{}, results: map[*ssa.Function][]result{}}
	for _, instr := range uses {
		f.use(pending{tracked: tracked{value: address}}, instr)
	}
	for ; len(f.work) > 0; f.work = f.work[1:] {
		next := f.work[0]
		for _, instr := range *next.value.Referrers() {
			f.use(next, instr)
		}
	}
	return f.found
}

// usesIn returns the instructions of fn that name a variable.
func usesIn(fn *ssa.Function, g *ssa.Global) (uses []ssa.Instruction) {
	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			if slices.ContainsFunc(instr.Operands(nil), func(v *ssa.Value) bool { return *v == g }) {
				uses = append(uses, instr)
			}
		}
	}
	return uses
}

// ReadsDynamic reports whether fn may read, through a variable, a value for which [Dynamic] holds.
// If so, it returns the place.
func (p *Program) ReadsDynamic(fn *ssa.Function, g *ssa.Global) (token.Position, bool) {
	for _, e := range p.effects(g, usesIn(fn, g)) {
		if e.kind != writes {
			return e.at, true
		}
	}
	return token.Position{}, false
}

func (f *flow) note(kind effectKind, l lead) {
	at := cmp.Or(f.at, f.function.Pos())
	if !slices.ContainsFunc(f.found, func(e effect) bool { return e.kind == kind && e.beyond == l.beyond }) {
		f.found = append(f.found, effect{kind, l.beyond, f.root.Fset.Position(at)})
	}
}

// write notes a store through a value.
func (f *flow) write(l lead) {
	if l.held == nil {
		f.note(writes, l)
	}
}

func (f *flow) follow(v ssa.Value, l lead) {
	t := tracked{v, l}
	if !f.seen[t] {
		f.seen[t] = true
		f.work = append(f.work, pending{t, f.at})
	}
}

// part follows v, which is loaded through a tracked value or is a part of one.
func (f *flow) part(v ssa.Value, l lead) {
	if l.held == nil {
		if len(addressesIn(v.Type())) > 0 {
			f.follow(v, l)
		}
		return
	}
	if Reaches(v.Type(), func(t types.Type) bool { return t != v.Type() && mayBe(t, l.held) }) || recursive(v.Type(), l.held) {
		f.follow(v, l)
	}
	if mayBe(v.Type(), l.held) {
		f.follow(v, lead{beyond: l.beyond, passed: l.passed})
	}
}

// recursive reports whether a pointer or a slice can lead to another of the type held.
func recursive(typ, held types.Type) bool {
	return mayBe(typ, held) && Reaches(gotype.Elem(typ), func(t types.Type) bool { return mayBe(t, held) })
}

func mayBe(a, b types.Type) bool {
	return isTypeParam(a) || isTypeParam(b) || types.IdenticalIgnoreTags(a.Underlying(), b.Underlying())
}

func isTypeParam(typ types.Type) bool {
	_, ok := types.Unalias(typ).(*types.TypeParam)
	return ok
}

// loaded is the lead of what is loaded through a value.
func (l lead) loaded() lead {
	l.beyond = l.beyond || l.held == nil
	return l
}

func (f *flow) use(p pending, instr ssa.Instruction) {
	v, l := p.value, p.lead
	f.at, f.function = cmp.Or(p.at, instr.Pos()), instr.Parent()
	switch x := instr.(type) {
	case *ssa.BinOp, *ssa.DebugRef:
	case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.Slice, *ssa.SliceToArrayPointer, *ssa.ChangeType, *ssa.ChangeInterface, *ssa.Phi, *ssa.Range:
		f.follow(x.(ssa.Value), l)
	case *ssa.Field, *ssa.Index, *ssa.Extract, *ssa.TypeAssert:
		f.part(x.(ssa.Value), l)
	case *ssa.Next, *ssa.Lookup:
		f.part(x.(ssa.Value), l.loaded())
	case *ssa.UnOp:
		if x.Op == token.ARROW {
			f.write(l)
		}
		if l.held == nil && holdsDynamic(x.Type()) {
			f.note(readsDynamic, l)
		}
		f.part(x, l.loaded())
	case *ssa.Convert:
		switch {
		case gotype.Is(x.Type(), types.IsString):
		case l.held != nil || gotype.Is(x.Type(), types.IsInteger):
			f.note(escapes, l)
		default:
			f.follow(x, l)
		}
	case *ssa.Store:
		if x.Addr == v {
			f.write(l)
		}
		if x.Val == v {
			f.keep(x.Addr, v.Type(), l)
		}
	case *ssa.MapUpdate:
		if x.Map == v {
			f.write(l)
		}
		if x.Key == v || x.Value == v {
			f.note(escapes, l)
		}
	case *ssa.MakeInterface:
		if !onlyPrinted(x) {
			f.note(escapes, l)
		}
	case *ssa.MakeClosure:
		for i, binding := range x.Bindings {
			if binding == v {
				f.follow(x.Fn.(*ssa.Function).FreeVars[i], lead{beyond: l.beyond, held: l.held})
			}
		}
	case *ssa.Return:
		for i, returned := range x.Results {
			if returned == v {
				f.leave(x.Parent(), result{i, l})
			}
		}
	case ssa.CallInstruction:
		f.call(v, l, x)
	default:
		f.note(escapes, l)
	}
}

// keep follows a value of a type that is stored at an address.
func (f *flow) keep(address ssa.Value, typ types.Type, l lead) {
	switch a := address.(type) {
	case *ssa.FieldAddr:
		f.keep(a.X, typ, l)
	case *ssa.IndexAddr:
		f.keep(a.X, typ, l)
	case *ssa.Slice:
		f.keep(a.X, typ, l)
	case *ssa.Alloc, *ssa.MakeSlice:
		if l.held != nil {
			f.follow(a, l)
			return
		}
		for _, held := range addressesIn(typ) {
			f.follow(a, lead{l.beyond, held, l.passed})
		}
	default:
		f.note(escapes, l)
	}
}

func (f *flow) call(v ssa.Value, l lead, instr ssa.CallInstruction) {
	c := instr.Common()
	if builtin, ok := c.Value.(*ssa.Builtin); ok {
		f.builtin(builtin.Name(), v, l, instr)
		return
	}
	if _, guards := onceAt(instr); guards {
		return
	}
	if c.Value == v && c.IsInvoke() {
		f.note(escapes, l)
	} else if c.Value == v && instr.Value() != nil {
		f.part(instr.Value(), l) // it may be what sync.OnceValue keeps
	}
	callee := c.StaticCallee()
	for i, arg := range c.Args {
		switch {
		case arg != v || i == 0 && callee != nil && isBookkeeping(callee):
		case callee == nil:
			f.note(escapes, l)
		default:
			f.enter(callee, i, l, instr.Value())
		}
	}
}

// enter follows an argument into a function. The call is nil if it drops its results.
func (f *flow) enter(callee *ssa.Function, param int, l lead, call *ssa.Call) {
	callee = built(callee)
	if callee.Blocks == nil {
		f.external(callee, l)
		return
	}
	f.follow(callee.Params[param], lead{l.beyond, l.held, true})
	s := site{call, l.passed}
	if call != nil && !slices.Contains(f.sites[callee], s) {
		f.sites[callee] = append(f.sites[callee], s)
		for _, r := range f.results[callee] {
			f.resume(s, r)
		}
	}
}

// external notes what a function without a body does with an address.
func (f *flow) external(callee *ssa.Function, l lead) {
	path := pathOf(callee)
	isAtomic := path == "sync/atomic" || path == "internal/runtime/atomic"
	switch {
	case path == "internal/bytealg":
	case isAtomic && l.held != nil:
		f.note(escapes, l)
	case isAtomic && !strings.HasPrefix(callee.Name(), "Load"):
		f.note(writes, l)
	case isAtomic && callee.Name() == "LoadPointer":
		f.note(escapes, l.loaded())
	case !isAtomic:
		f.note(escapes, l)
	}
}

// leave follows a result out of a function.
func (f *flow) leave(fn *ssa.Function, r result) {
	if r.passed {
		if !slices.Contains(f.results[fn], r) {
			f.results[fn] = append(f.results[fn], r)
			for _, s := range f.sites[fn] {
				f.resume(s, r)
			}
		}
		return
	}
	var c *code
	if source := generic(fn); source != nil && source.Pkg != nil && f.homes[source.Pkg.Pkg] != nil {
		c = f.indexOf(f.homeOf(source.Pkg.Pkg)).codeOf(fn)
	}
	if c == nil || c.dynamic {
		f.note(escapes, r.lead)
	}
	if c != nil {
		for _, call := range slices.Concat(c.callers, f.callsFromOutside(fn)) {
			f.resume(site{call: call}, r)
		}
	}
}

// callsFromOutside returns the calls of a function of the standard library in the loaded packages that
// are no part of that. The library is trusted to hand out its tables, but not if they are seen to be written.
func (p *Program) callsFromOutside(fn *ssa.Function) (calls []*ssa.Call) {
	object := declared(fn)
	if object == nil || !object.Exported() || !p.homes[object.Pkg()].standard {
		return nil
	}
	for _, h := range p.order {
		if !h.standard && h.uses(object) {
			calls = append(calls, p.indexOf(p.homeOf(h.Types)).foreignCalls[object]...)
		}
	}
	return calls
}

func (f *flow) resume(s site, r result) {
	r.passed = s.passed
	if _, several := s.call.Type().(*types.Tuple); !several {
		f.follow(s.call, r.lead)
		return
	}
	for _, instr := range *s.call.Referrers() {
		if extract, ok := instr.(*ssa.Extract); ok && extract.Index == r.index {
			f.follow(extract, r.lead)
		}
	}
}

func (f *flow) builtin(name string, v ssa.Value, l lead, instr ssa.CallInstruction) {
	args := instr.Common().Args
	switch name {
	case "len", "cap", "print", "println", "String", "Sizeof", "Alignof", "Offsetof":
	case "append", "copy":
		if args[0] == v {
			f.write(l)
		}
		if args[0] == v && name == "append" && instr.Value() != nil {
			f.follow(instr.Value(), l)
		}
		if args[1] == v && (isTypeParam(v.Type()) || len(addressesIn(gotype.Elem(v.Type()))) > 0) {
			f.note(escapes, l.loaded())
		}
	case "clear", "delete", "close":
		if args[0] == v {
			f.write(l)
		}
	case "ssa:wrapnilchk", "Add", "Slice", "SliceData":
		f.follow(instr.Value(), l)
	default:
		f.note(escapes, l)
	}
}
