package startup

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

// siblingsOf returns the packages that import h, which is internal to some folder, and that are not
// loaded. A program may still have them. All their code counts as hidden.
func (p *Program) siblingsOf(h *home) []*home {
	if h.searched {
		return h.siblings
	}
	h.searched = true
	path := "/" + h.PkgPath + "/"
	i := strings.LastIndex(path, "/internal/")
	if i < 0 {
		return nil
	}
	root := strings.TrimSuffix(h.Dir, filepath.FromSlash(strings.TrimSuffix(path[i:], "/")))
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // what cannot be read cannot be built
		switch {
		case err != nil:
		case entry.IsDir() && path != root && (entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return filepath.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			if sibling := p.siblingAt(path, h); sibling != nil {
				h.siblings = append(h.siblings, sibling)
			}
		}
		return nil
	})
	return h.siblings
}

// siblingAt returns a file as a package by itself, if it imports h, can be imported, and is not loaded.
func (p *Program) siblingAt(path string, h *home) *home {
	if slices.ContainsFunc(p.order, func(loaded *home) bool { return slices.Contains(loaded.GoFiles, path) }) {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(text, []byte(strconv.Quote(h.PkgPath))) || assemblySide.Match(text) {
		return nil
	}
	file, _ := parser.ParseFile(token.NewFileSet(), path, text, parser.PackageClauseOnly)
	if file == nil || file.Name.Name == "main" {
		return nil
	}
	sibling := &home{Package: &packages.Package{Name: file.Name.Name}, hidden: make(map[string][]mention)}
	sibling.noteFile(path, text, mention{})
	return sibling
}
