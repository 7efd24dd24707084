package front

import (
	"fmt"
	"maps"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/startup"
)

const initializeEarly = "set the variable in an init function, or on the host before the launch, and only read it in the kernel"

// variableCall translates a call that passes a guard: one of sync.Once.Do, or of a variable that
// sync.OnceFunc or its like returned. The guard's function has run at build time.
func (t *translator) variableCall(c *ssa.Call) (value, bool) {
	if callee := c.Call.StaticCallee(); callee != nil && callee.String() == "(*sync.Once).Do" {
		guard := t.source.startup().GuardAt(c)
		if guard == nil {
			t.refuse("a kernel can use a sync.Once only if it is in a package's variable, and its function captures nothing", initializeEarly)
		}
		t.pass(guard)
		return value{}, true
	}
	load, ok := c.Call.Value.(*ssa.UnOp)
	if !ok || c.Call.IsInvoke() || !isGlobal(load.X) {
		return value{}, false
	}
	g := load.X.(*ssa.Global)
	f, _ := t.source.startup().Variable(g).Load(load.Type(), 0).(*startup.Func)
	if f == nil || f.Guard == nil {
		return value{}, false
	}
	t.pass(f.Guard)
	t.evaluated(g)
	t.refuseGuardsIn(g, f.Guard.Result)
	results, ok := f.Guard.Result.([]startup.Value)
	if !ok {
		results = []startup.Value{f.Guard.Result}
	}
	var values []value
	for i, result := range results {
		values = append(values, t.evaluatedValue(c.Call.Signature().Results().At(i).Type(), result, g.Name()))
	}
	return t.results(values), true
}

// onlyCalls reports whether fn does nothing with the value of a variable but to call it.
func onlyCalls(fn *ssa.Function, g *ssa.Global) bool {
	for _, b := range fn.Blocks {
		for _, instr := range b.Instrs {
			load, ok := instr.(*ssa.UnOp)
			if !ok || load.X != g {
				continue
			}
			for _, use := range *load.Referrers() {
				if call, ok := use.(*ssa.Call); !ok || call.Call.Value != load {
					return false
				}
			}
		}
	}
	return true
}

// refuseGuardsIn fails if a part v of a variable holds a function that sync.OnceFunc or its like made.
func (t *translator) refuseGuardsIn(g *ssa.Global, v startup.Value) {
	if startup.HoldsGuard(v) {
		t.refuse(fmt.Sprintf("a kernel cannot use the function of package sync in the variable %s as a value", t.variableName(g)), "keep that function in a variable of its own, and only call it")
	}
}

// pass notes that the kernel passes a guard. From then on the variables of the guard's group have
// their values from build time, as the host may never pass it.
func (t *translator) pass(guard *startup.Guard) {
	if guard.Failure != "" {
		t.refuse("a kernel cannot initialize a variable with this function, since "+guard.Failure, initializeEarly)
	}
	for _, v := range t.source.variables.bound {
		g := t.source.ssa.Package(v.Pkg()).Var(v.Name())
		symbol := t.tables.variables[g]
		if symbol != nil && symbol.Variable != 0 && !guard.Group.Standard() && t.source.startup().GroupOf(g) == guard.Group {
			t.refuse(fmt.Sprintf("the kernel uses the variable %s before this call, which may set it", t.variableName(g)), "make the call first")
		}
	}
	t.dependOn(guard.Group)
	put(&t.tables.passed, guard, true)
	maps.Copy(t.tables.passed, guard.Passed)
	put(&t.tables.lazy, guard.Group, !guard.Group.Standard())
}

// refuseUnguarded fails if the value of a variable depends on whether the host has passed a guard.
// The standard library gives the same results either way.
func (t *translator) refuseUnguarded(g *ssa.Global, o *startup.Object) {
	for _, guard := range startup.GuardsOf(o) {
		if !t.tables.passed[guard] && !guard.Group.Standard() {
			t.refuse(fmt.Sprintf("a kernel cannot use the variable %s, which a sync.Once may or may not have set", t.variableName(g)), "call what sets it first, in the kernel")
		}
	}
}
