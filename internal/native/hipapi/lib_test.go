package hipapi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestFacts(t *testing.T) {
	bindingtest.Check(t, facts, "hip/hip_runtime_api.h", "-D__HIP_PLATFORM_AMD__", "-isystem", testenv.RuntimesPath(t, "include"))
}

// The bindings come from ROCm 5.2's headers, and must hold for any later ones.
func TestFactsOfInstalledROCm(t *testing.T) {
	include := filepath.Join(os.Getenv("ROCM_PATH"), "include")
	if _, err := os.Stat(filepath.Join(include, "hip/hip_runtime_api.h")); err != nil {
		t.Skipf("needs ROCm's headers under ROCM_PATH: %v", err)
	}
	bindingtest.Check(t, facts, "hip/hip_runtime_api.h", "-D__HIP_PLATFORM_AMD__", "-isystem", include)
}

func TestTheRealLibraryHasEverySymbol(t *testing.T) {
	library, err := ffi.Open(testenv.RuntimesPath(t, "lib/libamdhip64.so.6"), "")
	if err != nil {
		t.Fatal(err)
	}
	if missing := New(library).Missing(); missing != nil {
		t.Errorf("%s lacks %v", library.Path(), missing)
	}
}
