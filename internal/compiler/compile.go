// Package compiler compiles the functions that are marked //gust:kernel, and writes the
// Go files that carry them.
//
// Package front turns go/ssa's form of a kernel into that of package ir, and the common passes
// of package opt improve it. The file stores the result, which package target lowers at run time.
package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/core/program"
)

// kernelsIn returns the kernels in some files of a package, by name. A directive that
// would be ignored is an error.
func kernelsIn(p *packages.Package, files []*ast.File) (kernels []*types.Func, err error) {
	for _, file := range files {
		documented := make(map[*ast.CommentGroup]*ast.FuncDecl)
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				documented[fn.Doc] = fn
				object, ok := p.TypesInfo.Defs[fn.Name].(*types.Func)
				switch {
				case !front.HasDirective(fn, "kernel"):
				case ok:
					kernels = append(kernels, object)
				case file.Name.Name != p.Name:
					return nil, fmt.Errorf("%v: the file is of package %s, and others in its folder are of package %s", p.Fset.Position(file.Name.Pos()), file.Name, p.Name)
				}
			}
		}
		for _, group := range file.Comments {
			for _, comment := range group.List {
				text := strings.TrimSpace(comment.Text)
				word := strings.ToLower(strings.TrimSpace(text[2:]))
				switch {
				case strings.HasPrefix(text, "//gust:unroll"):
					if err := front.CheckUnroll(p.Fset, file, comment); err != nil {
						return nil, err
					}
				case front.IsBlockDirective(comment):
					if fn := documented[group]; fn == nil || !front.HasDirective(fn, "kernel") {
						return nil, fmt.Errorf("%v: //gust:block must be in the comment of a kernel, beside //gust:kernel", p.Fset.Position(comment.Pos()))
					}
				case text != "//gust:kernel" && text != "//gust:nobounds":
					if strings.HasPrefix(strings.ToLower(text), "//gust:") || word == "gust:kernel" || word == "gust:nobounds" {
						return nil, fmt.Errorf("%v: %q is no directive; write //gust:kernel, //gust:block, //gust:nobounds or //gust:unroll, alone on a line", p.Fset.Position(comment.Pos()), text)
					}
				case documented[group] == nil:
					return nil, fmt.Errorf("%v: %s must be in the comment of a function, with no blank line after it", p.Fset.Position(comment.Pos()), text)
				}
			}
		}
	}
	slices.SortFunc(kernels, func(a, b *types.Func) int { return cmp.Compare(a.Name(), b.Name()) })
	return kernels, nil
}

// compiled is the kernels of one generated file.
type compiled struct {
	*program.Program
	variables []*types.Var // whose addresses the file gives to the program
}

// compile compiles the kernels of a package. Its error joins the first error of each kernel.
func compile(p *packages.Package, kernels []*types.Func, standalone bool) (*compiled, error) {
	source, err := front.NewSource(p)
	if err != nil {
		return nil, err
	}
	source.Standalone = standalone
	out := &program.Program{Version: program.Version}
	var errs []error
	sites := 0
	for _, object := range kernels {
		f, err := optimized(source, object)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		k := ir.Encode(f)
		k.Program = out
		out.Kernels = append(out.Kernels, k)
		sites += len(k.Sites)
	}
	if sites > program.MaxSites {
		errs = append(errs, fmt.Errorf("%s: the kernels have more than %d checks; spread them over several packages", p.PkgPath, program.MaxSites))
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return &compiled{out, source.Variables()}, nil
}

func optimized(source *front.Source, object *types.Func) (f *ir.Func, err error) {
	defer func() {
		p := recover()
		if p != nil {
			err = fmt.Errorf("the compiler failed on kernel %s, which is a bug in gust: %v\n%s", object.Name(), p, debug.Stack())
		}
	}()
	if f, err = source.Kernel(object); err != nil {
		return nil, err
	}
	return f, opt.Common(f)
}
