package softgpu

import (
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// maxStaged is the most pageable memory that an upload sets aside so as to
// return at once. A larger one waits for its turn in the stream.
const maxStaged = 64 << 10

// A transfer is the operation that copies memory.
type transfer struct{ dst, src []byte }

func (t transfer) run(*Driver) error {
	copy(t.dst, t.src)
	return nil
}

// An endpoint is the source or the destination of a copy, as it was given.
type endpoint struct {
	addr uint64
	// host is addr as a pointer, if the call allows it to be pageable memory.
	host unsafe.Pointer
}

func mapped(p driver.DevicePtr) endpoint { return endpoint{addr: uint64(p)} }

func hosted(p unsafe.Pointer) endpoint { return endpoint{addressOf(p), p} }

// unified is an address of either kind.
func unified(p driver.DevicePtr) endpoint {
	if !hostRange(uint64(p), 0) {
		return mapped(p)
	}
	return hosted(pointerTo(uintptr(p)))
}

// resolve returns the size bytes at e, and whether they are pageable: host
// memory that the driver may use only during the call.
func (m *addressSpace) resolve(e endpoint, size uint64) (data []byte, pageable bool, err error) {
	if e.host != nil && m.at(e.addr) == nil && hostRange(e.addr, size) {
		return unsafe.Slice((*byte)(e.host), size), true, nil
	}
	data, err = m.bytes(e.addr, size)
	return data, false, err
}

// copy submits a transfer, and waits for it where CUDA does: when it uses the
// caller's pageable memory, or is synchronous and involves the host at all.
func (d *Driver) copy(scope driver.Context, on driver.Stream, when timing, dst, src endpoint, size uint64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil || size == 0 {
		return err
	}
	to, toPageable, err := d.memory.resolve(dst, size)
	if err != nil {
		return err
	}
	from, fromPageable, err := d.memory.resolve(src, size)
	if err != nil {
		return err
	}
	if fromPageable && dst.addr >= deviceBase && size <= maxStaged && when == asynchronous {
		from, fromPageable = slices.Clone(from), false
	}
	end := s.submit(transfer{to, from})
	if toPageable || fromPageable || when == synchronous && min(dst.addr, src.addr) < deviceBase {
		return d.await(end)
	}
	return nil
}

// Memcpy implements cuMemcpy.
func (d *Driver) Memcpy(scope driver.Context, dst, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, unified(dst), unified(src), size)
}

// MemcpyHtoD implements cuMemcpyHtoD.
func (d *Driver) MemcpyHtoD(scope driver.Context, dst driver.DevicePtr, src unsafe.Pointer, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, mapped(dst), hosted(src), size)
}

// MemcpyDtoH implements cuMemcpyDtoH.
func (d *Driver) MemcpyDtoH(scope driver.Context, dst unsafe.Pointer, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, hosted(dst), mapped(src), size)
}

// MemcpyDtoD implements cuMemcpyDtoD.
func (d *Driver) MemcpyDtoD(scope driver.Context, dst, src driver.DevicePtr, size uint64) error {
	return d.copy(scope, driver.StreamLegacy, synchronous, mapped(dst), mapped(src), size)
}

// MemcpyAsync implements cuMemcpyAsync.
func (d *Driver) MemcpyAsync(scope driver.Context, dst, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, unified(dst), unified(src), size)
}

// MemcpyHtoDAsync implements cuMemcpyHtoDAsync.
func (d *Driver) MemcpyHtoDAsync(scope driver.Context, dst driver.DevicePtr, src unsafe.Pointer, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, mapped(dst), hosted(src), size)
}

// MemcpyDtoHAsync implements cuMemcpyDtoHAsync.
func (d *Driver) MemcpyDtoHAsync(scope driver.Context, dst unsafe.Pointer, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, hosted(dst), mapped(src), size)
}

// MemcpyDtoDAsync implements cuMemcpyDtoDAsync.
func (d *Driver) MemcpyDtoDAsync(scope driver.Context, dst, src driver.DevicePtr, size uint64, on driver.Stream) error {
	return d.copy(scope, on, asynchronous, mapped(dst), mapped(src), size)
}
