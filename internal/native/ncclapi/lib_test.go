package ncclapi

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestLayoutsAndConstants(t *testing.T) {
	bindingtest.Check(t, facts, "nccl.h", "-isystem", testenv.LibrariesPath(t, "include"),
		"-isystem", bindingtest.ToolkitPath(t, driver.HeaderVersion, "include"))
}

func TestEverySymbolResolves(t *testing.T) {
	library, err := ffi.Open(testenv.LibrariesPath(t, "lib/libnccl.so.2"), "ncclGetVersion")
	if err != nil {
		t.Fatal(err)
	}
	lib := New(library)
	for i := range symbols {
		if _, err := lib.Need(i); err != nil {
			t.Error(err)
		}
	}
	if version, err := lib.GetVersion(); err != nil || version < OldestVersion {
		t.Errorf("the version is %d: %v", version, err)
	}
}
