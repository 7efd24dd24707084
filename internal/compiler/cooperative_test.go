package compiler

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/randomgo"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/comparison"
)

const modelMain = `package main

import ("encoding/gob"; "os"; "github.com/gustgpu/gust/internal/compiler/randomgo/model")

var in = %#v

func main() {
	outcomes := map[string]model.Outcome{}
	%s
	gob.NewEncoder(os.Stdout).Encode(outcomes)
}
`

// modelled returns cooperative kernels. It takes what is right from package model, which runs the same source as Go.
func modelled(t *testing.T, name string, first, end uint64) *comparison.Set {
	set := &comparison.Set{Name: name, In: inputs(), Prints: true}
	source, launches := randomgo.CooperativePrelude, ""
	for seed := first; seed < end; seed++ {
		name := fmt.Sprint("cooperative", seed)
		k := randomgo.Cooperative(name, seed)
		source += "\n" + k.Source
		launches += fmt.Sprintf("outcomes[%q] = model.Run(model.Launch{Blocks: %d, Block: %#v, Shared: %d}, %d, func(out []uint64) { %[1]s(in, out, %[6]d) })\n",
			name, k.Blocks, k.Block, k.Shared, k.Words, k.N)
		set.Cases = append(set.Cases, comparison.Case{Name: name, Blocks: k.Blocks, Block: k.Block, Shared: k.Shared, N: k.N, HandsOver: k.HandsOver})
	}
	importing := func(path string) string {
		return fmt.Sprintf("package main; import kernel %q", "github.com/gustgpu/gust/"+path) + source
	}
	keepSource(t, set.Name, importing("kernel"))

	var outcomes map[string]comparison.Case
	runAsGo(t, &outcomes, inThisModule(t, importing("internal/compiler/randomgo/model"), fmt.Sprintf(modelMain, set.In, launches))...)
	compiled := compileFiles(t, scratch(t, importing("kernel")+"func main() {}")...)
	set.Program = compiled.String()
	for i := range set.Cases {
		c := &set.Cases[i]
		c.Kernel = slices.IndexFunc(compiled.Kernels, func(k *program.Kernel) bool { return k.Name == c.Name })
		c.Out, c.Panics, c.Text = outcomes[c.Name].Out, outcomes[c.Name].Panics, outcomes[c.Name].Text
	}
	return set
}

// inThisModule returns the arguments by which the go command builds a program that imports internal packages.
func inThisModule(t *testing.T, sources ...string) []string {
	t.Helper()
	folder, err := filepath.Abs("overlaid")
	check(t, err)
	files := map[string]string{}
	for _, file := range scratch(t, sources...) {
		files[filepath.Join(folder, filepath.Base(file))] = file
	}
	text, err := json.Marshal(map[string]any{"Replace": files})
	check(t, err)
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	check(t, os.WriteFile(overlay, text, 0o666))
	return []string{"-overlay", overlay, folder}
}
