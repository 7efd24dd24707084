package conformance

import (
	"os"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// The suite's kernels. Pointers are to uint32, scalars are uint32, and i is the
// global index in x.
//
//	nothing()
//	assign(out, in, k, n)        if i < n: out[i] = in[i] + k
//	blend(out, in, k, n)         if i < n: out[i] = 3*out[i] + in[i] + k
//	locate(out, width, height)   out[(z*height + y)*width + x] = x + 100*y + 10000*z
//	hold(flag)                   spins until *flag is not 0, which the host sees to
var kernelNames = []string{"assign", "blend", "hold", "locate", "nothing"}

// language is the suite's code for one runtime.
type language struct {
	kernels func(testing.TB) ([]byte, *gust.ModuleOptions)
	// broken is source code that the runtime's compiler refuses, if it has one.
	broken string
}

var ptx = language{file("testdata/kernels.ptx"), ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry broken() { nonsense; }\n"}

// languages has an entry for each [gust.DeviceInfo].Runtime.
var languages = map[string]language{
	"cpu":       ptx,
	"cuda":      ptx,
	"hip":       {file("testdata/kernels.hip"), "__global__ void broken() { nonsense; }"},
	"levelzero": {kernels: file("testdata/kernels.spv")},
	"opencl":    {file("testdata/kernels.cl"), "kernel void broken(void) { nonsense; }"},
}

func file(path string) func(testing.TB) ([]byte, *gust.ModuleOptions) {
	return func(t testing.TB) ([]byte, *gust.ModuleOptions) { return cudatest.Must(os.ReadFile(path))(t), nil }
}
