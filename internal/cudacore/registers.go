package cudacore

import (
	"github.com/gustgpu/gust/cuda/driver"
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
func (m *goModules) loadGoCode(c *Context, compiled *kernelcall.Compiled, code string) (driver.Module, error) {
	load := func(code string) (driver.Module, error) {
		module, _, err := c.load([]byte(code), JITSettings{})
		if err == nil {
			m.all = append(m.all, module)
		}
		return module, err
	}
	module, err := load(code)
	threads := compiled.Block[0] * compiled.Block[1] * compiled.Block[2]
	if err != nil || threads == 0 {
		return module, err
	}
	first, blocks, err := c.measure(module, compiled, threads)
	if err != nil || blocks == 0 || blocks*threads >= fewThreads {
		return module, nil // a kernel that cannot run with its block is refused at its launch
	}
	allowed := registersInMultiprocessor / ((blocks + 1) * threads)
	if allowed >= first.Registers || float64(allowed) < leastShareOfRegisters*float64(first.Registers) {
		return module, nil
	}
	tighter, err := load(nvptx.WithBlocksPerMultiprocessor(code, blocks+1))
	if err != nil {
		return 0, err
	}
	second, more, err := c.measure(tighter, compiled, threads)
	if err == nil && more > blocks && second.Local <= first.Local+mostSpilled {
		return tighter, nil
	}
	return module, nil
}

// measure returns what a kernel takes, and how many of its blocks a multiprocessor runs at once.
func (c *Context) measure(module driver.Module, compiled *kernelcall.Compiled, threads int) (resources kernelcall.Resources, blocks int, err error) {
	k, err := c.goKernelIn(module, compiled)
	if err == nil {
		resources, err = k.Resources()
	}
	if err == nil {
		blocks, err = k.Occupancy(threads, 0)
	}
	return resources, blocks, err
}
