package standin

import (
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/testing/testenv"
)

// A Runtime is a device that needs no GPU, but a process of its own.
type Runtime struct {
	Name   string
	Device string // its name in that process
	env    func(testing.TB) []string
}

// The runtimes that scripts/toolchains installs, and the stand-ins.
var (
	PoCL      = Runtime{"PoCL", "opencl:0", Real}
	Intel     = Runtime{"Intel", "opencl:0", intel}       // Intel's OpenCL for CPUs
	Rusticl   = Runtime{"rusticl", "opencl:0", rusticl}   // Mesa's, which has no float64
	Oclgrind  = Runtime{"Oclgrind", "opencl:0", oclgrind} // reports races on standard error, and runs only one kernel at a time
	HIP       = Runtime{"HIP", "hip:0", Environment}
	LevelZero = Runtime{"LevelZero", "levelzero:0", Environment}

	Runtimes = []Runtime{PoCL, Intel, Rusticl, Oclgrind, HIP, LevelZero}
)

// CPU is gust's own device, which needs nothing.
var CPU = Runtime{"cpu", "cpu", func(testing.TB) []string { return nil }}

// Environment returns the variables that give a process the runtime, and no other of OpenCL,
// and that make it the default device. A runtime that is missing is one of [testenv.Runtimes].
func (r Runtime) Environment(t testing.TB) []string {
	t.Helper()
	return append(r.env(t), "GUST_DEVICE="+r.Device)
}

// InOwnProcess is [testenv.InOwnProcess] in the runtime's environment, with more added to it.
func (r Runtime) InOwnProcess(t *testing.T, more ...string) bool {
	t.Helper()
	return testenv.IsOwnProcess(t) || testenv.InOwnProcess(t, slices.Concat(r.Environment(t), more)...)
}

// OnEachAdapter runs test on the CPU, OpenCL, HIP and Level Zero, each in a process of its own where
// that is the default device.
func OnEachAdapter(t *testing.T, test func(t *testing.T, device string)) {
	testenv.SkipUnderRace(t)
	for _, r := range []Runtime{CPU, PoCL, HIP, LevelZero} {
		t.Run(r.Name, func(t *testing.T) {
			if r.InOwnProcess(t) {
				test(t, r.Device)
			}
		})
	}
}

func intel(t testing.TB) []string {
	return []string{
		"LD_LIBRARY_PATH=" + testenv.RuntimesPath(t, "intel/lib"),
		"OCL_ICD_VENDORS=" + testenv.RuntimesPath(t, "intel/etc/OpenCL/vendors"),
	}
}

const debianLibraries = "debian/usr/lib/x86_64-linux-gnu"

// debian selects one of Debian's drivers, under the loader that PoCL has.
func debian(t testing.TB, driver string) []string {
	return []string{
		"LD_LIBRARY_PATH=" + testenv.RuntimesPath(t, debianLibraries) + ":" + testenv.RuntimesPath(t, "lib"),
		"OCL_ICD_VENDORS=" + testenv.RuntimesPath(t, driver),
	}
}

func rusticl(t testing.TB) []string {
	return append(debian(t, debianLibraries+"/libRusticlOpenCL.so.1"),
		"LD_PRELOAD="+testenv.RuntimesPath(t, "debian/librelocate.so"), "LP_CL=1", "RUSTICL_ENABLE=llvmpipe")
}

// Oclgrind cannot run many of the intrinsics that clang's optimizer brings in.
func oclgrind(t testing.TB) []string {
	return append(debian(t, "debian/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
		"OCLGRIND_DATA_RACES=1", "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable")
}
