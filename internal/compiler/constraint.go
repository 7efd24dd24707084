package compiler

import (
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/gustgpu/gust/internal/core/source"
)

// A header is what the start of a Go file says.
type header struct {
	pkg       string
	condition constraint.Expr // for the file to be in a build, or nil
	line      []int           // the offsets of the start and the end of the //go:build line, or nil
}

func headerOf(path string, text []byte) (h header, err error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return h, err
	}
	h.pkg = file.Name.Name
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() > file.Package || !constraint.IsGoBuild(comment.Text) {
				continue
			}
			if h.condition, err = constraint.Parse(comment.Text); err != nil {
				return h, fmt.Errorf("%v: %w", fset.Position(comment.Pos()), err)
			}
			start := fset.Position(comment.Pos()).Offset
			h.line = []int{start, start + len(comment.Text)}
		}
	}
	tags := source.TagsInName(filepath.Base(path))
	if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
		tags = append(tags, "cgo")
	}
	for _, tag := range tags {
		h.condition = both(h.condition, &constraint.TagExpr{Tag: tag})
	}
	return h, nil
}

// In the functions below, a nil condition always holds.

func textOf(condition constraint.Expr) string {
	if condition == nil {
		return ""
	}
	return condition.String()
}

func both(x, y constraint.Expr) constraint.Expr {
	switch {
	case x == nil || textOf(x) == textOf(y):
		return y
	case y == nil:
		return x
	}
	return &constraint.AndExpr{X: x, Y: y}
}

func either(x, y constraint.Expr) constraint.Expr {
	if x == nil || y == nil {
		return nil
	}
	return &constraint.OrExpr{X: x, Y: y}
}

// assuming simplifies a condition, given the values of some tags. It reports whether the condition can still hold.
func assuming(condition constraint.Expr, valueOf func(tag string) (value, known bool)) (_ constraint.Expr, possible bool) {
	switch e := condition.(type) {
	case *constraint.TagExpr:
		if value, known := valueOf(e.Tag); known {
			return nil, value
		}
	case *constraint.NotExpr:
		x, possible := assuming(e.X, valueOf)
		if x == nil {
			return nil, !possible
		}
		return &constraint.NotExpr{X: x}, true
	case *constraint.AndExpr:
		x, xPossible := assuming(e.X, valueOf)
		y, yPossible := assuming(e.Y, valueOf)
		if !xPossible || !yPossible {
			return nil, false
		}
		return both(x, y), true
	case *constraint.OrExpr:
		x, xPossible := assuming(e.X, valueOf)
		y, yPossible := assuming(e.Y, valueOf)
		switch {
		case !xPossible:
			return y, yPossible
		case !yPossible:
			return x, true
		}
		return either(x, y), true
	}
	return condition, true
}
