package conformance

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/devicename"
	"github.com/gustgpu/gust/internal/standin"
)

var verdict = regexp.MustCompile(`(?m)^--- (PASS|SKIP): (\w+)`)

// The whole suite again, for each adapter, on what does without a GPU.
func TestOtherRuntimes(t *testing.T) {
	if os.Getenv(devicename.Variable) != "" {
		t.Skipf("%s has chosen a device", devicename.Variable)
	}
	env := standin.Environment(t)
	for name, c := range map[string]struct {
		env   []string
		gates bool // kernels can reach pinned memory, so that no test is skipped
	}{
		"PoCL":                    {[]string{"GUST_DEVICE=opencl:0"}, true},
		"PoCL with plain buffers": {[]string{"GUST_DEVICE=opencl:0", "GUST_OPENCL_SVM=0"}, false},
		"HIP":                     {[]string{"GUST_DEVICE=hip:1"}, true}, // not the one that threads start with
		"Level Zero":              {[]string{"GUST_DEVICE=levelzero:0"}, true},
		"Level Zero, as discrete": {[]string{"GUST_DEVICE=levelzero:1"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite := exec.Command(os.Args[0], "-test.v", "-test.timeout=5m")
			suite.Env = slices.Concat(os.Environ(), env, c.env)
			log, err := suite.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, log)
			}
			verdicts := verdict.FindAllSubmatch(log, -1)
			for _, v := range verdicts {
				if c.gates && string(v[1]) == "SKIP" && string(v[2]) != "TestOtherRuntimes" {
					t.Errorf("%s was skipped", v[2])
				}
			}
			t.Logf("%d tests ran", len(verdicts)-1)
		})
	}
}
