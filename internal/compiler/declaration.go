package compiler

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/packages"
)

// A declaration is a function, a method, a type, a constant or a variable at the top level of a file.
type declaration struct {
	path     string
	name     string // as [source.Digests] has it
	ordinal  int    // among those of that name in the file
	isKernel bool
	uses     []types.Object
	inits    []types.Object // the init functions that can reach it, if it is a variable
}

// A declarationIndex has the declarations of the packages that it has been asked about.
type declarationIndex map[*packages.Package]map[types.Object]*declaration

// find returns the declaration of an object of a package, or nil if that is not at the top level.
func (x declarationIndex) find(p *packages.Package, object types.Object) *declaration {
	if x[p] == nil {
		x[p] = declarationsOf(p)
	}
	return x[p][object]
}

func declarationsOf(p *packages.Package) map[types.Object]*declaration {
	all := make(map[types.Object]*declaration)
	var inits []types.Object
	for _, file := range p.Syntax {
		path, counts := pathOf(p, file), make(map[string]int)
		if isGenerated(path) {
			continue
		}
		add := func(id *ast.Ident, syntax ast.Node) *declaration {
			object := p.TypesInfo.Defs[id]
			d := &declaration{path: path, name: receiverOf(object) + id.Name, uses: usesIn(p.TypesInfo, syntax)}
			d.ordinal = counts[d.name]
			counts[d.name]++
			all[object] = d
			if d.name == "init" {
				inits = append(inits, object)
			}
			return d
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				add(decl.Name, decl).isKernel = isKernel(decl)
			case *ast.GenDecl:
				for id, spec := range namesIn(decl) {
					add(id, spec)
				}
			}
		}
	}
	for _, function := range inits {
		noteInit(all, function, all[function], make(map[*declaration]bool))
	}
	return all
}

// noteInit adds an init function to the variables that a function mentions, itself or through others of its package.
func noteInit(all map[types.Object]*declaration, init types.Object, function *declaration, seen map[*declaration]bool) {
	for _, used := range function.uses {
		d := all[used]
		if d == nil || seen[d] {
			continue
		}
		seen[d] = true
		switch used.(type) {
		case *types.Var:
			d.inits = append(d.inits, init)
		case *types.Func:
			noteInit(all, init, d, seen)
		}
	}
}

// namesIn yields the names that a declaration has, each with the spec that gives it its meaning.
func namesIn(decl *ast.GenDecl) iter.Seq2[*ast.Ident, ast.Spec] {
	return func(yield func(*ast.Ident, ast.Spec) bool) {
		var meaning ast.Spec
		for _, spec := range decl.Specs {
			var names []*ast.Ident
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names, meaning = []*ast.Ident{spec.Name}, spec
			case *ast.ValueSpec:
				names = spec.Names
				if decl.Tok == token.VAR || spec.Values != nil || meaning == nil { // otherwise a constant repeats the one before
					meaning = spec
				}
			}
			for _, name := range names {
				if !yield(name, meaning) {
					return
				}
			}
		}
	}
}

// receiverOf returns the name of a method's type with a dot, and "" for any other object.
func receiverOf(object types.Object) string {
	fn, ok := object.(*types.Func)
	if !ok || fn.Signature().Recv() == nil {
		return ""
	}
	receiver := fn.Signature().Recv().Type()
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver = pointer.Elem()
	}
	if named, ok := receiver.(interface{ Obj() *types.TypeName }); ok {
		return named.Obj().Name() + "."
	}
	return "."
}

// originOf returns the declared method for one of an instance of a generic type, and any other object as it is.
func originOf(object types.Object) types.Object {
	if fn, ok := object.(*types.Func); ok {
		return fn.Origin()
	}
	return object
}

// usesIn returns the functions, and the objects at the top level of any package, that some syntax refers to.
// Of the built-in functions, it returns those that are often redeclared.
func usesIn(info *types.Info, syntax ast.Node) (uses []types.Object) {
	seen := make(map[types.Object]bool)
	for node := range ast.Preorder(syntax) {
		id, _ := node.(*ast.Ident)
		object := info.Uses[id]
		if object == nil || seen[object] || object.Pkg() == nil && !slices.Contains(oftenRedeclared, object.Name()) {
			continue
		}
		if _, isFunction := object.(*types.Func); isFunction || object.Pkg() == nil || object.Parent() == object.Pkg().Scope() {
			seen[object] = true
			uses = append(uses, originOf(object))
		}
	}
	return uses
}
