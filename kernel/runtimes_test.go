package kernel_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/comparison"
	_ "github.com/gustgpu/gust/internal/testing/hipnvrtc" // GUST_DEVICE may name it
	"github.com/gustgpu/gust/internal/testing/standin"
)

// slow has the tests that take most runtimes ten seconds or more, and the runtime that runs each beside cpu.
var slow = map[string]string{
	"TestSumsAndScans": "Intel", "TestFunctionsOnADevice": "Intel", "TestShortArithmeticIsTheHosts": "Intel",
	"TestPrintingTooMuch": "Intel", "TestEveryThreadFaults": "Intel", "TestSharedMemoryStartsZeroed": "Intel",
	"TestShufflesAndMatchesOfAnyValue": "", // even Intel's takes most of a minute
}

// The tests and the examples again, on each runtime that needs no GPU and through both lowerings.
func TestOtherRuntimes(t *testing.T) {
	comparison.NeedDefaults(t)
	self, err := os.Executable()
	check(t, err)
	list, err := exec.Command(self, "-test.list", "^(Test|Example)").Output()
	check(t, err)
	for _, c := range comparison.Configurations() {
		if c.General && c.Name == standin.CPU.Name {
			continue // gust build has chosen the lowering
		}
		if c.Name == standin.Oclgrind.Name {
			continue // it is not safe for several threads, and these tests have crashed it
		}
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			var share []string
			for i, name := range strings.Fields(string(list)) {
				takes := c.Takes(i, 6)
				if runtime, ok := slow[name]; ok {
					takes = c.TakesAll() || c.String() == runtime
				}
				if takes {
					share = append(share, name)
				}
			}
			log, err := c.Rerun(t, "-test.run=^("+strings.Join(share, "|")+")$")
			comparison.Judge(t, log, err)
		})
	}
}
