package softgpu_test

import (
	"bytes"
	"math"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func TestMemoryLimit(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{Devices: 2, Memory: 1 << 20})
	p := must(r.MemAlloc(768 << 10))
	free, total, err := r.MemGetInfo()
	r.ok(err)
	equal(r, "free and total", [2]uint64{free, total}, [2]uint64{256 << 10, 1 << 20})
	r.want(errorOf(r.MemAlloc(free+1)), driver.ErrOutOfMemory)
	r.want(errorOf(r.MemAlloc(math.MaxUint64)), driver.ErrOutOfMemory)
	r.want(errorOf(r.MemAllocHost(1<<50)), driver.ErrOutOfMemory)
	r.ok(errorOf(r.In(must(r.DevicePrimaryCtxRetain(1))).MemAlloc(1 << 20)))

	r.ok(r.MemFree(p))
	r.want(r.MemFree(p), driver.ErrInvalidValue)
	again := r.alloc(1 << 20)
	equal(r, "reuse of the address", again == p, false)
	equal(r, "new memory being zero", r.read(again) == 0, false)
}

func TestAddressRange(t *testing.T) {
	r := newRig(t)
	p := r.alloc(1024)
	base, size, err := r.MemGetAddressRange(p + 1023)
	r.ok(err)
	equal(r, "the base", base, p)
	equal(r, "the size", size, 1024)
	equal(r, "the misalignment", p%256, 0)
}

func TestCopiesAndFills(t *testing.T) {
	r := newRig(t)
	a, b, s := r.alloc(16), r.alloc(16), r.stream()
	host := r.pages(16)
	pointer := unsafe.Pointer(&host[0])
	address := driver.DevicePtr(uintptr(pointer))
	holds := func(want string) {
		t.Helper()
		equal(r, "the result", string(host), want)
	}

	copy(host, "0123456789abcdef")
	r.ok(r.MemcpyHtoD(a, pointer, 16))
	r.ok(r.MemsetD8(a+1, '.', 3))
	r.ok(r.MemsetD16(a+4, 'x'|'y'<<8, 3))
	r.ok(r.MemcpyDtoD(b, a, 16))
	r.ok(r.MemsetD32(b+12, 0x5a595857, 1))
	r.ok(r.MemcpyDtoH(pointer, b, 16))
	holds("0...xyxyxyabWXYZ")
	r.ok(r.Memcpy(address, a+12, 4))
	holds("cdefxyxyxyabWXYZ")

	r.ok(r.MemsetD32Async(a, 0x34333231, 4, s))
	r.ok(r.MemsetD16Async(a+2, '-'|'+'<<8, 1, s))
	r.ok(r.MemsetD8Async(a+15, '!', 1, s))
	r.ok(r.MemcpyAsync(a+4, address, 4, s))
	r.ok(r.MemcpyDtoDAsync(b, a, 16, s))
	r.ok(r.MemcpyDtoHAsync(pointer, b, 16, s))
	r.ok(r.sync(s))
	holds("12-+cdef1234123!")

	r.want(r.MemsetD32(a+2, 0, 1), driver.ErrInvalidValue)
	r.want(r.MemsetD16(a, 0, 1<<30), driver.ErrInvalidValue)
	r.want(r.MemcpyDtoH(nil, a, 4), driver.ErrInvalidValue)
	r.ok(r.MemcpyDtoD(a, b, 0))
}

func TestPageableUploadIsReadBeforeItReturns(t *testing.T) {
	for _, size := range []uint64{4096, 1 << 20} {
		r := newRig(t)
		p, s, host := r.alloc(size), r.stream(), bytes.Repeat([]byte{1}, int(size))
		open := r.gate(s)
		upload := begin(func() error {
			defer clear(host)
			return r.MemcpyHtoDAsync(p, unsafe.Pointer(&host[0]), size, s)
		})
		r.held(s)
		open()
		r.ok(upload.within(deadlockDelay))
		r.ok(r.sync(s))
		equal(r, "the last word", r.read(p+driver.DevicePtr(size)-4), 0x01010101)
	}
}

func TestPageableDownloadBlocks(t *testing.T) {
	r := newRig(t)
	p, s, host := r.alloc(4), r.stream(), new(uint32)
	open := r.gate(s)
	r.ok(r.StreamWriteValue32(s, p, 7, 0))
	download := r.blocked(func() error { return r.MemcpyDtoHAsync(unsafe.Pointer(host), p, 4, s) })
	open()
	r.ok(download.within(deadlockDelay))
	equal(r, "the value", *host, 7)
}

func TestPinnedCopiesHappenInStreamOrder(t *testing.T) {
	r := newRig(t)
	p, s, in, out := r.alloc(4), r.stream(), r.cell(), r.cell()
	open := r.gate(s)
	r.ok(r.MemcpyHtoDAsync(p, in.host(), 4, s))
	r.ok(r.MemcpyDtoHAsync(out.host(), p, 4, s))
	in.Store(7)
	open()
	r.ok(r.sync(s))
	equal(r, "the value", out.Load(), 7)
}

func TestRegisteredMemory(t *testing.T) {
	r := newRig(t)
	store, host := r.kernel("store"), r.pages(8192)
	first, second := unsafe.Pointer(&host[0]), unsafe.Pointer(&host[4096])
	r.want(errorOf(r.MemHostGetDevicePointer(first, 0)), driver.ErrInvalidValue)
	r.ok(r.MemHostRegister(first, 8192, driver.MemHostRegisterDeviceMap))
	r.want(r.MemHostRegister(second, 4096, 0), driver.ErrHostMemoryAlreadyRegistered)

	p := must(r.MemHostGetDevicePointer(second, 0))
	equal(r, "the device address", uintptr(p), uintptr(second))
	r.ok(r.launch(store, 0, p, 7))
	r.ok(r.sync(0))
	equal(r, "the kernel's store", host[4096], 7)

	r.ok(r.MemHostUnregister(first))
	r.want(r.MemHostUnregister(first), driver.ErrHostMemoryNotRegistered)
}
