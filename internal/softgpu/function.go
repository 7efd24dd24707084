package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// registersPerThread is reported for every kernel. Registers never run out here, and
// this is the largest count that would not limit occupancy on hardware.
const registersPerThread = registerFileSize / maxThreadsPerMultiprocessor

type function struct {
	owned
	module *module
	kernel *machine.Kernel

	maxDynamicShared int32
	// carveout is a hint about a cache, and so is only reported.
	carveout int32
}

func (m *module) newFunction(k *machine.Kernel) *function {
	room := int32(defaultSharedPerBlock - k.SharedSize)
	return &function{owned: m.ctx.newOwned(""), module: m, kernel: k, maxDynamicShared: room, carveout: driver.SharedMemCarveoutDefault}
}

// function returns a copy of the function that h names, to read without the lock.
func (d *Driver) function(h driver.Function) (function, error) {
	return inspect(d, h, func(f *function) function { return *f })
}

// FuncGetName implements cuFuncGetName.
func (d *Driver) FuncGetName(_ driver.Context, h driver.Function) (string, error) {
	return inspect(d, h, func(f *function) string { return f.kernel.Name })
}

// FuncGetModule implements cuFuncGetModule.
func (d *Driver) FuncGetModule(_ driver.Context, h driver.Function) (driver.Module, error) {
	return inspect(d, h, func(f *function) driver.Module { return driver.Module(f.module.handle) })
}

// FuncGetParamInfo implements cuFuncGetParamInfo.
func (d *Driver) FuncGetParamInfo(_ driver.Context, h driver.Function, index uint64) (offset, size uint64, err error) {
	f, err := d.function(h)
	if err != nil {
		return 0, 0, err
	}
	if index >= uint64(len(f.kernel.Params)) {
		return 0, 0, driver.ErrInvalidValue
	}
	p := f.kernel.Params[index]
	return uint64(p.Offset), uint64(p.Size), nil
}

// FuncGetAttribute implements cuFuncGetAttribute.
func (d *Driver) FuncGetAttribute(_ driver.Context, attribute driver.FunctionAttribute, h driver.Function) (int32, error) {
	f, err := d.function(h)
	if err != nil {
		return 0, err
	}
	if attribute < 0 || attribute >= driver.FuncAttributeMax {
		return 0, driver.ErrInvalidValue
	}
	return map[driver.FunctionAttribute]int32{
		driver.FuncAttributeMaxThreadsPerBlock:            int32(f.kernel.MaxThreads),
		driver.FuncAttributeSharedSizeBytes:               int32(f.kernel.SharedSize),
		driver.FuncAttributeConstSizeBytes:                int32(f.module.constSize),
		driver.FuncAttributeLocalSizeBytes:                int32(f.kernel.LocalSize),
		driver.FuncAttributeNumRegs:                       registersPerThread,
		driver.FuncAttributePTXVersion:                    10*computeMajor + computeMinor,
		driver.FuncAttributeBinaryVersion:                 10*computeMajor + computeMinor,
		driver.FuncAttributeMaxDynamicSharedSizeBytes:     f.maxDynamicShared,
		driver.FuncAttributePreferredSharedMemoryCarveout: f.carveout,
	}[attribute], nil
}

// FuncSetAttribute implements cuFuncSetAttribute, for the attributes that do
// not concern clusters.
func (d *Driver) FuncSetAttribute(_ driver.Context, h driver.Function, attribute driver.FunctionAttribute, value int32) error {
	return useObject(d, h, func(f *function) error {
		switch {
		case attribute == driver.FuncAttributeMaxDynamicSharedSizeBytes && value >= 0 && int(value) <= maxSharedPerBlock-f.kernel.SharedSize:
			f.maxDynamicShared = value
		case attribute == driver.FuncAttributePreferredSharedMemoryCarveout && validCarveout(value):
			f.carveout = value
		case attribute >= driver.FuncAttributeRequiredClusterWidth && attribute <= driver.FuncAttributeClusterSchedulingPolicyPreference:
			return lacking("clusters")
		default:
			return driver.ErrInvalidValue
		}
		return nil
	})
}

// FuncLoad implements cuFuncLoad. Kernels are loaded with their module.
func (d *Driver) FuncLoad(_ driver.Context, h driver.Function) error {
	_, err := d.function(h)
	return err
}
