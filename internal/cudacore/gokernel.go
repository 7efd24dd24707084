package cudacore

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
)

// goModules is the code that a context has loaded for a Go kernel, or in version 1 for all those
// of a program. It stays loaded as long as the context.
type goModules struct {
	loading          sync.Mutex // only launches that need this code wait for it
	general, special goVersion
	all              []driver.Module // those two, and any that lost to them
}

// goVersion is one version of a Go kernel's code.
type goVersion struct {
	module  driver.Module
	threads [3]int // as in [ir.Func], like those below
	assumed program.Assumption
	launch  *ir.Launch
	waits   bool // it begins by waiting for the launch before it
}

// goCode identifies a goModules. The kernel is nil in version 1.
type goCode struct {
	program *program.Program
	kernel  *program.Kernel
}

// LoadGoKernel lowers a Go kernel for the device, and loads it.
func (c *Context) LoadGoKernel(compiled *kernelcall.Compiled) (*Kernel, error) {
	k, err := c.loadGoKernel(compiled)
	if err != nil {
		return nil, fmt.Errorf("load the Go kernel %s: %w", compiled.Name, err)
	}
	k.common.Params, k.common.Compiled, k.common.Prints = compiled.Unloaded.Params, compiled, compiled.Unloaded.Prints
	if compiled.Block != [3]int{} {
		k.common.Limits.Preferred, k.common.Limits.Required = 0, compiled.Block
	}
	return k, nil
}

func (c *Context) loadGoKernel(compiled *kernelcall.Compiled) (*Kernel, error) {
	modules, err := c.modulesOf(compiled)
	if err != nil {
		return nil, err
	}
	k, err := c.goKernelIn(&modules.general, compiled)
	if err != nil || modules.special.module == 0 {
		return k, err
	}
	k.special, err = c.goKernelIn(&modules.special, compiled)
	if err != nil {
		return nil, err
	}
	k.assumed = modules.special.assumed
	limits, special := &k.common.Limits, &k.special.common.Limits
	limits.Threads, limits.Preferred = min(limits.Threads, special.Threads), min(limits.Preferred, special.Preferred)
	limits.Shared = min(limits.Shared, special.Shared)
	return k, nil
}

func (c *Context) goKernelIn(v *goVersion, compiled *kernelcall.Compiled) (*Kernel, error) {
	handle, err := Reclaiming(func() (driver.Function, error) { return c.Lib.ModuleGetFunction(v.module, compiled.Symbol) })
	if err != nil {
		return nil, Failed("cuModuleGetFunction", err)
	}
	params := []kernelcall.Param{kernelcall.NewParam("", 8*program.Words(compiled.Params), kernelcall.Struct)}
	if v.launch.HasTensorMaps() {
		params = append(params, kernelcall.NewParam("", v.launch.ParameterBytes(), kernelcall.Struct))
	}
	k, err := c.NewKernel(compiled.Name, handle, params)
	if err != nil {
		return nil, err
	}
	k.waits = v.waits // the target decides that, so both versions agree
	if v.waits {
		c.waiting.Store(handle, struct{}{})
	}
	if v.launch != nil || v.threads != compiled.Block {
		err = k.prepareTiles(v)
	}
	return k, err
}

func (c *Context) modulesOf(compiled *kernelcall.Compiled) (*goModules, error) {
	key := goCode{program: compiled.Program}
	if compiled.Program.Version > 1 {
		key.kernel = compiled.Kernel
	}
	entry, _ := c.goModules.LoadOrStore(key, new(goModules))
	m := entry.(*goModules)
	m.loading.Lock()
	defer m.loading.Unlock()
	if m.general.module != 0 {
		return m, nil
	}
	lowered, err := c.lower(compiled)
	if err == nil && lowered.Special != nil && m.special.module == 0 {
		m.special, err = m.loadGoCode(c, compiled, lowered.Special)
	}
	if err == nil {
		compiled.Program.Register()
		m.general, err = m.loadGoCode(c, compiled, &lowered.General)
	}
	return m, err
}

// lower returns the PTX of a kernel.
func (c *Context) lower(compiled *kernelcall.Compiled) (*target.Lowered, error) {
	t, err := c.Device.target()
	switch {
	case err != nil:
		return nil, err
	case compiled.Program.PTX != "":
		return &target.Lowered{General: target.Version{Func: &ir.Func{Threads: compiled.Block}, Code: compiled.Program.PTX}}, nil
	case compiled.Code == "":
		return nil, failure.Newf(errors.ErrUnsupported, "it has no code for CUDA devices; run gust build again")
	}
	variables, err := compiled.Snapshot()
	if err != nil {
		return nil, err
	}
	return t.Lower(compiled.Kernel, variables)
}

// TargetVariable names the environment variable that holds Go kernels to the instructions of an older architecture.
const TargetVariable = "GUST_CUDA_TARGET"

// target returns the target that Go kernels are lowered for.
func (d *Device) target() (*target.Target, error) {
	own, name := nvptx.For(d.facts.Major, d.facts.Minor), strings.ToLower(strings.TrimSpace(os.Getenv(TargetVariable)))
	if own == nil {
		return nil, failure.Newf(errors.ErrUnsupported, "a Go kernel needs compute capability 7.0, and the device has %s", d.info.Architecture)
	}
	if name == "" {
		return own, nil
	}
	var names []string
	for _, t := range nvptx.Within(d.facts.Major, d.facts.Minor, d.info.MaxSharedPerBlock) {
		if t.Name == name {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return nil, failure.Invalidf("%s is %q, but the targets for this device are %s", TargetVariable, name, strings.Join(names, ", "))
}

// loadedGoModules returns the modules of the Go kernels. Nothing may be loading one.
func (c *Context) loadedGoModules() (modules []driver.Module) {
	for _, entry := range c.goModules.Range {
		modules = append(modules, entry.(*goModules).all...)
	}
	return modules
}
