package machine_test

import (
	"os"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// The tests of what instructions compute run on a GPU too, which is how we know
// that their expectations are right.
var onHardware = strings.HasPrefix(os.Getenv("GUST_DEVICE"), "cuda")

var gpu = sync.OnceValues(func() (*driver.Lib, error) {
	lib, err := driver.Load()
	if err != nil {
		return nil, err
	}
	if err := lib.Init(0); err != nil {
		return nil, err
	}
	cu, err := lib.DevicePrimaryCtxRetain(0)
	return lib.In(cu), err
})

// execute runs the kernel of src over data, with a word of dynamic shared memory
// for each thread.
func execute[T any](t *testing.T, src string, blocks, threads int, data []T) {
	t.Helper()
	if !onHardware {
		r := load(t, src)
		l := linear(blocks, threads, mapped(r.memory, data))
		l.DynamicShared = 4 * threads
		r.mustRun(t, l)
		return
	}
	lib, err := gpu()
	if err != nil {
		testenv.Missing(t, testenv.CUDA, err)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, err := lib.ModuleLoadData(unsafe.Pointer(unsafe.StringData(src + "\x00")))
	check(err)
	defer func() { check(lib.ModuleUnload(m)) }()
	f, err := lib.ModuleGetFunction(m, "k")
	check(err)
	host, size := unsafe.Pointer(&data[0]), uint64(len(data))*uint64(unsafe.Sizeof(data[0]))
	p, err := lib.MemAlloc(size)
	check(err)
	defer func() { check(lib.MemFree(p)) }()
	check(lib.MemcpyHtoD(p, host, size))
	check(lib.LaunchKernel(f, uint32(blocks), 1, 1, uint32(threads), 1, 1, uint32(4*threads), 0, new(unsafe.Pointer(&p)), nil))
	check(lib.MemcpyDtoH(host, p, size))
}
