package front

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/startup"
	"github.com/gustgpu/gust/internal/core/program"
)

// variableState is what a Source knows of its packages' variables.
type variableState struct {
	program *startup.Program
	bound   []*types.Var
}

// tableState is what a translator keeps for the variables and tables of its kernel.
type tableState struct {
	variables map[*ssa.Global]*ir.Symbol
	objects   map[*startup.Object]*ir.Symbol
	strings   map[string]*ir.Symbol
	passed    map[*startup.Guard]bool
	lazy      map[*startup.Group]bool // the groups of the guards that the kernel passes
	vetted    map[use]bool
}

// use is a function's uses of a variable.
type use struct {
	fn       *ssa.Function
	variable *ssa.Global
}

// Variables returns the variables that the kernels so far need the addresses of. The Index
// of a [program.Variable] is into this list.
func (s *Source) Variables() []*types.Var { return s.variables.bound }

// noteVariables looks at a package before the bodies of its broken functions are removed.
func (s *Source) noteVariables(p *packages.Package) {
	if s.variables.program == nil {
		s.variables.program = startup.NewProgram(s.root, s.ssa)
	}
	s.variables.program.Add(p)
}

func (s *Source) startup() *startup.Program {
	s.variables.program.Standalone = s.Standalone
	return s.variables.program
}

// put adds an entry to a map that may still be nil.
func put[K comparable, V any](m *map[K]V, key K, v V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = v
}

// Nameable reports whether the generated file can name a variable. Of the [Source.Variables], only
// strings may not be.
func (s *Source) Nameable(v types.Object) bool {
	p := s.startup()
	visible := v.Pkg() == s.root.Types || v.Exported() && p.Visible(v.Pkg())
	return visible && !s.Standalone && !p.InFallback(v)
}

// RoundingMatters reports whether a variable that has its value from build time may have another on a
// host that rounds floats in another way.
func (s *Source) RoundingMatters(v *types.Var) bool {
	return s.startup().GroupOf(s.ssa.Package(v.Pkg()).Var(v.Name())).RoundingMatters()
}

// fromHost reports whether a variable gets its value at launch, and not at build time.
func (t *translator) fromHost(g *ssa.Global) bool {
	p, typ := t.source.startup(), gotype.Elem(g.Type())
	if !t.source.Nameable(g.Object()) || startup.Dynamic(typ) {
		return false
	}
	group := p.GroupOf(g)
	switch {
	case t.tables.lazy[group]:
		return false
	case startup.Reaches(typ, startup.Dynamic):
		return startup.DoubtIn(p.Variable(g)) != nil
	}
	// Other variables may point where the standard library's do, and those come from the host.
	return group.Standard() || !group.Constant()
}

// global returns the address of a package's variable.
func (t *translator) global(g *ssa.Global) value {
	typ := gotype.Elem(g.Type())
	if startup.Reaches(typ, func(part types.Type) bool { return part == types.Typ[types.Invalid] }) {
		t.refuse("a type here has errors", "go vet lists them")
	}
	if gotype.Sizes.Sizeof(typ) == 0 { // as binary.LittleEndian is
		return pointer(t.temporary(typ))
	}
	if t.tables.variables[g] == nil {
		put(&t.tables.variables, g, t.variableTable(g))
	}
	if t.tables.variables[g].Variable != 0 {
		t.refuseDynamicParts(g)
	}
	return pointer(t.address(t.tables.variables[g]))
}

// variableTable returns the memory for a variable that the kernel has not used yet.
func (t *translator) variableTable(g *ssa.Global) *ir.Symbol {
	guard := t.source.startup().GuardAhead(t.frame.fn, g)
	if guard != nil {
		t.pass(guard)
	}
	if t.fromHost(g) {
		return t.hostVariable(g)
	}
	o := t.evaluated(g)
	t.refuseGuardsIn(g, o)
	return t.table(o, g.Name())
}

// bind has the launch look at a variable of the host's, and returns its index among the kernel's.
// The digest is that of a [program.Variable].
func (t *translator) bind(g *ssa.Global, digest uint64) int {
	all, object := &t.source.variables.bound, g.Object().(*types.Var)
	if !slices.Contains(*all, object) {
		*all = append(*all, object)
	}
	v := program.Variable{Name: t.variableName(g), Index: slices.Index(*all, object), Digest: digest}
	same := func(other program.Variable) bool { return other.Index == v.Index && other.Digest == digest }
	if !slices.ContainsFunc(t.Variables, same) {
		t.Variables = append(t.Variables, v)
	}
	return slices.IndexFunc(t.Variables, same)
}

// bindLinked has the first launch compare a string that the linker may have set.
func (t *translator) bindLinked(o *startup.Object) {
	i := t.bind(o.Variable, o.Digest())
	t.Variables[i].Linked, t.Variables[i].Text = true, o.Load(o.Type, 0).(string)
}

func (t *translator) variableName(g *ssa.Global) string {
	if g.Pkg.Pkg == t.source.root.Types {
		return g.Name()
	}
	return g.Pkg.Pkg.Name() + "." + g.Name()
}

func (t *translator) hostVariable(g *ssa.Global) *ir.Symbol {
	typ := gotype.Elem(g.Type())
	if size := gotype.Sizes.Sizeof(typ); size < 0 || size > program.MaxVariableBytes {
		t.refuse(fmt.Sprintf("a kernel cannot use the variable %s, which has more than %d bytes", t.variableName(g), program.MaxVariableBytes), "pass it as a buffer")
	}
	return &ir.Symbol{Space: ir.Table, Size: gotype.Sizes.Sizeof(typ), Align: gotype.Sizes.Alignof(typ), Name: g.Name(), Variable: 1 + t.bind(g, 0)}
}

// refuseDynamicParts fails if the current function may read a part of a host's variable that means
// nothing on a device.
func (t *translator) refuseDynamicParts(g *ssa.Global) {
	u := use{t.frame.fn, g}
	if t.tables.vetted[u] || !startup.Reaches(gotype.Elem(g.Type()), startup.Dynamic) {
		return
	}
	p := t.source.startup()
	at, reads := p.ReadsDynamic(u.fn, g)
	o := p.Variable(g)
	if reads && o.Doubt() != nil && o.Doubt().Exported && o.OnlyNilDynamics() {
		t.Variables[t.tables.variables[g].Variable-1].Whole = true
	} else if reads {
		what := fmt.Sprintf("a kernel cannot read a function, an interface or a map in the variable %s, as it may at %v, because of %v", t.variableName(g), at, startup.DoubtIn(o))
		t.refuse(what, "read only its other fields, one by one, or keep that part in a variable of its own that nothing changes")
	}
	put(&t.tables.vetted, u, true)
}

// evaluated returns a variable as it is at build time, and fails unless the host has the same.
func (t *translator) evaluated(g *ssa.Global) *startup.Object {
	o := t.source.startup().Variable(g)
	doubt := o.Doubt()
	if doubt != nil && doubt.Exported && startup.Dynamic(o.Type) && t.source.Nameable(g.Object()) {
		t.bind(g, 0) // the launch refuses if an importer has assigned to it
		doubt = startup.DoubtIn(&o.Memory)
	} else {
		doubt = startup.DoubtIn(o)
	}
	if doubt != nil {
		t.refuseDoubt(g, doubt)
	}
	t.refuseUnguarded(g, o)
	if g.Pkg.Pkg == t.source.root.Types && t.source.Nameable(g.Object()) && o.Group.Constant() {
		t.bind(g, o.Digest())
	}
	for _, text := range o.Group.Linked() {
		t.bindLinked(text)
	}
	t.dependOn(o.Group)
	t.source.reached[g.Object()] = true
	return o
}

// dependOn notes that the kernel is stale once a function that ran for a group is edited.
func (t *translator) dependOn(group *startup.Group) {
	for fn := range group.Ran() {
		t.source.reached[fn] = true
	}
}

func (t *translator) refuseDoubt(g *ssa.Global, doubt *startup.Doubt) {
	name := t.variableName(g)
	what := fmt.Sprintf("a kernel cannot use the variable %s, which %s", name, doubt.Reason)
	if doubt.Variable != g {
		what = fmt.Sprintf("a kernel cannot use the variable %s, since it shares memory with %v", name, doubt)
	}
	switch {
	case doubt.Variable == g && doubt.Writer == t.frame.fn:
		t.refuse("a kernel cannot write to the package's variable "+name, "copy it to a local variable, or pass a buffer")
	case startup.Dynamic(gotype.Elem(g.Type())):
		t.refuse(what, "give it its value where it is declared, and never assign to it, or choose with a switch on an argument")
	case t.source.Standalone:
		t.refuse(what, "pass it as an argument, since the rest of the program does not run here")
	case t.source.Nameable(g.Object()):
		t.refuse(what, "set it on the host before the launch, and do not call the sync.Once in the kernel")
	}
	t.refuse(what, "pass it as an argument, or export it, so that the kernel takes it from the host")
}

// loadVariable returns the value of a variable, if it knows more of it than a load would.
func (t *translator) loadVariable(g *ssa.Global) (value, bool) {
	typ := gotype.Elem(g.Type())
	if !isFunction(typ) {
		return value{}, false
	}
	f := t.source.startup().Variable(g).Load(typ, 0).(*startup.Func)
	if f != nil && f.Guard != nil && onlyCalls(t.frame.fn, g) {
		return t.constant(typ, nil), true // variableCall translates the calls
	}
	v := t.load(typ, t.global(g).parts[0])
	if f != nil {
		v.nonNil, v.function = true, t.source.closureOf(f.Fn)
	}
	if f != nil && len(f.Bindings) > 0 {
		v.function = &closure{f.Fn, t.captured(recordOf(f.Fn), v.parts[0])}
	}
	return v, true
}
