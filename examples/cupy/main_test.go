package main

import (
	"os/exec"
	"testing"

	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestCuPyReadsTheViewAfterItsEvent(t *testing.T) {
	dev := cudatest.GPU(t)
	if err := exec.CommandContext(t.Context(), "python3", "-c", "import importlib.util as u; assert u.find_spec('cupy')").Run(); err != nil {
		testenv.Missing(t, testenv.CuPy, err)
	}
	if sum, err := share(t.Context(), dev); err != nil || sum != "1500.0" {
		t.Errorf("got %q and %v, want 1500.0", sum, err)
	}
}
