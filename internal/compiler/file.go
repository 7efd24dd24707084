package compiler

import (
	"bytes"
	"cmp"
	"go/ast"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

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
