package startup

import (
	"fmt"
	"go/types"
	"iter"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// Group is some variables of a package that are initialized together. No step and no guard names
// variables of two groups, so each group can run alone, and only if a kernel needs it.
type Group struct {
	program   *Program
	home      *home
	variables []*ssa.Global
	steps     []*code
	onces     []once

	running         bool
	objects         map[*ssa.Global]*Object
	guards          []*Guard
	ran             map[*types.Func]bool
	linked          []*Object
	roundingMatters bool
	// These say why a step, or the function of a guard, cannot run at build time.
	failedSteps  map[*code]string
	failedGuards map[*ssa.Function]string
}

// Standard reports whether the group is of the standard library.
func (g *Group) Standard() bool { return g.home.standard }

// Ran yields the declared functions that ran for the group, in no order.
func (g *Group) Ran() iter.Seq[*types.Func] { return maps.Keys(g.ran) }

// maxConstantBytes bounds a constant group, whose every byte goes into a generated file.
const maxConstantBytes = 1 << 20

// Constant reports whether the group is small, and its variables have constant initializers and
// keep their values. A string does not count, since the linker can set it.
func (g *Group) Constant() bool {
	computes := slices.ContainsFunc(g.steps, func(c *code) bool { return c.computes })
	hasString := slices.ContainsFunc(g.variables, func(v *ssa.Global) bool { return gotype.Is(gotype.Elem(v.Type()), types.IsString) })
	if len(g.onces) > 0 || computes || hasString {
		return false
	}
	g.run()
	size := 0
	walk(g.roots(), func(v Value) bool {
		if o, ok := v.(*Object); ok {
			size += len(o.Data)
		}
		return true
	})
	return size <= maxConstantBytes && DoubtIn(g.roots()) == nil
}

func (g *Group) roots() Value {
	var roots []Value
	for _, v := range g.variables {
		roots = append(roots, g.objects[v])
	}
	return roots
}

func (g *Group) lastStep() int {
	if len(g.steps) == 0 {
		return 0
	}
	return g.steps[len(g.steps)-1].order
}

// run gives the variables their values and their doubts. Each time that some code fails, it starts
// again without that code, which from then on counts as code that may run at any time.
func (g *Group) run() {
	if g.objects != nil {
		return
	}
	g.running = true
	g.failedSteps, g.failedGuards = map[*code]string{}, map[*ssa.Function]string{}
	m := &machine{Program: g.program, group: g, spare: map[*ssa.Function][]*frame{}}
	for g.running {
		g.running = !m.attempt()
	}
}

// attempt runs what has not failed yet, and reports whether none of it failed.
func (m *machine) attempt() (ok bool) {
	g := m.group
	g.objects, g.guards, g.ran = map[*ssa.Global]*Object{}, nil, map[*types.Func]bool{}
	g.linked, g.roundingMatters = nil, false
	m.step, m.guard, m.depth, m.products = nil, nil, 0, map[rounded][][2]float64{}
	for _, v := range g.variables {
		g.objects[v] = g.newVariable(v)
	}
	if g.home.standard && g.home.PkgPath == "internal/cpu" {
		// The standard library gives the same results on a processor that has no optional features.
		return true
	}
	for _, o := range g.onces {
		m.newGuard(&Func{Fn: o.fn}).once = Pointer{g.objects[o.variable], o.offset}
	}
	defer func() { ok = m.survive(recover()) && ok }()

	early := g.earlyChanges()
	for _, step := range g.steps {
		g.doubtEarly(early)
		if g.failedSteps[step] == "" {
			m.runStep(step)
		}
	}
	m.step = nil
	for i := 0; i < len(g.guards); i++ { //nolint:intrange // a guard's function may add guards
		if g.guards[i].Failure == "" {
			m.runGuard(g.guards[i])
		}
	}
	g.doubtLate(early)
	return g.guardsAreIndependent()
}

// maxVariableBytes bounds a variable that gets memory at build time.
const maxVariableBytes = 64 << 20

func tooLarge(v *ssa.Global) *Doubt {
	return &Doubt{Variable: v, Reason: fmt.Sprintf("has more than %d bytes", maxVariableBytes)}
}

// newVariable returns a variable as it is before the first step.
func (g *Group) newVariable(v *ssa.Global) *Object {
	o := &Object{Type: gotype.Elem(v.Type()), Variable: v, Group: g, linkable: g.linkerMaySet(v)}
	size := gotype.Sizes.Sizeof(o.Type)
	if size < 0 || size > maxVariableBytes {
		o.doubt = tooLarge(v)
		return o
	}
	o.Data = make([]byte, size)
	if literal, ok := g.home.literals[v.Object()]; ok {
		g.home.setLiteral(o, literal)
	}
	if g.home.standard && dependsOnEnvironment(g.home.PkgPath) {
		o.doubt = &Doubt{Variable: v, Reason: "may differ from run to run"}
	}
	return o
}

func (m *machine) runStep(step *code) {
	m.step, m.passed = step, map[*Guard]bool{}
	if step.fn != nil {
		m.at = step.fn.Pos()
		m.call(&Func{Fn: step.fn}, nil)
		return
	}
	m.interpret(&frame{values: map[ssa.Value]Value{}}, step.block, step.start)
}

// survive notes a failure of the step or guard that was running, and reports whether there was none.
func (m *machine) survive(panicked any) bool {
	var why string
	switch p := panicked.(type) {
	case nil:
		return true
	case failure:
		why = string(p)
	case runtime.Error:
		// The code has used memory in a way that only package unsafe allows, or a nil interface.
		why = fmt.Sprintf("does what gust cannot follow (%v)", p)
	default:
		panic(p)
	}
	why = fmt.Sprintf("at %v it %s", m.root.Fset.Position(m.at), why)
	switch {
	case m.guard != nil:
		m.group.failedGuards[m.guard.fn.Fn] = why
	case m.step != nil:
		m.group.failedSteps[m.step] = why
	default:
		panic(panicked)
	}
	m.failures++
	if m.work > maxWork {
		m.work = 0
		m.failures += maxFailures / 2
	}
	if m.failures >= maxFailures {
		m.giveUp(why)
	}
	return false
}

// maxFailures bounds the attempts for a group. One that runs out of work counts for half of them.
const maxFailures = 32

// giveUp leaves out of the next attempt all code that does more than to lay out constants. If it
// was a guard that failed, the steps have run well, and they stay.
func (m *machine) giveUp(why string) {
	g := m.group
	for _, step := range g.steps {
		if m.guard == nil && g.failedSteps[step] == "" && step.computes {
			g.failedSteps[step] = why
		}
	}
	for _, o := range g.onces {
		if g.failedGuards[o.fn] == "" {
			g.failedGuards[o.fn] = why
		}
	}
}
