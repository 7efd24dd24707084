package startup

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// mention is a name in hidden code: code of a package that go/ssa has not seen. That is the
// declarations with type errors, the tests, the files that build constraints leave out, assembly,
// and the directives that hand a variable to the linker.
type mention struct {
	at        token.Position
	object    types.Object // or nil if only the name is known
	qualified bool         // it follows the name of a package
	// path ends with the expression that is the name, and is empty if the code may do anything.
	path []ast.Node
	// ofAssembly says that it is in a file whose place a fallback in pure Go takes.
	ofAssembly bool
	file       *types.Scope // what its file declares, if that is left out of the build
}

// hiddenIn returns the places where the hidden code of h may name an object.
func (p *Program) hiddenIn(h *home, object types.Object) (found []mention) {
	if h.hidden == nil {
		p.readHidden(h)
	}
	own := object.Pkg() == h.Types
	for _, m := range h.hidden[object.Name()] {
		// A kernel runs the fallback, with the variables as that leaves them, unless they can come from the host.
		if m.ofAssembly && (h.Package != p.root || p.InFallback(object)) {
			continue
		}
		// No build has both declarations, and a launch checks that it has the one that the kernel was compiled with.
		if own && h.Package != p.root && m.file != nil && m.file.Lookup(object.Name()) != nil {
			continue
		}
		if m.object == object || m.object == nil && m.qualified != own {
			found = append(found, m)
		}
	}
	if pos, ok := p.linked[object.Pkg().Path()+"."+object.Name()]; ok && own {
		found = append(found, mention{at: p.root.Fset.Position(pos)})
	}
	return found
}

func imports(file *ast.File, path string) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return strings.Trim(spec.Path.Value, "\"`") == path })
}

func (p *Program) noteLinknames(pkg *packages.Package) {
	for _, file := range pkg.Syntax {
		if !imports(file, "unsafe") {
			continue
		}
		for _, group := range file.Comments {
			for _, comment := range group.List {
				names, ok := strings.CutPrefix(comment.Text, "//go:linkname ")
				if !ok {
					continue
				}
				for name := range strings.FieldsSeq(pkg.PkgPath + "." + strings.TrimSpace(names)) {
					p.linked[name] = comment.Pos()
				}
			}
		}
	}
}

func (p *Program) readHidden(h *home) {
	h.hidden = make(map[string][]mention)
	for _, n := range h.broken {
		h.noteNames(h.Fset, n, h.TypesInfo, nil, mention{})
	}
	for _, file := range h.Syntax {
		h.noteEmbedded(file)
	}
	if h.standard {
		return
	}
	paths := slices.Concat(h.IgnoredFiles, h.OtherFiles)
	if h.Package == p.root && !p.Standalone {
		entries, _ := os.ReadDir(h.Dir) // the go command has just read it
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), "_test.go") {
				paths = append(paths, filepath.Join(h.Dir, entry.Name()))
			}
		}
	}
	for _, path := range paths {
		name := filepath.Base(path)
		isTest := strings.HasSuffix(name, "_test.go")
		// The files that gust build writes take the addresses of variables only to read them.
		if slices.Contains(h.GoFiles, path) || strings.HasPrefix(name, "kernels_gust") || isTest && h.Package != p.root {
			continue
		}
		text, err := os.ReadFile(path)
		like := mention{ofAssembly: assemblySide.Match(text)}
		switch {
		case err != nil: // then the go command cannot build it either
		case strings.HasSuffix(name, ".go"):
			h.noteFile(path, text, like)
		case strings.HasSuffix(name, ".s"):
			h.noteAssembly(path, text, like)
		}
	}
}

// These match the constraints of the files that use a package's assembly, and of their fallbacks.
var (
	assemblySide = regexp.MustCompile(`(?m)^\x{feff}?//go:build .*!(purego|noasm)\b`)
	fallbackSide = regexp.MustCompile(`^//go:build.*[ (|&](purego|noasm)\b`)
)

// InFallback reports whether an object is declared in a fallback for assembly, so that the host's
// program may lack it.
func (p *Program) InFallback(object types.Object) bool {
	for _, file := range p.homes[object.Pkg()].Syntax {
		if object.Pos() < file.FileStart || object.Pos() >= file.FileEnd {
			continue
		}
		for _, group := range file.Comments {
			if group.Pos() < file.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return fallbackSide.MatchString(c.Text) }) {
				return true
			}
		}
	}
	return false
}

// noteEmbedded finds the variables that get their values from files.
func (h *home) noteEmbedded(file *ast.File) {
	if !imports(file, "embed") {
		return
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !strings.HasPrefix(comment.Text, "//go:embed") {
				continue
			}
			for n := range ast.Preorder(file) {
				if spec, ok := n.(*ast.ValueSpec); ok && spec.Pos() > comment.Pos() {
					name := spec.Names[0].Name
					h.hidden[name] = append(h.hidden[name], mention{at: h.Fset.Position(comment.Pos())})
					break
				}
			}
		}
	}
}

// noteFile checks the types of a file by itself, which is enough to tell its local names.
func (h *home) noteFile(path string, text []byte, like mention) {
	fset := token.NewFileSet()
	file, _ := parser.ParseFile(fset, path, text, parser.SkipObjectResolution)
	if file == nil || file.Name.Name != h.Name {
		return
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Error: func(error) {}}
	alone, _ := config.Check(h.PkgPath, fset, []*ast.File{file}, info)
	like.file = alone.Scope()
	h.noteNames(fset, file, info, alone, like)
}

// noteNames finds the names in some syntax that may be of a package's variables or functions. If
// its types were checked apart from h, alone is the package that came of that.
func (h *home) noteNames(fset *token.FileSet, root ast.Node, info *types.Info, alone *types.Package, like mention) {
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		m := like
		m.at, m.object, m.path = fset.Position(id.Pos()), info.ObjectOf(id), append(slices.Clone(stack), n)
		if m.object != nil && (m.object.Pkg() == nil || m.object.Parent() != m.object.Pkg().Scope()) {
			return false
		}
		if alone != nil {
			m.object = nil
		}
		if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok && selector.Sel == id {
			m.qualified, m.path = true, m.path[:len(stack)]
		}
		h.hidden[id.Name] = append(h.hidden[id.Name], m)
		return false
	})
}

// hiddenEffects returns what the hidden code of h may do with a variable.
func (p *Program) hiddenEffects(h *home, v *ssa.Global) (effects []effect) {
	for _, m := range p.hiddenIn(h, v.Object()) {
		if e, ok := m.effect(gotype.Elem(v.Type()), v.Pkg.Pkg); ok {
			effects = append(effects, e)
		}
	}
	return effects
}

// effect goes by the syntax around a variable of a type, and reports false if that only reads it.
func (m mention) effect(typ types.Type, pkg *types.Package) (effect, bool) {
	written := effect{kind: writes, at: m.at}
	if len(m.path) == 0 {
		return written, true
	}
	for i := len(m.path) - 1; i > 0; i-- {
		part, _ := m.path[i].(ast.Expr)
		switch whole := m.path[i-1].(type) {
		case *ast.ParenExpr:
			continue
		case *ast.StarExpr:
			typ = gotype.Elem(typ)
			continue
		case *ast.IndexExpr:
			if whole.X == part {
				typ = elementOf(typ)
				continue
			}
		case *ast.SelectorExpr:
			member, _, _ := types.LookupFieldOrMethod(typ, false, pkg, whole.Sel.Name)
			if field, ok := member.(*types.Var); ok {
				typ = field.Type()
				continue
			} else if member == nil { // it is a method that takes an address, or an unknown one
				return effect{kind: escapes, at: m.at}, true
			}
		case *ast.AssignStmt:
			if slices.Contains(whole.Lhs, part) {
				return written, true
			}
		case *ast.IncDecStmt:
			return written, true
		case *ast.ValueSpec:
			if id, ok := part.(*ast.Ident); ok && slices.Contains(whole.Names, id) {
				return written, true
			}
		case *ast.RangeStmt:
			if whole.X != part {
				return written, true
			}
			if _, iterates := typ.Underlying().(*types.Signature); !iterates {
				typ = elementOf(typ)
			}
		case *ast.UnaryExpr:
			if whole.Op == token.AND {
				return effect{kind: escapes, at: m.at}, true
			}
		case *ast.SliceExpr:
			if whole.X == part && !gotype.Is(typ, types.IsString) {
				return effect{kind: escapes, at: m.at}, true
			}
		case *ast.BinaryExpr:
			return effect{}, false
		case *ast.CallExpr:
			if name, ok := whole.Fun.(*ast.Ident); ok && (name.Name == "len" || name.Name == "cap") {
				return effect{}, false
			}
		}
		break
	}
	return effect{kind: escapes, beyond: true, at: m.at}, len(addressesIn(typ)) > 0
}

// elementOf returns the type of x[i] for an x of a type.
func elementOf(typ types.Type) types.Type {
	if _, ok := typ.Underlying().(*types.Pointer); ok {
		typ = gotype.Elem(typ)
	}
	return gotype.Elem(typ)
}
