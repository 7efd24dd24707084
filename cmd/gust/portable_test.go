package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

const (
	scaleCL  = "#include \"factor.h\"\r\nkernel void scale(global float *x) { x[get_global_id(0)] *= FACTOR + EXTRA; }\r\n"
	scaleHIP = "#include \"factor.h\"\n__global__ void scale(float *x) { x[threadIdx.x] *= FACTOR + EXTRA; }\n"
)

func TestOtherRuntimes(t *testing.T) {
	spirv, err := os.ReadFile("../../internal/conformance/testdata/kernels.spv")
	if err != nil {
		t.Skip("needs the repository:", err)
	}
	if !standin.InOwnProcess(t, "GUST_DEVICE=any", "CUDA_VISIBLE_DEVICES=") {
		return
	}
	inFolder(t, map[string]string{
		"scale.CL": "\ufeff" + scaleCL, "scale.hip": scaleHIP, "factor.h": "#define FACTOR 2\n", "k.spv": string(spirv),
		"bad.cl": "\nkernel void k(void) { nonsense; }", "bad.hip": "\n__global__ void k() { nonsense; }", "cut.spv": string(spirv[:200]),
	})
	succeeds(t, "devices", "hip:1", "levelzero:0", "opencl:0", "soft")
	succeeds(t, "doctor", "libamdhip64", "libhiprtc", "libze_loader", "PoCL", "compiles HIP C++", "compiles OpenCL C", "Go kernels, but none with float64")

	for _, file := range []string{"scale.CL", "scale.hip"} {
		succeeds(t, "run "+file+" scale inout:x.npy:r.npy -D EXTRA=1 --grid 1 --block 6")
		wantArray(t, "r.npy", array("f4", []float32{3, 6, 9, 12, 15, 18}, 6))
	}
	for device, name := range map[string]string{"any": "Level Zero stand-in 0", "levelzero:1": "stand-in 1", "opencl": "cpu", "hip": "HIP"} {
		succeeds(t, "run k.spv locate out:u32:2x2:r.npy u32:2 u32:2 --grid 1 --block 2,2 --repeat 2 --device "+device, name)
		wantArray(t, "r.npy", array("u4", []uint32{0, 1, 100, 101}, 2, 2))
	}
	succeeds(t, "run k.ptx saxpy f32:2 in:x.npy in:y.npy i32:5"+one, "software device")

	fails(t, "run bad.cl k"+one, "bad.cl:2", "nonsense")
	fails(t, "run bad.hip k"+one, "bad.hip:2", "nonsense")
	fails(t, "run cut.spv nothing"+one, "truncated")
	fails(t, "run k.spv absent"+one, "assign, blend")
	fails(t, "run k.spv locate out:u32:1:r.npy f32:2 u32:2"+one, "argument 2")
	fails(t, "run k.spv nothing -D X"+one, "compiled already")
	fails(t, "run scale.CL scale in:x.npy --device hip"+one, "is for opencl", "hip:0")
	fails(t, "run k.ptx saxpy --device opencl"+one, "is for cuda")
}

func TestRunGoOnOtherRuntimes(t *testing.T) {
	testenv.SkipUnderRace(t)
	needGo(t)
	if !standin.InOwnProcess(t) {
		return
	}
	inFolder(t, map[string]string{"saxpy.go": saxpyInGo})
	for device, name := range map[string]string{"cpu": "CPU", "opencl": "cpu", "hip": "HIP", "levelzero": "Level Zero"} {
		succeeds(t, "run saxpy.go Saxpy f32:2 in:x.npy inout:y.npy:r.npy i32:5 --grid 2 --block 4 --device "+device, name)
		wantArray(t, "r.npy", array("f4", []float32{12, 24, 36, 48, 60, 60}, 2, 3))
	}
}

// The vendors' own libraries, on a machine that has none of their GPUs. These builds
// of HIP and PoCL abort if they meet.
func TestRuntimesWithoutDevices(t *testing.T) {
	if _, err := os.Stat("/dev/kfd"); err == nil {
		t.Skip("the machine has an AMD GPU")
	}
	if !testenv.InOwnProcess(t, append(standin.Real(t), "GUST_DEVICE=any", "ZE_ENABLE_ALT_DRIVERS=absent.so")...) {
		return
	}
	succeeds(t, "doctor", "found no AMD GPU", "cannot share a process", "libze_loader.so.1", "found no driver", "compiles OpenCL C")
	inFolder(t, map[string]string{"scale.hip": scaleHIP})
	fails(t, "run scale.hip scale"+one, "no device takes scale.hip", "/dev/kfd")
}

func TestBrokenRuntimesDisturbNoOther(t *testing.T) {
	broken := t.TempDir()
	if err := os.WriteFile(filepath.Join(broken, "libze_loader.so.1"), []byte(strings.Repeat("not a library ", 9)), 0o644); err != nil {
		t.Fatal(err)
	}
	aborting := testenv.SharedLibrary(t, "libaborts.so", bindingtest.WriteFile(t, "aborts.c", "#include <stdlib.h>\n__attribute__((constructor)) void start(void) { abort(); }"))
	if err := os.Rename(aborting, filepath.Join(broken, "libamdhip64.so.7")); err != nil {
		t.Fatal(err)
	}
	path := "LD_LIBRARY_PATH=" + broken + ":" + testenv.RuntimesPath(t, "lib")
	if !testenv.InOwnProcess(t, append(standin.Real(t), path, "ROCM_PATH=", "HIP_PATH=", "CONDA_PREFIX=")...) {
		return
	}
	succeeds(t, "devices", "opencl:0", "soft")
	succeeds(t, "doctor", "libze_loader.so.1 could not be loaded", "invalid ELF header", "libamdhip64.so.7 would end the process", "compiles OpenCL C")
}
