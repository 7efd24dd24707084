package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// declareCalls gives each package that has kernels the declarations that its generated files will have, and
// checks its types again with them, as it does those of its importers. Packages then compile before any file
// is written, and the type arguments of each call of a generic kernel are known.
func declareCalls(roots []*packages.Package) map[*packages.Package][]*draft {
	drafts := make(map[*packages.Package][]*draft)
	changed := make(map[*packages.Package]bool)
	for p := range packages.Postorder(roots) {
		hasKernels := p.Imports[launchPath] != nil && slices.ContainsFunc(p.Syntax, func(file *ast.File) bool { return slices.ContainsFunc(file.Decls, isKernel) })
		changed[p] = hasKernels || slices.ContainsFunc(slices.Collect(maps.Values(p.Imports)), func(imported *packages.Package) bool { return changed[imported] })
		if !changed[p] {
			continue
		}
		p.Syntax = slices.DeleteFunc(slices.Clone(p.Syntax), func(file *ast.File) bool { return isGenerated(pathOf(p, file)) })
		nameBlankVariables(p)
		if hasKernels {
			recheck(p, nil, true)
			drafts[p] = draftsOf(p)
		}
		recheck(p, drafts[p], false)
	}
	return drafts
}

// pathOf returns the path of the file that the user wrote, which for cgo is not the one that was parsed.
func pathOf(p *packages.Package, file *ast.File) string {
	path := p.Fset.File(file.FileStart).Name()
	if filepath.Dir(path) != p.Dir && p.Dir != "" {
		return p.Fset.Position(file.Package).Filename
	}
	return path
}

// groupsOf sorts the files of a package that have comments with directives into groups.
func groupsOf(p *packages.Package) (map[group][]*ast.File, error) {
	groups := make(map[group][]*ast.File)
	for _, file := range p.Syntax {
		if !slices.ContainsFunc(file.Comments, hasDirective) {
			continue
		}
		path := pathOf(p, file)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		h, err := headerOf(path, text)
		if err != nil {
			return nil, err
		}
		g := group{unitOf(path, h.pkg), textOf(h.condition)}
		groups[g] = append(groups[g], file)
	}
	return groups, nil
}

// draftsOf starts the generated files of a package. Building the package reports whatever is left out here.
func draftsOf(p *packages.Package) (drafts []*draft) {
	groups, _ := groupsOf(p)
	shared := newPackageNames(p.Types)
	for _, g := range slices.SortedFunc(maps.Keys(groups), group.compare) {
		if kernels, _ := kernelsIn(p, groups[g]); kernels != nil {
			drafts = append(drafts, newDraft(p.Fset, shared, g, kernels))
		}
	}
	return drafts
}

// withUnconstrained returns those of a package's drafts that are of one unit, and among them one with no constraint.
func withUnconstrained(drafts []*draft, p *packages.Package, u unit) []*draft {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.group.unit != u })
	if len(drafts) == 0 || drafts[0].group.condition != "" {
		drafts = append(drafts, newDraft(p.Fset, newPackageNames(p.Types), group{unit: u}, nil))
	}
	return drafts
}

// nameBlankVariables makes var _ = F[T] a use of the instance, which go/ssa would otherwise drop.
func nameBlankVariables(p *packages.Package) {
	for _, file := range p.Syntax {
		for _, decl := range file.Decls {
			if variables, ok := decl.(*ast.GenDecl); ok && variables.Tok == token.VAR {
				for _, spec := range variables.Specs {
					for _, name := range spec.(*ast.ValueSpec).Names {
						if name.Name == "_" {
							name.Name = fmt.Sprint("_#", int(name.Pos()))
						}
					}
				}
			}
		}
	}
}

// importer gives a package's imports by their paths.
type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, fmt.Errorf("no package %s was loaded", path)
	}
	return i[path], nil
}

// recheck checks the types of a package again, with the declarations of some drafts.
func recheck(p *packages.Package, drafts []*draft, signaturesOnly bool) {
	imports := importer{"unsafe": types.Unsafe}
	owners := make(map[*token.File]*draft)
	for _, d := range drafts {
		file, err := parser.ParseFile(p.Fset, filepath.Join(p.Dir, d.group.fileName(true)), d.stubs(), parser.SkipObjectResolution)
		if err != nil {
			d.err = cmp.Or(d.err, err)
			continue
		}
		p.Syntax, owners[p.Fset.File(file.FileStart)] = append(p.Syntax, file), d
		maps.Copy(imports, d.imported)
	}
	for path, imported := range p.Imports {
		imports[path] = imported.Types
	}

	p.Errors = slices.DeleteFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.TypeError })
	p.TypeErrors = nil
	config := types.Config{Importer: imports, Sizes: p.TypesSizes, IgnoreFuncBodies: signaturesOnly, Error: func(err error) {
		problem, _ := errors.AsType[types.Error](err) // the checker reports no other kind
		d := owners[p.Fset.File(problem.Pos)]
		switch {
		case d == nil:
			p.TypeErrors = append(p.TypeErrors, problem)
		case !problem.Soft || strings.Contains(problem.Msg, "not exported"):
			d.err = cmp.Or(d.err, fmt.Errorf("%s: the calls of the kernels cannot be declared: %s", p.PkgPath, problem.Msg))
		}
	}}
	if p.Module != nil && p.Module.GoVersion != "" {
		config.GoVersion = "go" + p.Module.GoVersion
	}
	p.Types = types.NewPackage(p.PkgPath, p.Name)
	p.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
	_ = types.NewChecker(&config, p.Fset, p.Types, p.TypesInfo).Files(p.Syntax) // config.Error has had the errors
}
