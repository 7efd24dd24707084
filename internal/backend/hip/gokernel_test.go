package hip_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/backend/hip"
	"github.com/gustgpu/gust/internal/compiler/target/cfamily"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/format/devcode"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// mostLines leaves out the few kernels that would take most of the time.
const mostLines = 500

// Each architecture gets a third of the kernels of package kernel's tests,
// in one source, since hiprtc takes long to start.
func TestAMDCompilesGoKernels(t *testing.T) {
	testenv.SkipUnderRace(t)
	file, err := os.ReadFile("../../../kernel/kernels_gust_ext_test.go")
	if err != nil {
		t.Skip("needs the repository:", err)
	}
	if !withROCm(t) {
		return
	}
	kernels := cudatest.Must(program.Parse(strings.Split(string(file), "`")[1]))(t).Kernels
	kernels = slices.DeleteFunc(kernels, func(k *program.Kernel) bool { return strings.Count(k.Code, "\n") > mostLines })
	architectures := []string{"gfx90a", "gfx942", "gfx1100"}
	for first, architecture := range architectures {
		var source string
		count := 0
		for i := first; i < len(kernels); i += len(architectures) {
			d := portable.UsualGPU
			d.General = i%2 == 1
			lowered := cudatest.Must(d.Target(cfamily.HIP).Lower(kernels[i], nil))(t)
			source += fmt.Sprintf("#define %s kernel%d\nnamespace of%[2]d {\n%s}\n#undef %[1]s\n", portable.Entry, i, lowered.General.Code)
			count++
		}
		code, err := hip.Compile(func(f func() error) error { return f() }, source, append([]string{"--offload-arch=" + architecture}, hip.GoFlags...))
		if err != nil {
			t.Fatalf("%s: %v", architecture, err)
		}
		if names := cudatest.Must(devcode.ReadAMD(code))(t).Names(); len(names) != count {
			t.Errorf("%s has the kernels %v, and not %d", architecture, names, count)
		}
	}
}
