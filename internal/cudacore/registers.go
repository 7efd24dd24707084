package cudacore

import (
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// The driver's compiler often gives a kernel a few more registers than let another block run on a
// multiprocessor. With few threads there, that costs far more than the registers gain.
const (
	registersInMultiprocessor = 1 << 16
	fewThreads                = 512
	leastShareOfRegisters     = 0.75 // that a thread must be left with
	mostSpilled               = 32   // bytes
)

// loadGoCode loads one version of a Go kernel. If the kernel declares its block and narrowly misses
// room for another, it loads the code again with fewer registers, and prefers that unless it spills.
func (m *goModules) loadGoCode(c *Context, compiled *kernelcall.Compiled, lowered *target.Version) (goVersion, error) {
	f := lowered.Func
	load := func(code string) (goVersion, error) {
		module, _, err := c.load([]byte(code), JITSettings{})
		if err != nil {
			return goVersion{}, err
		}
		m.all = append(m.all, module)
		return goVersion{module, f.Threads, f.Assumed, f.Launch, nvptx.WaitsFirst(code)}, nil
	}
	loose, err := load(lowered.Code)
	threads := f.Threads[0] * f.Threads[1] * f.Threads[2]
	if err != nil || threads == 0 || f.Launch != nil {
		return loose, err
	}
	first, blocks, err := c.measure(&loose, compiled, threads)
	if err != nil || blocks == 0 || blocks*threads >= fewThreads {
		return loose, nil // a kernel that cannot run with its block is refused at its launch
	}
	allowed := registersInMultiprocessor / ((blocks + 1) * threads)
	if allowed >= first.Registers || float64(allowed) < leastShareOfRegisters*float64(first.Registers) {
		return loose, nil
	}
	tighter, err := load(nvptx.WithBlocksPerMultiprocessor(lowered.Code, blocks+1))
	if err != nil {
		return goVersion{}, err
	}
	second, more, err := c.measure(&tighter, compiled, threads)
	if err == nil && more > blocks && second.Local <= first.Local+mostSpilled {
		return tighter, nil
	}
	return loose, nil
}

// measure returns what a kernel takes, and how many of its blocks a multiprocessor runs at once.
func (c *Context) measure(v *goVersion, compiled *kernelcall.Compiled, threads int) (resources kernelcall.Resources, blocks int, err error) {
	k, err := c.goKernelIn(v, compiled)
	if err == nil {
		resources, err = k.Resources()
	}
	if err == nil {
		blocks, err = k.Occupancy(threads, 0)
	}
	return resources, blocks, err
}
