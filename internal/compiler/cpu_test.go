package compiler

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/compiler/target/cpu"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/comparison"
)

const cpuMain = `package main

import ("regexp"; "testing"; "github.com/gustgpu/gust/internal/testing/comparison"; "github.com/gustgpu/gust/launch")

func main() {
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "TestGeneratedGo", F: func(t *testing.T) {
		var sets []*comparison.Set
		for _, path := range %#v {
			set, err := comparison.Load(path)
			if err != nil { t.Fatal(err) }
			sets = append(sets, set)
		}
		comparison.Run(t, sets, []*launch.Program{%s})
	}}}, nil, nil)
}
`

// runAsGeneratedGo runs sets on device cpu, in a program that has their kernels' Go code. This one
// has none, and so would interpret them.
func runAsGeneratedGo(t *testing.T, sets []*comparison.Set) {
	needGo(t)
	folder := t.TempDir()
	var sources, paths, variables []string
	for i, set := range sets {
		p, err := program.Parse(set.Program)
		check(t, err)
		variable, path := fmt.Sprint("program", i), filepath.Join(folder, fmt.Sprint(i))
		source, err := cpu.File(p, "main", variable, os.Getenv(gokernel.LoweringVariable) == "general")
		check(t, err)
		check(t, set.Save(path))
		sources, paths, variables = append(sources, string(source)), append(paths, path), append(variables, variable)
	}
	sources = append(sources, fmt.Sprintf(cpuMain, paths, strings.Join(variables, ", ")))
	args := append([]string{"run"}, inThisModule(t, sources...)...)
	log, err := exec.CommandContext(t.Context(), "go", append(args, "-test.v", "-test.timeout="+flag.Lookup("test.timeout").Value.String())...).CombinedOutput()
	comparison.Judge(t, log, err)
}
