package compiler

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
)

// A folder is the Go files of a package and its tests, whether or not a build takes them.
type folder struct {
	dir        string
	taken      map[string]bool   // the paths that this build takes
	existing   map[string][]byte // the generated files, by path
	directives map[unit]bool     // the units in which this build takes a file that may have a directive
	kernels    map[unit]string   // the package's name, for each unit in which it takes a kernel
	visible    map[group]string  // those with kernels that this build takes, each with one of its files
	hidden     map[group]bool    // those with kernels that this build leaves out
	partial    bool              // this build leaves some file out
	generic    bool              // this build takes a generic kernel
	built      map[group]File
}

// readFolder reads the folder of the variants of one package.
func readFolder(variants []*packages.Package) (*folder, error) {
	f := &folder{
		dir: variants[0].Dir, taken: map[string]bool{},
		existing: map[string][]byte{}, directives: map[unit]bool{}, kernels: map[unit]string{}, visible: map[group]string{}, hidden: map[group]bool{}, built: map[group]File{},
	}
	for _, p := range variants {
		for _, path := range p.GoFiles {
			f.taken[path] = true
		}
	}
	entries, err := os.ReadDir(f.dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		if name := entries[i].Name(); !entries[i].IsDir() && strings.HasSuffix(name, ".go") && name[0] != '_' && name[0] != '.' {
			err = f.read(filepath.Join(f.dir, name))
		}
	}
	return f, err
}

func (f *folder) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if isGenerated(path) {
		f.existing[path] = clean(text)
		return nil
	}
	f.partial = f.partial || !f.taken[path]
	if !directive.Match(text) {
		return nil
	}
	file, syntax := parser.ParseFile(token.NewFileSet(), path, text, parser.ParseComments|parser.SkipObjectResolution)
	u := unitOf(path, file.Name.Name)
	h, err := headerOf(path, text)
	g, hasKernels := group{u, textOf(h.condition)}, slices.ContainsFunc(file.Decls, isKernel)
	switch {
	case f.taken[path]: // loading reports its errors
		f.directives[u] = f.directives[u] || syntax != nil || slices.ContainsFunc(file.Comments, hasDirective)
		f.generic = f.generic || u == plainUnit && slices.ContainsFunc(file.Decls, front.IsGenericKernel)
		if hasKernels {
			f.kernels[u], f.visible[g] = cmp.Or(f.kernels[u], file.Name.Name), path
		}
	case err != nil:
		return err
	case g.condition == "ignore": // by custom, such a file is no part of the package
	case hasKernels || syntax != nil:
		f.hidden[g] = true
	}
	return nil
}

func isKernel(decl ast.Decl) bool {
	fn, ok := decl.(*ast.FuncDecl)
	return ok && front.HasDirective(fn, "kernel")
}

// files names what was built, keeps the files of the kernels that this build cannot see, and has the others removed.
func (f *folder) files() ([]File, error) {
	for g, path := range f.visible {
		if f.built[g].Content == nil {
			return nil, fmt.Errorf("%s: the tags purego and noasm leave this file out, and gust build needs them for the package's assembly; move the kernels to another file", path)
		}
	}
	groups := slices.Concat(slices.Collect(maps.Keys(f.built)), slices.Collect(maps.Keys(f.hidden)))
	slices.SortFunc(groups, group.compare)
	groups = slices.Compact(groups)
	files := make(map[string]File)
	for i, g := range groups {
		file, built := f.built[g]
		file.Path = filepath.Join(f.dir, g.fileName(i == 0 || groups[i-1].unit != g.unit))
		if !built {
			file.Content = f.previous(g, file.Path)
		}
		if _, clash := files[file.Path]; clash {
			return nil, fmt.Errorf("%s: kernels with two different build constraints would share this file; rename one of the tags", file.Path)
		}
		if file.Content != nil {
			files[file.Path] = file
		}
	}
	for path, text := range f.existing {
		if _, wanted := files[path]; wanted {
			continue
		}
		if f.partial && bytes.Contains(text, []byte("\ninstance ")) { // a file that is left out may call them
			files[path] = File{Path: path, Content: text}
			continue
		}
		if err := f.checkSyntax(); err != nil {
			return nil, err
		}
		files[path] = File{Path: path}
	}
	return slices.Collect(maps.Values(files)), nil
}

// previous returns the file that an earlier build wrote for a group, which now belongs at a path. It may return nil.
func (f *folder) previous(g group, path string) []byte {
	for _, first := range []bool{false, true} {
		name := g.fileName(first)
		text := f.existing[filepath.Join(f.dir, name)]
		if h, err := headerOf(name, text); text != nil && err == nil && textOf(h.condition) == g.condition {
			return text
		}
	}
	return f.existing[path]
}

// checkSyntax fails if a file that this build takes may have kernels, or calls of them, that cannot be seen.
func (f *folder) checkSyntax() error {
	for _, path := range slices.Sorted(maps.Keys(f.taken)) {
		if isGenerated(path) {
			continue
		}
		if _, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution); err != nil {
			return err
		}
	}
	return nil
}
