package conformance

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/testing/standin"
)

var (
	verdict  = regexp.MustCompile(`(?m)^--- (PASS|SKIP): (\w+)`)
	progress = regexp.MustCompile(`(?m)^ *(===|--- PASS).*\n`)
)

// The whole suite again, for each adapter, on what does without a GPU.
func TestOtherRuntimes(t *testing.T) {
	if os.Getenv(registry.Variable) != "" {
		t.Skipf("%s has chosen a device", registry.Variable)
	}
	env := standin.Environment(t)
	// The lesser devices differ in their memory, and skip what they lack.
	const whole, memory = "", "Random|Copy|Fill|Rectangles|Images|Views|Parameters|OneKernel|Buffer|Pinned|Managed"
	for name, c := range map[string]struct {
		tests string
		env   []string
	}{
		"PoCL":                      {whole, []string{"GUST_DEVICE=opencl:0"}},
		"PoCL with plain buffers":   {memory, []string{"GUST_DEVICE=opencl:0", "GUST_OPENCL_SVM=0"}},
		"PoCL with NVIDIA's faults": {"Parameters|LaunchShapes|Random|CopyBetween|Graph|Views|OneKernel", []string{"GUST_DEVICE=opencl:0", "GUST_OPENCL_SVM=0", standin.AsNVIDIA(t)}},
		"HIP":                       {whole, []string{"GUST_DEVICE=hip:1"}}, // not the one that threads start with
		"Level Zero":                {whole, []string{"GUST_DEVICE=levelzero:0"}},
		"discrete Level Zero":       {memory, []string{"GUST_DEVICE=levelzero:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite := exec.Command(os.Args[0], "-test.v", "-test.timeout=5m", "-test.run="+c.tests, "-test.skip=TestOtherRuntimes")
			suite.Env = slices.Concat(os.Environ(), env, c.env)
			log, err := suite.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, progress.ReplaceAll(log, nil))
			}
			verdicts := verdict.FindAllSubmatch(log, -1)
			for _, v := range verdicts {
				if c.tests == whole && string(v[1]) == "SKIP" {
					t.Errorf("%s was skipped", v[2])
				}
			}
			t.Logf("%d tests ran", len(verdicts))
		})
	}
}
