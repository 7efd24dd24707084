package startup

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/digraph"
)

// code is a function of a package, or the initializer of a variable. An initializer and an init
// function are the steps of the package's initialization.
type code struct {
	fn    *ssa.Function   // nil for an initializer
	block *ssa.BasicBlock // where an initializer starts
	start int
	order int // of a step, from 1

	variables []*ssa.Global // that it names, of any package
	uses      map[*ssa.Global][]ssa.Instruction
	effects   map[*ssa.Global][]effect
	refers    []*code // the package's functions that it names, but for those in guarded
	guarded   []*code // those that it gives to a guard
	computes  bool    // it does more than to lay out constants and its own package's variables

	calls bool

	callers []*ssa.Call
	dynamic bool // it may be called from elsewhere too
}

// index is what the code of a package refers to.
type index struct {
	home      *home
	functions map[*ssa.Function]*code
	all       []*code // in the order of the source, the initializers first
	steps     []*code
	stored    []*code // the functions that initializers name, if they call nothing
	onces     []once
	users     map[*ssa.Global][]*code
	groups    map[*ssa.Global]*Group
	// foreignCalls are the calls of other packages' functions.
	foreignCalls map[*types.Func][]*ssa.Call

	// early is the code that may run during the package's initialization, apart from its steps.
	// late is that which may run afterwards.
	early, late map[*code]bool
	sealed      map[*types.Named]bool
}

func (p *Program) indexOf(h *home) *index {
	if h.index != nil {
		return h.index
	}
	x := &index{home: h, functions: map[*ssa.Function]*code{}, users: map[*ssa.Global][]*code{}, sealed: map[*types.Named]bool{}}
	x.foreignCalls = make(map[*types.Func][]*ssa.Call)
	h.index = x
	h.ssa.Build()
	x.addFunctions()
	x.addSteps()
	for _, c := range x.all {
		if c.fn != nil {
			x.scanFunction(c)
		}
	}
	x.findEntries(p)
	x.formGroups(p)
	return x
}

func (x *index) addFunctions() {
	var add func(fn *ssa.Function)
	add = func(fn *ssa.Function) {
		x.functions[fn] = &code{fn: fn, computes: true}
		x.all = append(x.all, x.functions[fn])
		for _, literal := range fn.AnonFuncs {
			add(literal)
		}
	}
	for _, literal := range x.home.ssa.Func("init").AnonFuncs {
		add(literal)
	}
	for _, file := range x.home.Syntax {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				object, _ := x.home.TypesInfo.Defs[decl.Name].(*types.Func)
				if object != nil && x.home.ssa.Prog.FuncValue(object) != nil {
					add(x.home.ssa.Prog.FuncValue(object))
				}
			}
		}
	}
}

// codeOf returns the code that fn is an instance or a wrapper of, or nil if that is not the package's.
func (x *index) codeOf(fn *ssa.Function) *code {
	return x.functions[generic(fn)]
}

func generic(fn *ssa.Function) *ssa.Function {
	switch {
	case declared(fn) != nil:
		return fn.Prog.FuncValue(declared(fn))
	case fn.Origin() != nil:
		return fn.Origin()
	}
	return fn
}

// addSteps cuts the function that initializes the package at its boundaries.
func (x *index) addSteps() {
	block, start := x.home.ssa.Func("init").Blocks[0], 1
	if !isBoundary(block.Instrs[0]) {
		return
	}
	for range len(x.home.TypesInfo.InitOrder) / 2 {
		step := &code{block: block, start: start}
		x.steps = append(x.steps, step)
		block, start = x.scanInitializer(step)
		if !step.calls {
			// Its functions are only stored, so the variables that they name need not be in its group.
			x.stored = append(x.stored, step.refers...)
			step.refers = nil
		}
	}
	x.all = append(slices.Clone(x.steps), x.all...)
	for _, instr := range block.Instrs[start:] {
		if call, ok := instr.(*ssa.Call); ok {
			x.steps = append(x.steps, x.codeOf(call.Call.StaticCallee()))
		}
	}
	for i, step := range x.steps {
		step.order = i + 1
	}
}

// scanInitializer returns the place after the boundary at which an initializer ends.
func (x *index) scanInitializer(c *code) (next *ssa.BasicBlock, start int) {
	blocks := []*ssa.BasicBlock{c.block}
	for i, from := 0, c.start; i < len(blocks); i, from = i+1, 0 {
		instrs := blocks[i].Instrs[from:]
		end := slices.IndexFunc(instrs, func(instr ssa.Instruction) bool { return isBoundary(instr) })
		if end >= 0 {
			x.scan(c, instrs[:end])
			next, start = blocks[i], from+end+1
			continue
		}
		x.scan(c, instrs)
		for _, b := range blocks[i].Succs {
			if !slices.Contains(blocks, b) {
				blocks = append(blocks, b)
			}
		}
	}
	return next, start
}

func (x *index) scanFunction(c *code) {
	for _, b := range c.fn.Blocks {
		x.scan(c, b.Instrs)
	}
}

func (x *index) scan(c *code, instrs []ssa.Instruction) {
	var operands []*ssa.Value
	for _, instr := range instrs {
		call, isCall := instr.(*ssa.Call)
		_, isOperator := instr.(*ssa.BinOp)
		c.calls = c.calls || isCall
		c.computes = c.computes || isCall || isOperator
		o, guards := onceAt(instr)
		if guards && !slices.Contains(x.onces, o) {
			x.onces = append(x.onces, o)
		}
		operands = instr.Operands(operands[:0])
		for _, operand := range operands {
			switch v := (*operand).(type) {
			case *ssa.Global:
				x.noteUse(c, v, instr)
			case *ssa.Function:
				callee := x.codeOf(v)
				switch {
				case callee == nil && isCall && operand == &call.Call.Value:
					x.foreignCalls[declared(v)] = append(x.foreignCalls[declared(v)], call)
				case callee == nil:
				case guards && v == o.fn:
					callee.dynamic = true
					c.guarded = append(c.guarded, callee)
				case isCall && operand == &call.Call.Value:
					callee.callers = append(callee.callers, call)
					c.refers = append(c.refers, callee)
				default:
					callee.dynamic = true
					c.refers = append(c.refers, callee)
				}
			}
		}
	}
}

func (x *index) noteUse(c *code, g *ssa.Global, instr ssa.Instruction) {
	if c.uses == nil {
		c.uses, c.effects = map[*ssa.Global][]ssa.Instruction{}, map[*ssa.Global][]effect{}
	}
	if c.uses[g] == nil {
		c.variables = append(c.variables, g)
		x.users[g] = append(x.users[g], c)
	}
	c.uses[g] = append(c.uses[g], instr)
	c.computes = c.computes || g.Pkg != x.home.ssa
}

// findEntries finds the functions that code outside the index may call.
func (x *index) findEntries(p *Program) {
	early, late := slices.Clone(x.stored), []*code(nil)
	for _, c := range x.all {
		if c.fn == nil || c.order != 0 || c.fn.Parent() != nil {
			continue
		}
		object := c.fn.Object()
		switch {
		case c.fn.Signature.Recv() != nil || len(p.hiddenIn(x.home, object)) > 0:
			early = append(early, c)
		case object.Exported() || len(c.callers) == 0 && !c.dynamic:
			late = append(late, c)
		default:
			continue
		}
		c.dynamic = true
	}
	x.early = reach(early, false)
	x.late = reach(append(late, early...), false)
}

// reach returns some code and all that it refers to.
func reach(roots []*code, throughGuards bool) map[*code]bool {
	roots = slices.DeleteFunc(slices.Clone(roots), func(c *code) bool { return c == nil })
	return digraph.Reach(roots, func(c *code) []*code {
		if throughGuards {
			return slices.Concat(c.refers, c.guarded)
		}
		return c.refers
	})
}

// formGroups puts two variables in one group if a step or a guard can name both.
func (x *index) formGroups(p *Program) {
	sets := make(disjointSets)
	var roots []*code
	for _, o := range x.onces {
		roots = append(roots, x.codeOf(o.fn))
		if x.codeOf(o.fn) != nil {
			sets.join(o.variable, x.codeOf(o.fn))
		}
	}
	// A function that reaches no variable does not tie its callers together.
	stateful := x.stateful()
	for c := range reach(append(roots, x.steps...), true) {
		for _, g := range c.variables {
			if g.Pkg == x.home.ssa {
				sets.join(c, g)
			}
		}
		for _, callee := range slices.Concat(c.refers, c.guarded) {
			if stateful[callee] {
				sets.join(c, callee)
			}
		}
	}

	x.groups = make(map[*ssa.Global]*Group)
	bySet := make(map[any]*Group)
	for _, name := range x.home.Types.Scope().Names() {
		g := x.home.ssa.Var(name)
		if g == nil {
			continue
		}
		set := sets.find(g)
		if bySet[set] == nil {
			bySet[set] = &Group{program: p, home: x.home}
		}
		x.groups[g] = bySet[set]
		bySet[set].variables = append(bySet[set].variables, g)
	}
	for _, step := range x.steps {
		if group, ok := bySet[sets.find(step)]; ok {
			group.steps = append(group.steps, step)
		}
	}
	for _, o := range x.onces {
		x.groups[o.variable].onces = append(x.groups[o.variable].onces, o)
	}
}

// stateful returns the code that names a variable of the package, or refers to code that does.
func (x *index) stateful() map[*code]bool {
	referrers := make(map[*code][]*code)
	var naming []*code
	for _, c := range x.all {
		for _, callee := range slices.Concat(c.refers, c.guarded) {
			referrers[callee] = append(referrers[callee], c)
		}
		if slices.ContainsFunc(c.variables, func(g *ssa.Global) bool { return g.Pkg == x.home.ssa }) {
			naming = append(naming, c)
		}
	}
	return digraph.Reach(naming, func(c *code) []*code { return referrers[c] })
}

// disjointSets maps each member of a set, but one, to another member.
type disjointSets map[any]any

func (s disjointSets) find(member any) any {
	if s[member] == nil {
		return member
	}
	s[member] = s.find(s[member])
	return s[member]
}

func (s disjointSets) join(a, b any) {
	a, b = s.find(a), s.find(b)
	if a != b {
		s[a] = b
	}
}
