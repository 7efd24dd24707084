package stress_test

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

// errInjected has no meaning of its own to gust.
const errInjected = driver.ErrUnknown

// flaky is the software driver, whose calls that create or submit fail when told to.
type flaky struct {
	*softgpu.Driver
	fails func() bool
}

func (f *flaky) MemAlloc(scope driver.Context, size uint64) (driver.DevicePtr, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemAlloc(scope, size)
}

func (f *flaky) MemHostAlloc(scope driver.Context, size uint64, flags uint32) (unsafe.Pointer, error) {
	if f.fails() {
		return nil, errInjected
	}
	return f.Driver.MemHostAlloc(scope, size, flags)
}

func (f *flaky) MemHostRegister(scope driver.Context, p unsafe.Pointer, size uint64, flags uint32) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemHostRegister(scope, p, size, flags)
}

func (f *flaky) MemHostGetDevicePointer(scope driver.Context, p unsafe.Pointer, flags uint32) (driver.DevicePtr, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemHostGetDevicePointer(scope, p, flags)
}

func (f *flaky) MemAllocManaged(scope driver.Context, size uint64, flags uint32) (driver.DevicePtr, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemAllocManaged(scope, size, flags)
}

func (f *flaky) MemAllocFromPoolAsync(scope driver.Context, size uint64, h driver.MemoryPool, on driver.Stream) (driver.DevicePtr, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemAllocFromPoolAsync(scope, size, h, on)
}

func (f *flaky) MemPoolCreate(scope driver.Context, props *driver.MemPoolProps) (driver.MemoryPool, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemPoolCreate(scope, props)
}

func (f *flaky) MemPoolSetAttribute(scope driver.Context, h driver.MemoryPool, attribute driver.MemPoolAttribute, value unsafe.Pointer) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemPoolSetAttribute(scope, h, attribute, value)
}

func (f *flaky) MemAddressReserve(scope driver.Context, size, align uint64, at driver.DevicePtr, flags uint64) (driver.DevicePtr, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemAddressReserve(scope, size, align, at, flags)
}

func (f *flaky) MemCreate(scope driver.Context, size uint64, p *driver.MemAllocationProp, flags uint64) (driver.MemGenericAllocationHandle, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.MemCreate(scope, size, p, flags)
}

func (f *flaky) MemMap(scope driver.Context, p driver.DevicePtr, size, offset uint64, h driver.MemGenericAllocationHandle, flags uint64) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemMap(scope, p, size, offset, h, flags)
}

func (f *flaky) MemSetAccess(scope driver.Context, p driver.DevicePtr, size uint64, list *driver.MemAccessDesc, count uint64) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemSetAccess(scope, p, size, list, count)
}

func (f *flaky) Array3DCreate(scope driver.Context, desc *driver.Array3DDescriptor) (driver.Array, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.Array3DCreate(scope, desc)
}

func (f *flaky) TexObjectCreate(scope driver.Context, resource *driver.ResourceDesc, sampling *driver.TextureDesc, reinterpreted *driver.ResourceViewDesc) (driver.TexObject, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.TexObjectCreate(scope, resource, sampling, reinterpreted)
}

func (f *flaky) EventCreate(scope driver.Context, flags uint32) (driver.Event, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.EventCreate(scope, flags)
}

func (f *flaky) EventRecord(scope driver.Context, h driver.Event, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.EventRecord(scope, h, on)
}

func (f *flaky) StreamCreate(scope driver.Context, flags uint32) (driver.Stream, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.StreamCreate(scope, flags)
}

func (f *flaky) StreamCreateWithPriority(scope driver.Context, flags uint32, priority int32) (driver.Stream, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.StreamCreateWithPriority(scope, flags, priority)
}

func (f *flaky) StreamWaitEvent(scope driver.Context, on driver.Stream, h driver.Event, flags uint32) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.StreamWaitEvent(scope, on, h, flags)
}

func (f *flaky) LaunchKernelEx(scope driver.Context, config *driver.LaunchConfig, h driver.Function, params *unsafe.Pointer, extra *uintptr) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.LaunchKernelEx(scope, config, h, params, extra)
}

func (f *flaky) LaunchHostFunc(scope driver.Context, on driver.Stream, fn driver.HostFn, data uintptr) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.LaunchHostFunc(scope, on, fn, data)
}

func (f *flaky) MemcpyHtoDAsync(scope driver.Context, dst driver.DevicePtr, src unsafe.Pointer, size uint64, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemcpyHtoDAsync(scope, dst, src, size, on)
}

func (f *flaky) MemcpyDtoHAsync(scope driver.Context, dst unsafe.Pointer, src driver.DevicePtr, size uint64, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemcpyDtoHAsync(scope, dst, src, size, on)
}

func (f *flaky) MemcpyDtoDAsync(scope driver.Context, dst, src driver.DevicePtr, size uint64, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemcpyDtoDAsync(scope, dst, src, size, on)
}

func (f *flaky) MemsetD32Async(scope driver.Context, dst driver.DevicePtr, value uint32, count uint64, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.MemsetD32Async(scope, dst, value, count, on)
}

func (f *flaky) ModuleLoadDataEx(scope driver.Context, code unsafe.Pointer, count uint32, keys *driver.JITOption, values *uintptr) (driver.Module, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.ModuleLoadDataEx(scope, code, count, keys, values)
}

func (f *flaky) ModuleGetFunction(scope driver.Context, h driver.Module, name string) (driver.Function, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.ModuleGetFunction(scope, h, name)
}

func (f *flaky) FuncGetAttribute(scope driver.Context, attribute driver.FunctionAttribute, h driver.Function) (int32, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.FuncGetAttribute(scope, attribute, h)
}

func (f *flaky) StreamBeginCapture(scope driver.Context, on driver.Stream, mode driver.StreamCaptureMode) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.StreamBeginCapture(scope, on, mode)
}

func (f *flaky) StreamGetCaptureInfoV2(scope driver.Context, on driver.Stream, nodes **driver.GraphNode) (status driver.StreamCaptureStatus, id uint64, g driver.Graph, count uint64, err error) {
	if f.fails() {
		return 0, 0, 0, 0, errInjected
	}
	return f.Driver.StreamGetCaptureInfoV2(scope, on, nodes)
}

func (f *flaky) GraphCreate(scope driver.Context, flags uint32) (driver.Graph, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.GraphCreate(scope, flags)
}

func (f *flaky) GraphInstantiate(scope driver.Context, h driver.Graph, flags uint64) (driver.GraphExec, error) {
	if f.fails() {
		return 0, errInjected
	}
	return f.Driver.GraphInstantiate(scope, h, flags)
}

func (f *flaky) GraphLaunch(scope driver.Context, h driver.GraphExec, on driver.Stream) error {
	if f.fails() {
		return errInjected
	}
	return f.Driver.GraphLaunch(scope, h, on)
}
