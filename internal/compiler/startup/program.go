// Package startup works out, at build time, the values that package variables have once a program
// has started. It interprets their initializers, the init functions, and what a sync.Once guards.
//
// All code that it has not run to the end may run at any time on the host. So it follows the
// addresses of the variables through that code, and attaches a [Doubt] to whatever may be changed.
// A value without a doubt is the host's.
package startup

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"
)

// Program is a package and all that it imports.
type Program struct {
	// Standalone says that no other package imports these, and that their tests do not run.
	Standalone bool

	root   *packages.Package
	ssa    *ssa.Program
	homes  map[*types.Package]*home
	order  []*home              // each after its imports
	linked map[string]token.Pos // the names in //go:linkname directives, with their packages' paths
	types  typeutil.Map         // numbers the types in the keys of maps
}

// home is one package.
type home struct {
	*packages.Package
	ssa      *ssa.Package
	standard bool
	broken   []ast.Node                         // the declarations with type errors, of which go/ssa sees nothing
	literals map[types.Object]*ast.CompositeLit // the initializers that are no steps

	// These are filled when they are first needed.
	index     *index
	hidden    map[string][]mention
	imported  map[types.Object]bool
	converted map[token.Pos]bool // the operators whose results are converted explicitly
	searched  bool               // for siblings
	siblings  []*home
}

// NewProgram returns a Program to which root and its imports have yet to be added.
func NewProgram(root *packages.Package, program *ssa.Program) *Program {
	return &Program{root: root, ssa: program, homes: map[*types.Package]*home{}, linked: map[string]token.Pos{}}
}

// Add takes note of a package, and changes its InitOrder. The package's functions must still have
// their bodies, and go/ssa must not have seen it yet.
func (p *Program) Add(pkg *packages.Package) {
	first, _, _ := strings.Cut(pkg.PkgPath, "/")
	h := &home{Package: pkg, standard: pkg.Module == nil && pkg != p.root && !strings.Contains(first, ".")}
	p.homes[pkg.Types] = h
	p.order = append(p.order, h)
	p.noteLinknames(pkg)
	h.findBroken()
	h.findLiterals()
	h.separateInitializers()
}

func (p *Program) homeOf(pkg *types.Package) *home {
	h := p.homes[pkg]
	if h != nil && h.ssa == nil {
		h.ssa = p.ssa.Package(pkg)
	}
	return h
}

// Variable returns a variable as the program's start leaves it. Only [DoubtIn] tells whether the
// host has the same.
func (p *Program) Variable(g *ssa.Global) *Object {
	group := p.GroupOf(g)
	group.run()
	return group.objects[g]
}

// GroupOf returns the group of a variable, which need not have run.
func (p *Program) GroupOf(g *ssa.Global) *Group { return p.indexOf(p.homeOf(g.Pkg.Pkg)).groups[g] }

// open reports whether packages that are not loaded may import h and change its variables. Those
// of the standard library are taken to stay as they are, unless a loaded package assigns to them.
func (p *Program) open(h *home) bool { return !p.Standalone && !h.standard && p.Visible(h.Types) }

// Visible reports whether a package is the root, or one that the root may import.
func (p *Program) Visible(pkg *types.Package) bool {
	path := "/" + pkg.Path() + "/"
	i := strings.LastIndex(path, "/internal/")
	switch {
	case pkg == p.root.Types:
		return true
	case strings.Contains(path, "/vendor/"):
		return false
	case i < 0:
		return true
	}
	from := "/" + cmp.Or(p.root.ForTest, p.root.PkgPath) + "/"
	return i > 0 && strings.HasPrefix(from, path[:i+1])
}

func (h *home) findBroken() {
	if len(h.TypeErrors) == 0 {
		return
	}
	hasError := func(n ast.Node) bool {
		return slices.ContainsFunc(h.TypeErrors, func(err types.Error) bool { return n.Pos() <= err.Pos && err.Pos < n.End() })
	}
	for _, file := range h.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil && hasError(fn) {
				h.broken = append(h.broken, fn.Body)
			}
		}
	}
	for spec := range h.variableSpecs {
		if hasError(spec) || h.usesInvalid(spec) {
			h.broken = append(h.broken, spec)
		}
	}
}

// usesInvalid reports whether n names something whose type has errors. The type checker reports
// no further error there.
func (h *home) usesInvalid(n ast.Node) bool {
	for n := range ast.Preorder(n) {
		id, _ := n.(*ast.Ident)
		switch object := h.TypesInfo.Uses[id].(type) {
		case *types.Var, *types.Func, *types.Const:
			if strings.Contains(object.Type().String(), types.Typ[types.Invalid].String()) {
				return true
			}
		}
	}
	return false
}

// separateInitializers drops the literals and the initializers that do not compile. It puts a
// boundary before and after each of the others, since go/ssa makes one function of them all.
func (h *home) separateInitializers() {
	info := h.TypesInfo
	if len(h.Syntax) == 0 || len(info.InitOrder) > 0 && !info.InitOrder[0].Rhs.Pos().IsValid() {
		return // it has no code, or is also a part of an earlier Program
	}
	name := ast.NewIdent("print")
	call := &ast.CallExpr{Fun: name}
	info.Uses[name] = types.Universe.Lookup(name.Name)
	info.Types[name] = types.TypeAndValue{Type: types.NewSignatureType(nil, nil, nil, nil, nil, false)}
	info.Types[call] = types.TypeAndValue{Type: types.NewTuple()}
	blank := types.NewVar(token.NoPos, h.Types, "_", types.NewTuple())
	boundary := &types.Initializer{Lhs: []*types.Var{blank}, Rhs: call}

	order := []*types.Initializer{boundary}
	for _, initializer := range info.InitOrder {
		at := initializer.Rhs.Pos()
		broken := slices.ContainsFunc(h.broken, func(n ast.Node) bool { return n.Pos() <= at && at < n.End() })
		if !broken && h.literals[initializer.Lhs[0]] == nil {
			order = append(order, initializer, boundary)
		}
	}
	info.InitOrder = order
}

// isBoundary reports whether v is a call that separateInitializers added. No call in source has
// no position.
func isBoundary(v any) bool {
	call, ok := v.(*ssa.Call)
	if !ok || call.Pos().IsValid() {
		return false
	}
	builtin, ok := call.Call.Value.(*ssa.Builtin)
	return ok && builtin.Name() == "print"
}
