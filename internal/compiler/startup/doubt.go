package startup

import (
	"fmt"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// Doubt says why an object may have other contents on the host.
type Doubt struct {
	Variable *ssa.Global   // that is, or leads to, the object; nil if a closure captured it
	Reason   string        // completes the words "the variable"
	Writer   *ssa.Function // that names the variable and then writes it, if that is the reason
	// Exported says that the only reason is that an importer may assign to the variable.
	Exported bool
}

func (d *Doubt) String() string {
	if d.Variable == nil {
		return "a variable that a function captures, which " + d.Reason
	}
	return fmt.Sprintf("the variable %s.%s, which %s", d.Variable.Pkg.Pkg.Name(), d.Variable.Name(), d.Reason)
}

// DoubtIn returns the doubt of an object that v is or leads to, or nil if the host has the same as v.
func DoubtIn(v Value) (doubt *Doubt) {
	walk(v, func(v Value) bool {
		if o, ok := v.(*Object); ok && doubt == nil {
			doubt = o.doubt
		}
		return doubt == nil
	})
	return doubt
}

// Doubt returns the doubt of o itself, or nil.
func (o *Object) Doubt() *Doubt { return o.doubt }

// change is an effect that code which did not run at build time may have on a variable.
type change struct {
	effect
	doubt *Doubt
}

// changesBy returns the changes of the group's variables in the code that may run.
func (g *Group) changesBy(x *index, mayRun func(*code) bool, why func(*code) string) (changes []change) {
	for _, v := range g.variables {
		for _, c := range x.users[v] {
			if mayRun(c) {
				changes = g.appendChanges(changes, v, c.fn, g.program.effectsOf(c, v), why(c))
			}
		}
	}
	return changes
}

func (p *Program) effectsOf(c *code, v *ssa.Global) []effect {
	if _, ok := c.effects[v]; !ok {
		c.effects[v] = p.effects(v, c.uses[v])
	}
	return c.effects[v]
}

// appendChanges adds the effects that count. A failure says why their code did not run.
func (g *Group) appendChanges(changes []change, v *ssa.Global, by *ssa.Function, effects []effect, failure string) []change {
	for _, e := range effects {
		doubt := &Doubt{Variable: v}
		switch {
		case e.kind == readsDynamic || e.kind == escapes && g.trustsCallers(failure):
			continue
		case failure != "":
			doubt.Reason = "is set by code that cannot run at build time, since " + failure
		case e.kind == writes:
			doubt.Reason, doubt.Writer = fmt.Sprintf("may be changed at %v", e.at), by
		default:
			doubt.Reason = fmt.Sprintf("may be changed through the address that it gives away at %v", e.at)
		}
		changes = append(changes, change{e, doubt})
	}
	return changes
}

// trustsCallers reports whether it is harmless that some code gives an address away. The standard
// library hands out its tables, and says that they must not be changed. Of a standalone program,
// nothing runs but the initialization, so only a part of that which failed can do harm.
func (g *Group) trustsCallers(failure string) bool {
	return g.home.standard || g.program.Standalone && g.home.Package == g.program.root && failure == ""
}

// failed returns the code that some failed steps or guards may run, with the reason of a failure.
func failed(roots []*code, reasons []string, throughGuards bool) map[*code]string {
	why := make(map[*code]string)
	for i, root := range slices.Backward(roots) {
		for c := range reach([]*code{root}, throughGuards) {
			why[c] = reasons[i]
		}
	}
	return why
}

// earlyChanges returns the changes that may come between the steps.
func (g *Group) earlyChanges() []change {
	var roots []*code
	var reasons []string
	for _, step := range g.steps {
		if g.failedSteps[step] != "" {
			roots, reasons = append(roots, step), append(reasons, g.failedSteps[step])
		}
	}
	x, why := g.home.index, failed(roots, reasons, true)
	changes := g.changesBy(x, func(c *code) bool { return x.early[c] || why[c] != "" }, func(c *code) string { return why[c] })
	for _, v := range g.variables {
		changes = g.appendChanges(changes, v, nil, g.program.hiddenEffects(g.home, v), "")
	}
	return changes
}

// doubtEarly marks what the next step cannot rely on.
func (g *Group) doubtEarly(early []change) {
	g.apply(early)
	if len(g.failedSteps) > 0 {
		g.doubtClosures()
	}
}

// doubtLate marks all that may be changed once the package is initialized.
func (g *Group) doubtLate(early []change) {
	p, x := g.program, g.home.index
	g.apply(early)
	var roots []*code
	var reasons []string
	for _, guard := range g.guards {
		if guard.Failure != "" {
			roots, reasons = append(roots, x.codeOf(guard.fn.Fn)), append(reasons, guard.Failure)
		}
	}
	why := failed(roots, reasons, false)
	g.apply(g.changesBy(x, func(c *code) bool { return x.late[c] || why[c] != "" }, func(c *code) string { return why[c] }))
	g.doubtClosures()
	for _, importer := range p.order {
		g.doubtImporter(importer)
	}
	if p.open(g.home) {
		g.doubtExported()
	} else if !p.Standalone && !g.home.standard {
		g.doubtSiblings()
	}
}

// doubtClosures marks what the functions that are stored in the variables may change.
func (g *Group) doubtClosures() {
	x := g.home.index
	var stored []*code
	walk(g.roots(), func(v Value) bool {
		f, _ := v.(*Func)
		if f == nil || f.Guard != nil && f.Guard.done {
			return true
		}
		stored = append(stored, x.codeOf(f.Fn))
		for i, binding := range f.Bindings {
			free := f.Fn.FreeVars[i]
			for _, c := range g.appendChanges(nil, nil, f.Fn, g.program.effects(free, *free.Referrers()), "") {
				g.doubt(binding, c)
			}
		}
		return true
	})
	mayRun := reach(stored, false)
	g.apply(g.changesBy(x, func(c *code) bool { return mayRun[c] }, func(*code) string { return "" }))
}

// doubtImporter marks what a loaded package may change, if it imports the group's.
func (g *Group) doubtImporter(importer *home) {
	p, h := g.program, g.home
	if importer.Imports[h.PkgPath] == nil || importer.standard && p.Visible(h.Types) {
		return
	}
	if slices.ContainsFunc(g.variables, func(v *ssa.Global) bool { return importer.uses(v.Object()) }) {
		x := p.indexOf(p.homeOf(importer.Types))
		g.apply(g.changesBy(x, func(*code) bool { return true }, func(*code) string { return "" }))
	}
	for _, v := range g.variables {
		if v.Object().Exported() {
			g.apply(g.appendChanges(nil, v, nil, p.hiddenEffects(importer, v), ""))
		}
	}
}

// uses reports whether the package names an object of another.
func (h *home) uses(object types.Object) bool {
	if h.imported == nil {
		h.imported = make(map[types.Object]bool)
		for used := range maps.Values(h.TypesInfo.Uses) {
			if used.Pkg() != h.Types {
				h.imported[used] = true
			}
		}
	}
	return h.imported[object]
}

// doubtSiblings marks what the importers of an internal package may change, if they are not loaded.
func (g *Group) doubtSiblings() {
	for _, v := range g.variables {
		if !v.Object().Exported() {
			continue
		}
		for _, sibling := range g.program.siblingsOf(g.home) {
			g.apply(g.appendChanges(nil, v, nil, g.program.hiddenEffects(sibling, v), ""))
		}
	}
}

// doubtExported marks what any importer may change.
func (g *Group) doubtExported() {
	const reason = "is exported, so that any package may change it"
	exported := slices.DeleteFunc(slices.Clone(g.variables), func(v *ssa.Global) bool { return !v.Object().Exported() })
	for _, v := range exported {
		g.doubt(Pointer{Object: g.objects[v]}, change{effect{kind: escapes, beyond: true}, &Doubt{Variable: v, Reason: reason}})
	}
	for _, v := range exported {
		if g.objects[v].doubt == nil && len(g.objects[v].Data) > 0 {
			g.objects[v].doubt = &Doubt{Variable: v, Reason: reason, Exported: true}
		}
	}
}

func (g *Group) apply(changes []change) {
	type target struct {
		variable *ssa.Global
		kind     effectKind
		beyond   bool
	}
	applied := make(map[target]bool)
	for _, c := range changes {
		t := target{c.doubt.Variable, c.kind, c.beyond}
		if !applied[t] {
			applied[t] = true
			g.doubt(Pointer{Object: g.objects[t.variable]}, c)
		}
	}
}

// doubt marks the objects that a change through an address may reach. Those of other groups keep
// their own doubts: if this group can write one, the object that leads there is marked instead.
func (g *Group) doubt(address Value, c change) {
	mark := func(o *Object) {
		if o.Group == g && o.doubt == nil && (len(o.Data) > 0 || o.entries != nil) {
			o.doubt = c.doubt
		}
	}
	if p, ok := address.(Pointer); ok && p.Object != nil && p.Object.Group == g {
		if !c.beyond || c.kind == writes {
			mark(p.Object)
		}
		address = appendParts(nil, p.Object)
	}
	walk(address, func(v Value) bool {
		switch v := v.(type) {
		case *Object:
			mark(v)
			return v.Group == g
		case *Interface:
			return v != nil && !g.program.sealed(v.Type)
		case *Func:
			// Only its own code reaches what a function captures.
			return v != nil && v.Guard != nil
		}
		return true
	})
}

// sealed reports whether nothing can be changed through an interface that holds a value of a type,
// as for that of errors.New. Only the package that declares the type can get at such a value.
func (p *Program) sealed(typ types.Type) bool {
	pointer, ok := types.Unalias(typ).(*types.Pointer)
	if !ok {
		return false
	}
	named, ok := types.Unalias(pointer.Elem()).(*types.Named)
	if !ok || named.Obj().Exported() || named.TypeArgs() != nil || p.homes[named.Obj().Pkg()] == nil || gotype.Embeds(named) {
		return false
	}
	x := p.indexOf(p.homeOf(named.Obj().Pkg()))
	if _, ok := x.sealed[named]; !ok {
		x.sealed[named] = !slices.ContainsFunc(x.all, func(c *code) bool { return c.fn != nil && p.changesUnboxed(c.fn, typ) })
	}
	return x.sealed[named]
}

// changesUnboxed reports whether fn may change something through a pointer of a type that came out
// of an interface, as its receiver or from a type assertion.
func (p *Program) changesUnboxed(fn *ssa.Function, typ types.Type) bool {
	var unboxed []ssa.Value
	if fn.Signature.Recv() != nil {
		receiver := fn.Signature.Recv().Type()
		if types.Identical(receiver, typ) || types.Identical(receiver, gotype.Elem(typ)) {
			if fn.Blocks == nil {
				return true
			}
			unboxed = append(unboxed, fn.Params[0])
		}
	}
	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			if assertion, ok := instr.(*ssa.TypeAssert); ok && types.Identical(assertion.AssertedType, typ) {
				unboxed = append(unboxed, assertion)
			}
		}
	}
	return slices.ContainsFunc(unboxed, func(v ssa.Value) bool {
		return slices.ContainsFunc(p.effects(v, *v.Referrers()), func(e effect) bool { return e.kind != readsDynamic })
	})
}
