package tiled

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

func TestTheKernelsAreThoseOfTheExamples(t *testing.T) {
	code := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
			return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "package ")
		})
		return strings.Join(strings.Fields(strings.Join(lines, "")), " ")
	}
	for copied, original := range map[string]string{"matmul.go": "matmul/kernels.go", "launch.go": "matmul/launch.go", "attention.go": "attention/kernels.go"} {
		if code(copied) != code(filepath.Join("../../../examples", original)) {
			t.Errorf("%s differs from examples/%s; copy that, and run gust build", copied, original)
		}
	}
}

// The special code must also have no spills, and no warning that wgmma is serialized or setmaxnreg ignored.
func TestAssemblerTakesTheExamples(t *testing.T) {
	testenv.SkipUnderRace(t)
	ptxas := testenv.ToolkitPath(t, "bin/ptxas")
	instructions := map[string][]string{
		"sm_80":  {"mma.sync", "ldmatrix", "cp.async.cg"},
		"sm_90a": {"wgmma.mma_async", "cp.async.bulk.tensor"},
		"sm_120": {"mma.sync", "ldmatrix", "cp.async.cg"},
	}
	var m Matrix
	for _, target := range nvptx.Targets() {
		if instructions[target.Name] == nil {
			continue
		}
		for _, call := range []launch.Call{MatmulCall[wide](m, m, m), AttentionCall(m, m, m, m, 0)} {
			k := (*kernelcall.Call)(&call).Kernel().Compiled.Kernel
			lowered, err := target.Lower(k, nil)
			if err != nil || lowered.Special == nil {
				t.Fatalf("%s has no special code for %s: %v", k.Name, target.Name, err)
			}
			for _, instruction := range instructions[target.Name] {
				if !strings.Contains(lowered.Special.Code, instruction) {
					t.Errorf("%s for %s has no %s", k.Name, target.Name, instruction)
				}
			}
			for option, code := range map[string]string{"--warn-on-spills": lowered.Special.Code, "-O0": lowered.General.Code} {
				source := filepath.Join(t.TempDir(), "kernel.ptx")
				if err := os.WriteFile(source, []byte(code), 0o666); err != nil {
					t.Fatal(err)
				}
				log, err := exec.CommandContext(t.Context(), ptxas, option, "-arch", target.Name, "-o", source+".cubin", source).CombinedOutput()
				if err != nil || len(log) > 0 {
					t.Errorf("ptxas %s, on %s for %s: %v\n%.1000s", option, k.Name, target.Name, err, log)
				}
			}
		}
	}
}
