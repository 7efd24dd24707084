package driver_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func buildStandIn(t testing.TB, flags ...string) string {
	t.Helper()
	return testenv.SharedLibrary(t, "libcuda.so.1", append(flags, "testdata/standin.c")...)
}

func standIn(t testing.TB, flags ...string) *driver.Lib {
	t.Helper()
	lib, err := driver.LoadFile(buildStandIn(t, flags...))
	if err != nil {
		t.Fatal(err)
	}
	return lib
}

// got is a call's one result with its error.
type got[T comparable] struct {
	value T
	err   error
}

func result[T comparable](value T, err error) got[T] { return got[T]{value, err} }

func (g got[T]) is(t *testing.T, want T) {
	t.Helper()
	if g.value != want || g.err != nil {
		t.Errorf("got %v, %v; want %v", g.value, g.err, want)
	}
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	fails(t, err, nil)
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// launch gives the stand-in's answer, through an argument list on the stack.
func launch(lib *driver.Lib, answer *uint64) error {
	params := [1]unsafe.Pointer{unsafe.Pointer(answer)}
	return lib.LaunchKernel(1, 2, 3, 4, 5, 6, 7, 8, 9, &params[0], nil)
}

func TestParameters(t *testing.T) {
	lib := standIn(t)

	t.Run("results", func(t *testing.T) {
		free, total, err := lib.MemGetInfo()
		result([2]uint64{free, total}, err).is(t, [2]uint64{3 << 32, 5 << 32})
		uuid, err := lib.DeviceGetUuid('u')
		result(string(uuid.Bytes[:]), err).is(t, strings.Repeat("u", 16))
	})
	t.Run("a result with an error", func(t *testing.T) {
		info, err := lib.GraphExecUpdate(1, 2)
		fails(t, err, driver.ErrGraphExecUpdateFailure)
		result(info, nil).is(t, driver.GraphExecUpdateResultInfo{Result: driver.GraphExecUpdateErrorTopologyChanged, ErrorNode: 2})
	})
	t.Run("arrays", func(t *testing.T) {
		var count uint64
		succeeds(t, lib.GraphGetNodes(10, nil, &count))
		result(count, nil).is(t, 3)
		var nodes [3]driver.GraphNode
		count = 2
		succeeds(t, lib.GraphGetNodes(10, &nodes[0], &count))
		result(nodes, nil).is(t, [3]driver.GraphNode{10, 11})
	})
	t.Run("strings", func(t *testing.T) {
		result(lib.ModuleGetFunction(100, "saxpy and more"[:5])).is(t, 105)
		result(lib.ModuleGetFunction(100, "")).is(t, 100)
		_, err := lib.ModuleGetFunction(100, "sax\x00py")
		says(t, err, "cuModuleGetFunction: name has a NUL at byte 3")

		result(lib.FuncGetName(1)).is(t, "saxpy")
		_, err = lib.FuncGetName(0)
		fails(t, err, driver.ErrInvalidValue)

		var name [32]byte
		succeeds(t, lib.DeviceGetName(&name[0], int32(len(name)), 0))
		result(ffi.GoString(&name[0]), nil).is(t, "stand-in")
	})
	t.Run("structs by value", func(t *testing.T) {
		result(lib.IpcOpenMemHandle(driver.IPCMemHandle{Reserved: [64]byte{0: 1, 63: 2}}, 3)).is(t, 0x010203)
		location := driver.MemLocation{Type: driver.MemLocationTypeDevice, ID: -5}
		succeeds(t, lib.MemAdvise(1, 2, driver.MemAdviseSetPreferredLocation, location))
	})
	t.Run("floats", func(t *testing.T) {
		succeeds(t, lib.TexRefSetMipmapLevelClamp(7, 1.5, -2.25))
		result(lib.EventElapsedTimeV1(1, 11)).is(t, 2.5)
	})
	t.Run("many", func(t *testing.T) {
		var answer uint64
		succeeds(t, launch(lib, &answer))
		result(answer, nil).is(t, 123456789)
	})
	t.Run("a callback that moves the stack", func(t *testing.T) {
		shared := ffi.Callback(func(block int32) uintptr { return uintptr(block) + recurse(10000) })
		grid, block, err := lib.In(1).OccupancyMaxPotentialBlockSize(7, driver.OccupancyB2DSize(shared), 0, 24)
		result([2]int32{grid, block}, err).is(t, [2]int32{7, 10024})
	})
}

//go:noinline
func recurse(depth int) uintptr {
	if depth == 0 {
		return 0
	}
	return 1 + recurse(depth-1)
}

func TestIn(t *testing.T) {
	lib := standIn(t)

	t.Run("goroutines", func(t *testing.T) {
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				cu := driver.Context(1 + i%2)
				view := lib.In(cu)
				for range 500 {
					result(view.CtxGetCurrent()).is(t, cu)
					runtime.Gosched()
				}
			})
		}
		group.Wait()
	})
	t.Run("a foreign context", func(t *testing.T) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		succeeds(t, lib.CtxSetCurrent(9))
		view := lib.In(5)
		result(view.EventCreate(driver.EventDisableTiming)).is(t, 0x502)
		result(lib.CtxGetCurrent()).is(t, 9)
		result(view.In(0).CtxGetCurrent()).is(t, 9)
	})
	t.Run("a bad context", func(t *testing.T) {
		fails(t, lib.In(13).EventRecord(1, 0), driver.ErrInvalidContext)
	})
	t.Run("no way to switch", func(t *testing.T) {
		lib := standIn(t, "-DWITHOUT_POP")
		says(t, lib.In(1).EventRecord(1, 0), "cuCtxPopCurrent_v2")
		succeeds(t, lib.EventRecord(1, 0))
	})
}

func TestMissingSymbol(t *testing.T) {
	lib := standIn(t)
	_, err := lib.EventElapsedTime(1, 2)
	fails(t, err, errors.ErrUnsupported)
	says(t, err, "cuEventElapsedTime_v2, which needs a driver for CUDA 12.8")
	if missing, ok := errors.AsType[*driver.MissingError](err); !ok || missing.Since != 12080 {
		t.Errorf("got %#v, want a MissingError since 12080", err)
	}
	succeeds(t, lib.Init(0))
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	if !ffi.Trampoline {
		t.Skip("the portable call path allocates")
	}
	lib, answer := standIn(t).In(1), new(uint64)
	allocations := testing.AllocsPerRun(100, func() {
		event, err := lib.EventCreate(driver.EventDisableTiming)
		succeeds(t, err)
		succeeds(t, launch(lib, answer))
		succeeds(t, lib.EventRecord(event, driver.StreamPerThread))
		fails(t, lib.EventQuery(event), driver.ErrNotReady)
		fails(t, lib.StreamQuery(driver.StreamLegacy), driver.ErrNotReady)
	})
	result(allocations, nil).is(t, 0)
}

func TestLoadWithOnlyTheVersionedName(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's loader")
	}
	folder := filepath.Dir(buildStandIn(t))
	if !testenv.InOwnProcess(t, "LD_LIBRARY_PATH="+folder) {
		return
	}
	lib, err := driver.Load()
	if err != nil {
		t.Fatal(err)
	}
	result(lib.In(1).Path(), nil).is(t, filepath.Join(os.Getenv("LD_LIBRARY_PATH"), "libcuda.so.1"))
	result(lib.FuncGetName(1)).is(t, "saxpy")
	result(driver.Load()).is(t, lib)
}

func TestLoadFileErrors(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.so")
	_, err := driver.LoadFile(absent)
	says(t, err, "load the CUDA driver")

	_, err = driver.LoadFile(buildStandIn(t, "-DcuInit=other"))
	says(t, err, "does not export cuInit")
}

// BenchmarkEventRecord shows what a method adds to the bare call.
func BenchmarkEventRecord(b *testing.B) {
	lib := standIn(b)
	library, err := ffi.Open(lib.Path(), "")
	if err != nil {
		b.Fatal(err)
	}
	b.Run("ffi", func(b *testing.B) {
		fn := library.Lookup("cuEventRecord")
		for b.Loop() {
			ffi.Call(nil, fn, ffi.Int(1), ffi.Int(2))
		}
	})
	for cu, name := range []string{"method", "in a context"} {
		b.Run(name, func(b *testing.B) {
			view := lib.In(driver.Context(cu))
			for b.Loop() {
				if err := view.EventRecord(1, 2); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
