package main

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

//go:embed testdata/kernels.ptx
var kernels string

const one = " --grid 1 --block 1"

func array[T any](typ npy.Type, values []T, shape ...int) *npy.Array {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return &npy.Array{Layout: npy.Layout{Type: typ, Shape: shape}, Data: data}
}

func encode(a *npy.Array) string {
	var file strings.Builder
	_, _ = a.WriteTo(&file)
	return file.String()
}

// inFolder moves the test to a folder with k.ptx, x.npy, y.npy and more files.
func inFolder(t *testing.T, more map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, files := range []map[string]string{more, {
		"k.ptx": kernels,
		"x.npy": encode(array("f4", []float32{1, 2, 3, 4, 5, 6}, 6)),
		"y.npy": encode(array("f4", []float32{10, 20, 30, 40, 50, 60}, 2, 3)),
	}} {
		for name, content := range files {
			if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func folder() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name())
		files[entry.Name()] = string(content)
	}
	return files
}

func wantArray(t *testing.T, path string, want *npy.Array) {
	t.Helper()
	file, _ := os.ReadFile(path)
	got, err := npy.Decode(file)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
	}
}

// fails also checks that no file changed.
func fails(t *testing.T, line string, inStderr ...string) {
	t.Helper()
	before := folder()
	got := invoke(t, line)
	if got.status == 0 || !cmp.Equal(before, folder()) {
		t.Errorf("gust %s: status %d, and in the folder:\n%s", line, got.status, cmp.Diff(before, folder()))
	}
	mustContain(t, line, got.stderr, inStderr)
}

func TestRun(t *testing.T) {
	inFolder(t, map[string]string{"WINDOWS.PTX": "\ufeff" + strings.ReplaceAll(kernels, "\n", "\r\n")})
	want := array("f4", []float32{12, 24, 36, 48, 60, 60}, 2, 3)
	succeeds(t, "run WINDOWS.PTX saxpy f32:2 in:x.npy inout:y.npy:r.npy i32:5 --grid 2 --block 4,1,1 --shared 64", gusttest.CUDADevice(t).Info().Name, " ms")
	wantArray(t, "r.npy", want)

	succeeds(t, "run k.ptx saxpy f32:2 in:x.npy inout:y.npy:y.npy i32:5 --grid 2 --block 4 --repeat 3", "median", "3 runs")
	wantArray(t, "y.npy", want)
	succeeds(t, "run k.ptx count out:u32:1:c.npy --device cpu"+one, "CPU")
	wantArray(t, "c.npy", array("u4", []uint32{1}, 1))
	succeeds(t, "run k.ptx count out:u32:1:n.npy --repeat 3"+one)
	wantArray(t, "n.npy", array("u4", []uint32{1}, 1))

	succeeds(t, "run k.ptx halves out:f16:2:h.npy f16:1 f16:-2"+one)
	wantArray(t, "h.npy", array("f2", []uint16{0x3c00, 0xc000}, 2))

	succeeds(t, "run k.ptx keep out:f32:0x3:empty.npy out:f32:4:"+os.DevNull+one)
	wantArray(t, "empty.npy", array("f4", []float32{}, 0, 3))
}

func TestEveryTypeIsSaved(t *testing.T) {
	for name, element := range elementTypes {
		layout := npy.Layout{Type: element.npy, Shape: []int{3, 1, 2}}
		size, _ := layout.Size()
		input := &npy.Array{Layout: layout, Data: bytes.Repeat([]byte{1, 0}, size/2)}
		inFolder(t, map[string]string{"in.npy": encode(input)})
		succeeds(t, "run k.ptx keep inout:in.npy:same.npy out:"+name+":3x1x2:zero.npy"+one)
		wantArray(t, "same.npy", input)
		wantArray(t, "zero.npy", &npy.Array{Layout: layout, Data: make([]byte, size)})
	}
}

func TestFailuresChangeNothing(t *testing.T) {
	inFolder(t, map[string]string{
		"cut.npy": encode(array("f4", []float32{1}, 2)), "cut.cubin": "\x7fELF\x02\x01\x01", "empty.fatbin": "",
		"bad.ptx": strings.Replace(kernels, "fma.rn", "nonsense.rn", 1),
	})
	const saxpy, out = "run k.ptx saxpy ", " out:f32:6:y.npy "
	for line, want := range map[string][]string{
		"run k.ptx" + one:                   {"KERNEL"},
		"run k.ptx keep":                    {"--grid"},
		"run k.ptx keep --grid 0 --block 1": {"--grid", "positive"},
		"run k.ptx keep --block 1,1,1,1":    {"--block", "three"},
		"run k.ptx keep --repeat 0" + one:   {"--repeat"},
		"run k.ptx keep -DA" + one:          {".cu"},
		"run k.txt keep" + one:              {"k.txt", ".fatbin"},
		"run absent.ptx keep" + one:         {"absent.ptx"},
		"run cut.cubin keep" + out + one:    {"cut.cubin", "truncated"},
		"run empty.fatbin keep" + out + one: {"empty.fatbin is empty"},
		"run bad.ptx keep" + out + one:      {"bad.ptx", "nonsense", "29"},
		"run k.ptx absent" + out + one:      {"absent", "saxpy", "keep"},

		"run k.ptx keep --device cuda:99" + one:                        {"99", "soft"},
		"run k.ptx keep in:cut.npy" + out + one:                        {"argument 1", "cut.npy", "truncated"},
		"run k.ptx keep" + out + "out:f32:1:./y.npy" + one:             {"argument 2", "same file"},
		"run k.ptx keep" + out + "out:f32:1:absent/z.npy" + one:        {"argument 2", "absent/z.npy"},
		"run k.ptx keep" + out + "out:float:1:z.npy" + one:             {"float", "f32"},
		"run k.ptx keep" + out + "out:f32:2,2:z.npy" + one:             {"32x32"},
		"run k.ptx keep" + out + "out:u8:9999999x9999999:z.npy" + one:  {"argument 2", "OUT_OF_MEMORY"},
		saxpy + "f32:2 in:x.npy" + out + one:                           {"saxpy", "4", "3"},
		saxpy + "i32:2 in:x.npy" + out + "i32:6" + one:                 {"saxpy", "float"},
		saxpy + "f32:2 in:x.npy" + out + "i32:3000000000" + one:        {"argument 4", "range"},
		saxpy + "f32:2 in:x.npy" + out + "i32:6 --grid 1 --block 2048": {"2048", "1024"},
	} {
		fails(t, line, want...)
	}
}

func TestFaultChangesNothing(t *testing.T) {
	if testenv.InOwnProcess(t) {
		inFolder(t, nil)
		fails(t, "run k.ptx saxpy f32:2 u64:16 inout:y.npy:y.npy i32:1"+one, "CUDA_ERROR_", "earlier work")
	}
}

func TestInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	inFolder(t, nil)
	before := folder()
	// The kernel never ends, which a GPU that drives a display would not forgive.
	cmd := exec.CommandContext(t.Context(), self, strings.Fields("run k.ptx spin out:u32:1:y.npy --device soft"+one)...)
	cmd.Env = append(os.Environ(), asCommandVariable+"=1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// An interrupt that comes before the launch must have the same effect.
	time.Sleep(500 * time.Millisecond)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
	if err := cmd.Wait(); !watchdog.Stop() || err == nil || !cmp.Equal(before, folder()) {
		t.Errorf("ended with %v, and in the folder:\n%s", err, cmp.Diff(before, folder()))
	}
}

func TestCUDASource(t *testing.T) {
	needNVRTC(t)
	inFolder(t, map[string]string{
		"twenty.h": "#define TWENTY 20",
		"k.CU": `#include <twenty.h>
			template <int N> __global__ void generic(int *p) { *p = N + TWENTY + ONE; }
			__global__ void plain(int *p) { *p = 2; }
			extern "C" __global__ void unmangled(int *p) { *p = 3; }`,
		"bad.cu": "__global__ void k() {\n  first;\n  second;\n}",
	})
	const rest = " out:i32:1:y.npy -I . -D ONE=1" + one
	for name, want := range map[string]int32{"generic<300>": 321, "plain": 2, "_Z5plainPi": 2, "unmangled": 3} {
		succeeds(t, "run k.CU "+name+rest)
		wantArray(t, "y.npy", array("i4", []int32{want}, 1))
	}
	fails(t, "run k.CU absent"+rest, "absent", "plain", "unmangled")
	fails(t, "run k.CU generic"+rest, "generic is not a kernel")
	fails(t, "run bad.cu k"+rest, "bad.cu(2)", "bad.cu(3)")
}

func TestCubin(t *testing.T) {
	needNVRTC(t)
	dev := gusttest.CUDADevice(t)
	capability := dev.Info().Capability
	program, err := nvrtc.CompileFor(t.Context(), fmt.Sprintf("sm_%d%d", capability.Major, capability.Minor), `extern "C" __global__ void k(int *p, int x) { *p = x; }`, nil)
	if err != nil {
		t.Fatal(err)
	}
	inFolder(t, map[string]string{"k.cubin": string(program.Cubin), "cut.cubin": string(program.Cubin[:len(program.Cubin)/2])})
	const rest = " k out:i32:1:y.npy i32:7" + one
	fails(t, "run cut.cubin"+rest, "truncated")
	t.Run("whole", func(t *testing.T) {
		if dev.Lib().Path() == "" {
			fails(t, "run k.cubin"+rest, "PTX")
			t.Skip("the software device cannot run a cubin")
		}
		succeeds(t, "run k.cubin"+rest)
		wantArray(t, "y.npy", array("i4", []int32{7}, 1))
	})
}
