package bindingtest

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/gustgpu/gust/internal/testing/testenv"
)

// ToolkitPath is [testenv.ToolkitPath] for the toolkit of one version, such as
// 13000. Bindings match only the headers that they were generated from, so any
// other toolkit counts as missing.
func ToolkitPath(t *testing.T, version int, name string) string {
	t.Helper()
	path := testenv.ToolkitPath(t, "include/cuda.h")
	header, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(fmt.Sprintf(`#define CUDA_VERSION %d\b`, version)).Match(header) {
		testenv.Missing(t, testenv.Toolkit, fmt.Errorf("%s is not version %d", path, version))
	}
	return testenv.ToolkitPath(t, name)
}
