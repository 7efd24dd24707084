package kernel_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

func kernelOf(call launch.Call) *program.Kernel {
	return (*kernelcall.Call)(&call).Kernel().Compiled.Kernel
}

// stored returns the code of a call's kernel, as gust build left it.
func stored(t *testing.T, call launch.Call) *ir.Func {
	t.Helper()
	f, err := ir.Decode(kernelOf(call))
	check(t, err)
	return f
}

// lowered returns the code of a call's kernel for the first device of a generation.
func lowered(t *testing.T, call launch.Call, major int) target.Version {
	t.Helper()
	code, err := nvptx.For(major, 0).Lower(kernelOf(call), nil)
	check(t, err)
	return code.General
}

func countOps(f *ir.Func, op ir.Op) (n int) {
	for v := range f.All {
		if v.Op == op {
			n++
		}
	}
	return n
}

func TestAssemblerAccepts(t *testing.T) {
	ptxas, dir := testenv.ToolkitPath(t, "bin/ptxas"), t.TempDir()
	for _, c := range []struct {
		call  launch.Call
		major int
	}{
		{computeShortsCall(nil), 7}, {computeShortsCall(nil), 8}, {swapParcelsCall(nil), 7},
		{runContestsCall[kelvin](nil), 7}, {runContestsCall[float64](nil), 7}, {SoftmaxCall(nil), 7},
	} {
		source := filepath.Join(dir, "kernel.ptx")
		check(t, os.WriteFile(source, []byte(lowered(t, c.call, c.major).Code), 0o666))
		log, err := exec.Command(ptxas, "-arch=sm_90", "-O0", "-o", filepath.Join(dir, "kernel.cubin"), source).CombinedOutput()
		if err != nil || len(log) > 0 {
			t.Errorf("%s for sm_%d0: %v\n%s", kernelOf(c.call).Name, c.major, err, log)
		}
	}
}
