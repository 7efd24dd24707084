package compiler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
)

// File is a generated file as it should be.
type File struct {
	Path    string
	Content []byte // nil if it should be removed, as its kernels are gone
}

// Stale reports whether the file is not yet as it should be. Line ends and a byte order
// mark do not count, as they do not for Go.
func (f *File) Stale() bool {
	old, err := os.ReadFile(f.Path)
	old = bytes.TrimPrefix(bytes.ReplaceAll(old, []byte("\r"), nil), []byte("\ufeff"))
	return (err == nil) != (f.Content != nil) || !bytes.Equal(old, f.Content)
}

// A unit is the files of a package whose kernels go into one generated file.
type unit struct {
	file, variable string
	holds          func(p *packages.Package, file string) bool
}

func isTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

func isExternal(p *packages.Package) bool { return p.ForTest != "" && p.ForTest+"_test" == p.PkgPath }

var units = []unit{
	{"kernels_gust.go", "gustKernels", func(p *packages.Package, _ string) bool { return p.ForTest == "" }},
	{"kernels_gust_test.go", "gustTestKernels", func(p *packages.Package, file string) bool { return p.ForTest == p.PkgPath && isTest(file) }},
	{"kernels_gust_ext_test.go", "gustTestKernels", func(p *packages.Package, _ string) bool { return isExternal(p) }},
}

func isGenerated(path string) bool {
	return slices.ContainsFunc(units, func(u unit) bool { return u.file == filepath.Base(path) })
}

// wroteIt reports whether gust build wrote a file, even one truncated within its first line.
func wroteIt(text []byte) bool {
	return bytes.Contains(text, []byte(generatedBy)) || strings.HasPrefix(generatedBy, string(text))
}

// load hides some generated files from the go command, which would otherwise insist on the
// package name and the imports that they had when they were written.
func load(ctx context.Context, dir string, mode packages.LoadMode, tests bool, hidden []string, patterns ...string) ([]*packages.Package, error) {
	overlay := make(map[string][]byte)
	for _, path := range hidden {
		overlay[path] = []byte("//go:build ignore\n\npackage hidden\n")
	}
	return packages.Load(&packages.Config{
		Context: ctx, Dir: dir, Mode: mode | packages.NeedForTest, Tests: tests, Overlay: overlay, BuildFlags: []string{"-tags=purego,noasm"},
		ParseFile: func(fset *token.FileSet, path string, text []byte) (*ast.File, error) {
			mode := parser.ParseComments | parser.SkipObjectResolution
			if isGenerated(path) { // a stale generated file may no longer compile
				mode = parser.PackageClauseOnly
			}
			return parser.ParseFile(fset, path, text, mode)
		},
	}, patterns...)
}

var directive = regexp.MustCompile(`(?i)//\s*gust:`)

// Build returns the generated files of the packages that patterns name from dir, and of
// their tests. It changes nothing.
func Build(ctx context.Context, dir string, patterns ...string) ([]File, error) {
	// Type-checking all that a package imports is slow, so first see which need it.
	listed, err := load(ctx, dir, packages.NeedName|packages.NeedFiles|packages.NeedModule, true, nil, patterns...)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("no package matches %s", strings.Join(patterns, " "))
	}
	var files []File
	var withKernels, hidden []string
	tests := false
	for _, p := range listed {
		if len(p.GoFiles) == 0 && len(p.Errors) > 0 {
			return nil, errors.New(p.Errors[0].Msg)
		}
		if p.PkgPath == "command-line-arguments" {
			return nil, errors.New("gust build takes packages, not files; give the folder")
		}
		for _, path := range p.GoFiles {
			text, err := os.ReadFile(path)
			switch {
			case err != nil:
				return nil, err
			case isGenerated(path) && !wroteIt(text):
				return nil, fmt.Errorf("%s has a name that gust build uses, and gust build did not write it; rename it", path)
			case isGenerated(path):
				files = append(files, File{Path: path})
				if p.Module == nil || p.Module.Main { // the module cache takes no overlay
					hidden = append(hidden, path)
				}
			case directive.Match(text):
				withKernels = append(withKernels, cmp.Or(p.ForTest, p.PkgPath))
				tests = tests || isTest(path)
			}
		}
	}
	if withKernels != nil {
		built, err := build(ctx, dir, tests, hidden, slices.Compact(slices.Sorted(slices.Values(withKernels))))
		if err != nil {
			return nil, err
		}
		files = append(built, files...)
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), nil
}

func build(ctx context.Context, dir string, tests bool, hidden, paths []string) (files []File, err error) {
	loaded, err := load(ctx, dir, front.LoadMode, tests, hidden, paths...)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, p := range loaded {
		for _, u := range units {
			file, err := u.build(p)
			errs = append(errs, err)
			if file.Content != nil {
				files = append(files, file)
			}
		}
	}
	return files, errors.Join(errs...)
}

func (u *unit) build(p *packages.Package) (File, error) {
	kernels, err := kernelsIn(p, slices.DeleteFunc(slices.Clone(p.Syntax), func(file *ast.File) bool {
		return !u.holds(p, p.Fset.File(file.FileStart).Name())
	}))
	if err != nil || kernels == nil {
		return File{}, cmp.Or(err, syntaxError(p))
	}
	compiled, err := compile(p, kernels, false)
	if err != nil {
		return File{}, err
	}
	content, err := generate(p, u.variable, kernels, compiled)
	return File{filepath.Join(p.Dir, u.file), content}, err
}

// syntaxError returns p's first parse error. Without it, p would seem to have no kernels.
func syntaxError(p *packages.Package) error {
	i := slices.IndexFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.ParseError })
	if i >= 0 {
		return p.Errors[i]
	}
	return nil
}

// Kernel compiles one kernel of the package that a file is in. It returns a program with
// only that kernel, and the kernel's parameters as they are declared. A file that is in no
// module, or in no package, is compiled by itself.
func Kernel(ctx context.Context, path, name string) (*program.Program, *types.Tuple, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	p, err := packageOf(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	kernels, err := kernelsIn(p, p.Syntax)
	if err = cmp.Or(syntaxError(p), err); err != nil {
		return nil, nil, err
	}
	var names []string
	for _, k := range kernels {
		names = append(names, k.Name())
		if k.Name() == name {
			compiled, err := compile(p, []*types.Func{k}, true)
			if err != nil {
				return nil, nil, err
			}
			return compiled.Program, k.Signature().Params(), nil
		}
	}
	return nil, nil, fmt.Errorf("%s: no function %s is marked //gust:kernel; the kernels are: %s", path, name, cmp.Or(strings.Join(names, ", "), "none"))
}

func packageOf(ctx context.Context, path string) (*packages.Package, error) {
	dir := filepath.Dir(path)
	attempts := [][2]string{{dir, "file=" + path}, {dir, path}}
	// Outside a module that requires gust, package kernel is that of gust's own source.
	if _, self, _, ok := runtime.Caller(0); ok && filepath.IsAbs(self) {
		attempts = append(attempts, [2]string{filepath.Dir(self), path})
	}
	var first error
	for _, attempt := range attempts {
		loaded, err := load(ctx, attempt[0], front.LoadMode, false, nil, attempt[1])
		if err == nil && (len(loaded) != 1 || len(loaded[0].GoFiles) == 0) {
			err = fmt.Errorf("%s is not a Go file of a package", path)
		}
		for p := range packages.Postorder(loaded) {
			i := slices.IndexFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.ListError })
			if i >= 0 {
				err = cmp.Or(err, error(p.Errors[i]))
			}
		}
		if err == nil {
			return loaded[0], nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}
