package compiler

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// newModule returns the folder of an empty module that requires this gust.
func newModule(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	check(t, err)
	requirements, err := os.ReadFile(filepath.Join(root, "go.mod"))
	check(t, err)
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	check(t, err)
	_, rest, _ := strings.Cut(string(requirements), "\n")
	dir := t.TempDir()
	mod := fmt.Sprintf("module user\n%s\nrequire github.com/gustgpu/gust v0.0.0\nreplace github.com/gustgpu/gust => %q\n", rest, filepath.ToSlash(root))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o666))
	check(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666))
	return dir
}

var (
	edit        = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)
	plainKernel = regexp.MustCompile(`(?m)^func ((?:Edit|Keep)\w+)`)
	verdict     = regexp.MustCompile(`(?m)^((?:Edit|Keep)\w+) (\w+).*`)
)

// writeVersion writes the files of an archive with one side of each edit, and returns the calls that try their kernels.
func writeVersion(t *testing.T, dir string, archive *txtar.Archive, side string) (trials string) {
	t.Helper()
	for _, file := range archive.Files {
		path, text := filepath.Join(dir, file.Name), edit.ReplaceAllString(string(file.Data), side)
		if strings.TrimSpace(text) == "" {
			continue
		}
		for _, match := range plainKernel.FindAllStringSubmatch(text, -1) {
			trials += fmt.Sprintf("try(%q, %[1]s, %[1]sCall)\n", match[1])
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(plainKernel.ReplaceAllString(text, "//gust:kernel\n$0")), 0o666))
	}
	return trials
}

func TestEditsMakeKernelsStale(t *testing.T) {
	needGo(t)
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/stale.txtar")
	check(t, err)
	dir := newModule(t)
	trials := writeVersion(t, dir, archive, "$1")
	check(t, os.WriteFile(filepath.Join(dir, "trials.go"), []byte("package main\nfunc main() {\n"+trials+"}\n"), 0o666))
	files, err := Build(t.Context(), dir, nil, "./...")
	check(t, err)
	for _, file := range files {
		check(t, os.WriteFile(file.Path, file.Content, 0o666))
	}

	run := func(edited bool) {
		command := exec.CommandContext(t.Context(), "go", "run", ".")
		command.Dir = dir
		output, err := command.CombinedOutput()
		verdicts := verdict.FindAllStringSubmatch(string(output), -1)
		if err != nil || len(verdicts) < strings.Count(trials, "\n") {
			t.Fatalf("%v\n%s", err, output)
		}
		for _, v := range verdicts {
			right := v[2] == "agrees"
			if edited && strings.HasPrefix(v[1], "Edit") {
				right = v[2] == "fails" && strings.Contains(v[0], "go generate")
			}
			if !right {
				t.Errorf("edited is %v, and %s", edited, v[0])
			}
		}
	}
	run(false)
	writeVersion(t, dir, archive, "$2")
	run(true)
}
