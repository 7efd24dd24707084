package cuda_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

// runsSaxpy checks that mod has a working saxpy, and returns it.
func runsSaxpy(r *cudatest.Rig, mod *cuda.Module) *cuda.Kernel {
	r.T.Helper()
	saxpy, x := cudatest.Must(mod.Kernel("saxpy"))(r.T), cudatest.Upload[float32](r, 1, 2)
	r.OK(r.S.Launch(launch.Over(2), saxpy.With(float32(2), x, x, 2)))
	equal(r.T, cudatest.Download(r, x), 3, 6)
	return saxpy
}

func TestPTXAsUsersSaveIt(t *testing.T) {
	r := cudatest.New(t)
	text := cudatest.PTX
	for _, code := range [][]byte{
		slices.Concat([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))),
		slices.Concat(text, []byte{0}),
		slices.Concat(text, []byte("what follows must not be read"))[:len(text)],
	} {
		runsSaxpy(r, cudatest.Keep(r.Cu.LoadModule(code, nil))(t))
	}
}

func TestBadPTX(t *testing.T) {
	cu := cudatest.New(t).Cu
	load := func(text string) error { return errOf(cu.LoadModule([]byte(text), nil)) }
	fails(t, load(""), cuda.ErrInvalid, "empty")
	fails(t, load("__global__ void k() {}"), cuda.ErrInvalid, ".version")
	fails(t, load("\xb1\x43\x62\x46\x01\x00\x00\x00 a wrapper, whose pointer the driver would follow"), cuda.ErrInvalid)
	fails(t, load(".version 99.0\n.target sm_70\n.address_size 64\n"), errors.ErrUnsupported, "update the driver")

	err := load(".version 7.0\n.target sm_70\n.address_size 64\n.entry k() {\n\tfrobnicate.u32;\n}\n")
	fails(t, err, driver.ErrInvalidPTX, "line 5")
	if compile, ok := errors.AsType[*cuda.CompileError](err); !ok || !bytes.Contains([]byte(compile.Log), []byte("frobnicate")) {
		t.Errorf("%v has no log that names the instruction", err)
	}
}

func TestKernelNames(t *testing.T) {
	r := cudatest.New(t)
	mod := cudatest.Keep(r.Cu.LoadModule(cudatest.PTX, &cuda.ModuleOptions{Names: map[string]string{"ns::echo<1>": "echo", "ns::n": "counter"}}))(t)
	equal(t, mod.Kernels(), "count", "hold", "indirect", "nothing", "ns::echo<1>", "reverse", "saxpy", "variables")
	if k := cudatest.Must(mod.Kernel("ns::echo<1>"))(t); k.Handle() != cudatest.Must(mod.Kernel("echo"))(t).Handle() {
		t.Error("the two names give different kernels")
	}
	equal(t, cudatest.Download(r, cudatest.Must(cuda.Global[uint32](mod, "ns::n"))(t)), 7)
	for _, name := range []string{"Saxpy", "", "counter"} {
		fails(t, errOf(mod.Kernel(name)), cuda.ErrNotFound, "reverse, saxpy")
	}
}

func TestGlobals(t *testing.T) {
	r := cudatest.New(t)
	counter := cudatest.Must(cuda.Global[uint32](r.Module, "counter"))(t)
	weights := cudatest.Must(cuda.Global[float32](r.Module, "weights"))(t)
	equal(t, cudatest.Download(r, weights), 1, 2, 3, 4)
	out := cudatest.Upload[float32](r, 0)
	r.OK(cuda.Fill(r.S, weights.Slice(3, 4), 9), r.S.Launch(one, r.Kernel("variables").With(out)))
	equal(t, cudatest.Download(r, counter), 8)
	equal(t, cudatest.Download(r, out), 9)

	fails(t, errOf(cuda.Global[uint32](r.Module, "absent")), cuda.ErrNotFound, "absent")
	fails(t, errOf(cuda.Global[uint64](r.Module, "counter")), cuda.ErrInvalid, "4 bytes")
	fails(t, counter.Close(), cuda.ErrInvalid, "module")
	r.OK(r.Module.Close())
	fails(t, cuda.Fill(r.S, counter, 0), cuda.ErrClosed, "module")
}

// binaries builds the test kernels with the toolkit.
func binaries(t *testing.T, cu *cuda.Context) (cubin, fatbin []byte) {
	capability := cu.Device().Info().Capability
	sm := fmt.Sprint(capability.Major, "", capability.Minor)
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "k.ptx"), cudatest.PTX, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"ptxas", "-arch=sm_" + sm, "k.ptx", "-o", "k.cubin"},
		{"fatbinary", "--create=k.fatbin", "-64", "--compress=false", "--image3=kind=elf,file=k.cubin,sm=" + sm, "--image3=kind=ptx,file=k.ptx,sm=70"},
	} {
		cmd := exec.Command(testenv.ToolkitPath(t, "bin/"+args[0]), args[1:]...)
		cmd.Dir = folder
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	return cudatest.Must(os.ReadFile(filepath.Join(folder, "k.cubin")))(t), cudatest.Must(os.ReadFile(filepath.Join(folder, "k.fatbin")))(t)
}

func TestTruncatedBinaries(t *testing.T) {
	r := cudatest.New(t)
	cubin, fatbin := binaries(t, r.Cu)
	for _, code := range [][]byte{cubin, fatbin} {
		for n := 4; n < len(code); n++ {
			fails(t, errOf(r.Cu.LoadModule(code[:n], nil)), cuda.ErrInvalid, "truncated")
		}
	}
}

// launchWithAnInteger passes saxpy an integer in place of its float.
func launchWithAnInteger(r *cudatest.Rig, saxpy *cuda.Kernel) error {
	return r.S.Launch(one, saxpy.With(int32(1), nil, nil, 0))
}

func TestFatBinary(t *testing.T) {
	r := cudatest.New(t)
	_, fatbin := binaries(t, r.Cu)
	fails(t, launchWithAnInteger(r, runsSaxpy(r, cudatest.Keep(r.Cu.LoadModule(fatbin, nil))(t))), cuda.ErrInvalid, "float32")
}

func TestCubin(t *testing.T) {
	r := cudatest.New(t)
	cubin, _ := binaries(t, r.Cu)
	if isSoftware(r.Cu) {
		fails(t, errOf(r.Cu.LoadModule(cubin, nil)), errors.ErrUnsupported, "PTX")
	}
	needHardware(t, r.Cu)
	bare := cudatest.Keep(r.Cu.LoadModule(cubin, nil))(t)
	equal(t, bare.Kernels(), r.Module.Kernels()...)
	fails(t, r.S.Launch(one, runsSaxpy(r, bare).With(1.0, nil, nil, 0)), cuda.ErrInvalid, "argument 1", "4 bytes")
	fails(t, launchWithAnInteger(r, runsSaxpy(r, cudatest.Keep(r.Cu.LoadModule(cubin, &cuda.ModuleOptions{PTX: cudatest.PTX}))(t))), cuda.ErrInvalid, "float32")
}

var saxpyParams = []launch.Param{launch.ParamOf[float32](), launch.ParamOf[*float32](), launch.ParamOf[*float32](), launch.ParamOf[int32]()}

func TestDeclaredSignature(t *testing.T) {
	r := cudatest.New(t)
	mod := cudatest.Keep(r.Cu.LoadModule(cudatest.PTX, &cuda.ModuleOptions{Signatures: map[string][]launch.Param{
		"saxpy": saxpyParams, "count": {},
	}}))(t)
	saxpy := runsSaxpy(r, mod)
	fails(t, r.S.Launch(one, saxpy.With(float32(1), nil, nil, 1<<31)), cuda.ErrInvalid, "does not fit in an int32")
	fails(t, r.S.Launch(one, saxpy.With(float32(1), 5, nil, 0)), cuda.ErrInvalid, "takes a pointer")
	fails(t, errOf(mod.Kernel("count")), cuda.ErrInvalid, "said to be []", "64-bit")
}

// driver120 lacks what came after CUDA 12.0.
type driver120 struct{ *softgpu.Driver }

func (driver120) FuncGetParamInfo(driver.Context, driver.Function, uint64) (offset, size uint64, err error) {
	return 0, 0, &driver.MissingError{Symbol: "cuFuncGetParamInfo", Since: 12040}
}

func (driver120) ModuleGetFunctionCount(driver.Context, driver.Module) (uint32, error) {
	return 0, &driver.MissingError{Symbol: "cuModuleGetFunctionCount", Since: 12040}
}

func (driver120) EventElapsedTime(driver.Context, driver.Event, driver.Event) (float32, error) {
	return 0, &driver.MissingError{Symbol: "cuEventElapsedTime_v2", Since: 12080}
}

func TestOldDriver(t *testing.T) {
	r := rigOver(t, driver120{softgpu.New(softgpu.Options{})})
	runsSaxpy(r, r.Module)
	fails(t, errOf(r.Module.Kernel("absent")), cuda.ErrNotFound, "saxpy")
	e := cudatest.Keep(r.Cu.NewEvent(&cuda.EventOptions{Timed: true}))(t)
	r.OK(r.S.Record(e), e.Wait(r.Ctx), errOf(e.Since(e)))

	misdeclared := cudatest.Keep(r.Cu.LoadModule(cudatest.PTX, &cuda.ModuleOptions{Signatures: map[string][]launch.Param{"count": {}}}))(t)
	fails(t, errOf(misdeclared.Kernel("count")), cuda.ErrInvalid, "said to be")

	// A wrapped module comes without its code, as a cubin comes without PTX.
	bare := cudatest.Keep(r.Cu.WrapModule(r.Module.Handle(), cuda.Borrowed(), nil))(t)
	fails(t, errOf(bare.Kernel("saxpy")), errors.ErrUnsupported, "12.4", "declare")
	runsSaxpy(r, cudatest.Keep(r.Cu.WrapModule(r.Module.Handle(), cuda.Borrowed(), &cuda.ModuleOptions{
		Signatures: map[string][]launch.Param{"saxpy": saxpyParams},
	}))(t))
}
