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
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
)

// File is a generated file as it should be.
type File struct {
	Path    string
	Content []byte           // nil if it should be removed, as its kernels are gone
	Program *program.Program // nil unless its kernels were compiled in this build
}

// Stale reports whether the file is not yet as it should be. Line ends and a byte order
// mark do not count, as they do not for Go.
func (f *File) Stale() bool {
	old, err := os.ReadFile(f.Path)
	return (err == nil) != (f.Content != nil) || !bytes.Equal(clean(old), f.Content)
}

func clean(text []byte) []byte {
	return bytes.TrimPrefix(bytes.ReplaceAll(text, []byte("\r"), nil), []byte("\ufeff"))
}

// A unit is the files of a folder that Go compiles together.
type unit int

const (
	plainUnit unit = iota
	testUnit
	externalUnit
)

// unitOf returns the unit of a file, given the name in its package clause.
func unitOf(path, pkg string) unit {
	switch {
	case !strings.HasSuffix(path, "_test.go"):
		return plainUnit
	case strings.HasSuffix(pkg, "_test"):
		return externalUnit
	}
	return testUnit
}

// ownUnit returns the unit that a variant of a package adds, and reports whether there is one. There is
// none in a package that is only compiled again for another's tests.
func ownUnit(p *packages.Package) (_ unit, ok bool) {
	switch p.PkgPath {
	case p.ForTest:
		return testUnit, true
	case p.ForTest + "_test":
		return externalUnit, true
	}
	return plainUnit, p.ForTest == "" && (p.Name != "main" || !strings.HasSuffix(p.PkgPath, ".test"))
}

// A group is the files of a unit that have one build constraint. Their kernels share a generated file,
// which has that constraint too.
type group struct {
	unit      unit
	condition string
}

func (g group) compare(other group) int {
	return cmp.Or(cmp.Compare(g.unit, other.unit), cmp.Compare(g.condition, other.condition))
}

// words spells the condition with only letters and digits.
func (g group) words() []string {
	spelled := strings.NewReplacer("!", " not ", "&&", " and ", "||", " or ", "(", " open ", ")", " close ").Replace(g.condition)
	return strings.FieldsFunc(spelled, func(r rune) bool { return r == ' ' || r == '_' || r == '.' })
}

// fileName returns the name of the group's file. Only the first group of a unit leaves its condition out.
func (g group) fileName(first bool) string {
	name := "kernels_gust"
	if g.unit == externalUnit {
		name += "_ext"
	}
	if !first {
		name += "." + strings.Join(g.words(), "-") // the go command looks for no platform after a dot
	}
	if g.unit == plainUnit {
		return name + ".go"
	}
	return name + "_test.go"
}

var generatedName = regexp.MustCompile(`^kernels_gust(?:(?:\.[\pL\pN-]+)?(?:_test)?|_ext(?:\.[\pL\pN-]+)?_test)\.go$`)

func isGenerated(path string) bool { return generatedName.MatchString(filepath.Base(path)) }

// wroteIt reports whether gust build wrote a file, even one truncated within its first line.
func wroteIt(text []byte) bool {
	return bytes.Contains(text, []byte(generatedBy)) || strings.HasPrefix(generatedBy, string(text))
}

var directive = regexp.MustCompile(`(?i)//\s*gust:`)

func hasDirective(group *ast.CommentGroup) bool {
	return slices.ContainsFunc(group.List, func(comment *ast.Comment) bool {
		at := directive.FindStringIndex(comment.Text)
		return at != nil && at[0] == 0
	})
}

// A folder is the Go files of a package and its tests, whether or not a build takes them.
type folder struct {
	dir        string
	taken      map[string]bool   // the paths that this build takes
	existing   map[string][]byte // the generated files, by path
	directives map[unit]bool     // the units in which this build takes a file that may have a directive
	kernels    map[unit]string   // the package's name, for each unit in which it takes a kernel
	hidden     map[group]bool    // those with kernels that this build leaves out
	partial    bool              // this build leaves some file out
	generic    bool              // this build takes a generic kernel
	built      map[group]File
}

// readFolder reads the folder of the variants of one package.
func readFolder(variants []*packages.Package) (*folder, error) {
	f := &folder{
		dir: variants[0].Dir, taken: map[string]bool{},
		existing: map[string][]byte{}, directives: map[unit]bool{}, kernels: map[unit]string{}, hidden: map[group]bool{}, built: map[group]File{},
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
	if f.taken[path] {
		f.directives[u] = f.directives[u] || syntax != nil || slices.ContainsFunc(file.Comments, hasDirective)
		if slices.ContainsFunc(file.Decls, isKernel) {
			f.kernels[u] = cmp.Or(f.kernels[u], file.Name.Name)
		}
		f.generic = f.generic || u == plainUnit && slices.ContainsFunc(file.Decls, front.IsGenericKernel)
		return nil
	}
	h, err := headerOf(path, text)
	if err != nil {
		return err
	}
	// By custom, a file with the constraint ignore is no part of the package.
	if textOf(h.condition) != "ignore" && (syntax != nil || slices.ContainsFunc(file.Decls, isKernel)) {
		f.hidden[group{u, textOf(h.condition)}] = true
	}
	return nil
}

func isKernel(decl ast.Decl) bool {
	fn, ok := decl.(*ast.FuncDecl)
	return ok && front.HasDirective(fn, "kernel")
}

// files names what was built, keeps the files of the kernels that this build cannot see, and has the others removed.
func (f *folder) files() ([]File, error) {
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
