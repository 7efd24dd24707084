package front

import (
	"bytes"
	"go/ast"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/gustgpu/gust/internal/compiler/opt"
)

// loadArchive loads package k of the module in an archive.
func loadArchive(t *testing.T, path string) *packages.Package {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, file := range archive.Files {
		archive.Files[i].Data = bytes.ReplaceAll(file.Data, []byte("\nfunc K"), []byte("\n//gust:kernel\nfunc K"))
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: LoadMode, BuildFlags: []string{"-tags=purego"}}, "./k")
	if err != nil {
		t.Fatal(err)
	}
	return loaded[0]
}

// originOfValues says where a kernel gets its variables from, in the words of the archive.
func originOfValues(s *Source, kernel *types.Func) string {
	f, err := s.Kernel(kernel)
	if err == nil {
		err = opt.Common(f)
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	words := []string{"host"}
	var linked []string
	for _, v := range f.Variables {
		if v.Digest == 0 {
			words = append(words, v.Name)
		} else if v.Linked {
			linked = append(linked, "linked", v.Name)
		}
	}
	if len(words) == 1 {
		words[0] = "stored"
	}
	words = append(words, linked...)
	for _, object := range s.Reached() {
		if v, ok := object.(*types.Var); ok && s.RoundingMatters(v) {
			return strings.Join(words, " ") + " rounded"
		}
	}
	return strings.Join(words, " ")
}

func TestVariablesAreTheHostsOrRefused(t *testing.T) {
	p := loadArchive(t, "testdata/variables.txtar")
	s, err := NewSource(p)
	if err != nil {
		t.Fatal(err)
	}
	file := p.Syntax[slices.IndexFunc(p.CompiledGoFiles, func(path string) bool { return filepath.Base(path) == "k.go" })]
	comments := make(map[int]string)
	for _, group := range file.Comments {
		comments[p.Fset.Position(group.Pos()).Line] = strings.TrimSpace(group.Text())
	}
	kernels := 0
	for _, decl := range file.Decls {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || !strings.HasPrefix(fn.Name.Name, "K") {
			continue
		}
		kernels++
		got, want := originOfValues(s, p.TypesInfo.Defs[fn.Name].(*types.Func)), comments[p.Fset.Position(fn.Pos()).Line]
		parts, refused := strings.CutPrefix(want, "refused: ")
		right := got == want
		if refused {
			right = strings.HasPrefix(got, "refused: ")
			for part := range strings.SplitSeq(parts, "|") {
				right = right && strings.Contains(got, part)
			}
		}
		if !right {
			t.Errorf("%s is %s\nwant %s", fn.Name, got, want)
		}
	}
	if kernels == 0 {
		t.Error("the archive has no kernels")
	}
}
