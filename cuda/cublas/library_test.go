package cublas

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func gpu(name string, capability, driver int) cuda.DeviceInfo {
	return cuda.DeviceInfo{Name: name, Capability: cuda.Version{Major: capability / 10, Minor: capability % 10}, Driver: cuda.Version{Major: driver}}
}

// install returns a folder with a library of each major version, which can only tell its version.
func install(t *testing.T, majors ...int) string {
	folder := t.TempDir()
	for _, major := range majors {
		name := fmt.Sprint("libcublas.so.", major)
		built := testenv.SharedLibrary(t, name, fmt.Sprint("-DMAJOR=", major), "testdata/version.c")
		if err := os.Rename(built, filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestTheLibrarySuitsTheDriverAndEveryGPU(t *testing.T) {
	if !testenv.InOwnProcess(t, "LD_LIBRARY_PATH="+install(t, 12, 13)) {
		return
	}
	for i, c := range []struct {
		devices []cuda.DeviceInfo
		want    int
	}{
		{nil, 13},
		{[]cuda.DeviceInfo{gpu("T4", 75, 13)}, 13},
		{[]cuda.DeviceInfo{gpu("T4", 75, 12)}, 12},
		{[]cuda.DeviceInfo{gpu("V100", 70, 13)}, 12},
		{[]cuda.DeviceInfo{gpu("H100", 90, 13), gpu("V100", 70, 13)}, 12},
	} {
		if got := cudatest.Must(loadFor(c.devices))(t).Version.Major; got != c.want {
			t.Errorf("case %d: got cuBLAS %d, want %d", i, got, c.want)
		}
	}
}

func TestANewLibraryAloneServesTheNewGPUs(t *testing.T) {
	if !testenv.InOwnProcess(t, "LD_LIBRARY_PATH="+install(t, 13)) {
		return
	}
	if _, err := cublasapi.Load(12); err == nil {
		t.Skip("the machine has cuBLAS 12")
	}
	h100, v100 := gpu("H100", 90, 13), gpu("V100", 70, 13)
	lib := cudatest.Must(loadFor([]cuda.DeviceInfo{h100, v100}))(t)
	if err := lib.serves(h100); err != nil {
		t.Error(err)
	}
	cudatest.Fails(t, lib.serves(v100), ErrNoLibrary, "V100", "install cuBLAS 12")
}
