package levelzero

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

type device struct {
	*hardware
	context ze.ContextHandle
	lists   atomic.Uint32 // how many have been made, to spread them over the engines

	// Only the device can see a private event. The host can see the others too.
	private, visible, timed eventPool
	freeRelays              backend.FreeList[relay]

	watchdog watchdog
	retiring sync.WaitGroup // the lists that streams have replaced, until they are destroyed

	mu     sync.Mutex
	locks  map[ze.CommandListHandle]*listLock
	relays int // how many have been made
}

func (h *hardware) open() (backend.Device, error) {
	defer guard.KeepSignals()()
	context, err := h.lib.ContextCreate(h.driver, &ze.ContextDesc{Stype: ze.StructureTypeContextDesc})
	if err != nil {
		return nil, err
	}
	d := &device{hardware: h, context: context, locks: map[ze.CommandListHandle]*listLock{}}
	d.private = eventPool{d: d, scope: ze.EventScopeFlagDevice}
	d.visible = eventPool{d: d, scope: ze.EventScopeFlagHost, flags: ze.EventPoolFlagHostVisible}
	d.timed = eventPool{d: d, scope: ze.EventScopeFlagHost, flags: ze.EventPoolFlagHostVisible | ze.EventPoolFlagKernelTimestamp}
	return d, nil
}

func (d *device) Handle() uintptr { return uintptr(d.context) }

func (d *device) Close() {
	d.retiring.Wait()
	d.freeRelays.Drain(func(r *relay) { _ = d.lib.CommandListDestroy(r.list) })
	d.private.close()
	d.visible.close()
	d.timed.close()
	_ = d.lib.ContextDestroy(d.context)
}

func (d *device) newList(group engines, priority ze.CommandQueuePriority) (ze.CommandListHandle, error) {
	return d.lib.CommandListCreateImmediate(d.context, d.handle, &ze.CommandQueueDesc{
		Stype: ze.StructureTypeCommandQueueDesc, Ordinal: group.ordinal, Index: d.lists.Add(1) % group.count,
		Mode: ze.CommandQueueModeAsynchronous, Priority: priority,
	})
}

// alignment is that of OpenCL C's largest type.
const alignment = 128

func (d *device) Alloc(kind backend.MemoryKind, size int) (a backend.Allocation, err error) {
	if uint64(size) >= d.maxAlloc {
		return a, failure.Newf(failure.ErrOutOfMemory, "out of memory: the device allocates less than %d bytes at once", d.maxAlloc)
	}
	onDevice := ze.DeviceMemAllocDesc{Stype: ze.StructureTypeDeviceMemAllocDesc}
	onHost := ze.HostMemAllocDesc{Stype: ze.StructureTypeHostMemAllocDesc}
	switch kind {
	case backend.OnDevice:
		a.Address, err = d.lib.MemAllocDevice(d.context, &onDevice, uint64(size), alignment, d.handle)
	case backend.Managed:
		a.Address, err = d.lib.MemAllocShared(d.context, &onDevice, &onHost, uint64(size), alignment, d.handle)
	default:
		a.Address, err = d.lib.MemAllocHost(d.context, &onHost, uint64(size), alignment)
	}
	if err != nil {
		return backend.Allocation{}, err
	}
	a.Free = d.freeing(a.Address)
	if kind != backend.OnDevice {
		a.Host = unsafe.Pointer(ffi.Foreign[byte](uintptr(a.Address)))
	}
	return a, nil
}

func (d *device) freeing(address uint64) func() {
	return func() { _ = d.lib.MemFree(d.context, address) }
}

func (d *device) WrapMemory(handle uintptr, size int, owned bool) (backend.Allocation, error) {
	a := backend.Allocation{Address: uint64(handle)}
	base, length, err := d.lib.MemGetAddressRange(d.context, a.Address)
	switch {
	case err != nil || base == 0:
		return a, failure.Invalidf("%#x is no address of the context's memory", handle)
	case uint64(size) > base+length-a.Address:
		return a, failure.Invalidf("the allocation has %d bytes from that address, not %d", base+length-a.Address, size)
	case owned && base != a.Address:
		return a, failure.Invalidf("only the start of an allocation can be owned")
	case owned:
		a.Free = d.freeing(a.Address)
	}
	return a, nil
}
