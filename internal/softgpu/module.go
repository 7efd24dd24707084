package softgpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/format/cubin"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

type module struct {
	owned
	instance  *machine.Instance
	functions []*function
	variables []variable
	constSize int
}

// A variable has a region to itself, so that an overrun faults.
type variable struct {
	name   string
	memory *region
}

// load gives the program its variables and handles in c.
func (c *gpuContext) load(program *machine.Program) (*module, error) {
	m := &module{owned: c.newOwned("module"), constSize: program.ConstSize()}
	if err := m.link(program); err != nil {
		m.unmapVariables()
		return nil, err
	}
	for _, k := range program.Kernels() {
		f := m.newFunction(k)
		m.functions = append(m.functions, f)
		c.d.objects[f.handle] = f
	}
	c.d.objects[m.handle] = m
	return m, nil
}

func (m *module) link(program *machine.Program) (err error) {
	var addresses []uint64
	for _, v := range program.Variables() {
		r, err := m.ctx.allocate(moduleMemory, uint64(v.Size), uint64(v.Align))
		if err != nil {
			return err
		}
		m.variables = append(m.variables, variable{v.Name, r})
		addresses = append(addresses, r.base)
	}
	if m.instance, err = program.Link(m.ctx, addresses); err != nil {
		return detailed(driver.ErrSharedObjectInitFailed, err)
	}
	return nil
}

func (m *module) unmapVariables() {
	for _, v := range m.variables {
		m.ctx.d.memory.unmap(v.memory)
	}
}

// ModuleLoadData implements cuModuleLoadData.
func (d *Driver) ModuleLoadData(scope driver.Context, code unsafe.Pointer) (driver.Module, error) {
	return d.ModuleLoadDataEx(scope, code, 0, nil, nil)
}

// ModuleLoadDataEx implements cuModuleLoadDataEx.
func (d *Driver) ModuleLoadDataEx(scope driver.Context, code unsafe.Pointer, count uint32, keys *driver.JITOption, values *uintptr) (driver.Module, error) {
	c, err := inContext(d, scope, func(c *gpuContext) (*gpuContext, error) { return c, nil })
	if err != nil {
		return 0, err
	}
	options, err := newJITOptions(count, keys, values)
	if err != nil || code == nil {
		return 0, driver.ErrInvalidValue
	}
	// Compiling can take long, so it runs without the lock.
	program, status, err := compile(unsafe.Slice((*byte)(code), cubin.Extent(code)))
	options.report(program, err)
	if err != nil {
		return 0, detailed(status, err)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if err := cmp.Or(c.stall(), c.usable()); err != nil {
		return 0, err
	}
	m, err := c.load(program)
	if err != nil {
		return 0, err
	}
	return driver.Module(m.handle), nil
}

// ModuleUnload implements cuModuleUnload.
func (d *Driver) ModuleUnload(_ driver.Context, h driver.Module) error {
	return useObject(d, h, func(m *module) error {
		// Others may submit work during the wait, but can no longer launch this module's kernels.
		delete(d.objects, m.handle)
		for _, f := range m.functions {
			delete(d.objects, f.handle)
		}
		defer m.unmapVariables()
		return m.ctx.wait()
	})
}

// ModuleGetFunction implements cuModuleGetFunction.
func (d *Driver) ModuleGetFunction(_ driver.Context, h driver.Module, name string) (driver.Function, error) {
	functions, err := d.functions(h)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(functions, func(f *function) bool { return f.kernel.Name == name })
	if i < 0 {
		return 0, driver.ErrNotFound
	}
	return driver.Function(functions[i].handle), nil
}

// ModuleGetFunctionCount implements cuModuleGetFunctionCount.
func (d *Driver) ModuleGetFunctionCount(_ driver.Context, h driver.Module) (uint32, error) {
	functions, err := d.functions(h)
	return uint32(len(functions)), err
}

// ModuleEnumerateFunctions implements cuModuleEnumerateFunctions.
func (d *Driver) ModuleEnumerateFunctions(_ driver.Context, list *driver.Function, count uint32, h driver.Module) error {
	functions, err := d.functions(h)
	if err != nil {
		return err
	}
	if list == nil {
		return driver.ErrInvalidValue
	}
	handles := unsafe.Slice(list, min(int(count), len(functions)))
	for i := range handles {
		handles[i] = driver.Function(functions[i].handle)
	}
	return nil
}

func (d *Driver) functions(h driver.Module) ([]*function, error) {
	return inspect(d, h, func(m *module) []*function { return m.functions })
}

// ModuleGetGlobal implements cuModuleGetGlobal.
func (d *Driver) ModuleGetGlobal(_ driver.Context, h driver.Module, name string) (driver.DevicePtr, uint64, error) {
	variables, err := inspect(d, h, func(m *module) []variable { return m.variables })
	if err != nil {
		return 0, 0, err
	}
	for _, v := range variables {
		if v.name == name {
			return driver.DevicePtr(v.memory.base), v.memory.size, nil
		}
	}
	return 0, 0, driver.ErrNotFound
}
