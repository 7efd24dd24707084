//go:build unix

package cuda_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// importer is a driver that imports anything, and notes what it is asked.
type importer struct {
	*softgpu.Driver
	refuse bool
	fd     int // the last one given

	mu    sync.Mutex
	calls []string
}

func (d *importer) note(format string, args ...any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls = append(d.calls, fmt.Sprintf(format, args...))
	return nil
}

// asked checks the calls since the last check.
func (d *importer) asked(t *testing.T, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	equal(t, d.calls, want...)
	d.calls = nil
}

func (d *importer) ImportExternalMemory(_ driver.Context, desc *driver.ExternalMemoryHandleDesc) (driver.ExternalMemory, error) {
	if d.fd = int(*desc.Handle.FD()); d.refuse {
		return 0, driver.ErrUnknown
	}
	return 1, d.note("import type %d size %d flags %d", desc.Type, desc.Size, desc.Flags)
}

func (d *importer) ExternalMemoryGetMappedBuffer(cu driver.Context, _ driver.ExternalMemory, desc *driver.ExternalMemoryBufferDesc) (driver.DevicePtr, error) {
	_ = d.note("map %d at %d", desc.Size, desc.Offset)
	return d.MemAlloc(cu, desc.Size)
}

func (d *importer) MemFree(cu driver.Context, address driver.DevicePtr) error {
	return errors.Join(d.note("free"), d.Driver.MemFree(cu, address))
}

func (d *importer) ExternalMemoryGetMappedMipmappedArray(cu driver.Context, _ driver.ExternalMemory, desc *driver.ExternalMemoryMipmappedArrayDesc) (driver.MipmappedArray, error) {
	_ = d.note("map %dx%d at %d", desc.ArrayDesc.Width, desc.ArrayDesc.Height, desc.Offset)
	array, err := d.Array3DCreate(cu, &desc.ArrayDesc)
	return driver.MipmappedArray(array), err
}

func (*importer) MipmappedArrayGetLevel(_ driver.Context, levels driver.MipmappedArray, _ uint32) (driver.Array, error) {
	return driver.Array(levels), nil
}

func (d *importer) MipmappedArrayDestroy(cu driver.Context, levels driver.MipmappedArray) error {
	return errors.Join(d.note("destroy levels"), d.ArrayDestroy(cu, driver.Array(levels)))
}

func (d *importer) DestroyExternalMemory(driver.Context, driver.ExternalMemory) error {
	return d.note("destroy memory")
}

func (d *importer) ImportExternalSemaphore(_ driver.Context, desc *driver.ExternalSemaphoreHandleDesc) (driver.ExternalSemaphore, error) {
	return 1, d.note("import type %d handle %d", desc.Type, desc.Handle.Win32().Handle)
}

func (d *importer) SignalExternalSemaphoresAsync(_ driver.Context, _ *driver.ExternalSemaphore, p *driver.ExternalSemaphoreSignalParams, _ uint32, _ driver.Stream) error {
	return d.note("signal %d", p.Params.Fence.Value)
}

func (d *importer) WaitExternalSemaphoresAsync(_ driver.Context, _ *driver.ExternalSemaphore, p *driver.ExternalSemaphoreWaitParams, _ uint32, _ driver.Stream) error {
	return d.note("wait %d", p.Params.Fence.Value)
}

func (d *importer) DestroyExternalSemaphore(driver.Context, driver.ExternalSemaphore) error {
	return d.note("destroy semaphore")
}

func importerRig(t *testing.T) (*cudatest.Rig, *importer) {
	d := &importer{Driver: softgpu.New(softgpu.Options{})}
	return rigOver(t, d), d
}

func plainFile(t *testing.T) int {
	return int(cudatest.Keep(os.Create(filepath.Join(t.TempDir(), "plain")))(t).Fd())
}

func TestImportLeavesTheDescriptorToTheCaller(t *testing.T) {
	r, d := importerRig(t)
	fd := plainFile(t)
	cudatest.Keep(r.Cu.ImportMemory(cuda.OpaqueFD(fd), 64, &cuda.ExternalMemoryOptions{Dedicated: true}))(t)
	d.asked(t, fmt.Sprintf("import type %d size 64 flags %d", driver.ExternalMemoryHandleTypeOpaqueFD, driver.ExternalMemoryDedicated))
	if d.fd == fd {
		t.Fatal("the driver got the caller's own descriptor")
	}
	r.OK(syscall.Close(d.fd)) // as the driver would

	d.refuse = true
	fails(t, errOf(r.Cu.ImportMemory(cuda.OpaqueFD(fd), 64, nil)), cuda.ErrInvalid, "this GPU")
	var stat syscall.Stat_t
	fails(t, syscall.Fstat(d.fd, &stat), syscall.EBADF)
	r.OK(syscall.Fstat(fd, &stat))
}

func TestImportRefusals(t *testing.T) {
	r := cudatest.New(t)
	if isSoftware(r.Cu) {
		r = rigOver(t, &importer{Driver: softgpu.New(softgpu.Options{}), refuse: true})
	} else {
		fails(t, errOf(r.Cu.ImportSemaphore(cuda.OpaqueFD(plainFile(t)), nil)), cuda.ErrInvalid, "this GPU")
	}
	fails(t, errOf(r.Cu.ImportMemory(cuda.OpaqueFD(plainFile(t)), 4096, nil)), cuda.ErrInvalid, "this GPU")
	for _, h := range []cuda.ExternalHandle{{}, cuda.OpaqueWin32(0), cuda.OpaqueFD(-1), cuda.OpaqueFD(1 << 32)} {
		fails(t, errOf(r.Cu.ImportMemory(h, 1, nil)), cuda.ErrInvalid)
		fails(t, errOf(r.Cu.ImportSemaphore(h, nil)), cuda.ErrInvalid)
	}
	fails(t, errOf(r.Cu.ImportMemory(cuda.OpaqueWin32(1), 0, nil)), cuda.ErrInvalid, "size")
	fails(t, errOf(r.Cu.ImportSemaphore(cuda.OpaqueWin32KMT(1), &cuda.ExternalSemaphoreOptions{Timeline: true})), errors.ErrUnsupported, "NT handle")
	fails(t, errOf(r.Cu.WrapExternalMemory(0, 1, cuda.Borrowed())), cuda.ErrInvalid, "nil")
	fails(t, errOf(r.Cu.WrapExternalSemaphore(0, cuda.Borrowed(), nil)), cuda.ErrInvalid, "nil")
	fails(t, errOf(cuda.MapExternal[byte](nil, 0, 1)), cuda.ErrInvalid, "nil")
	fails(t, errOf(cuda.MapExternalImage[byte](nil, 0, nil, 1)), cuda.ErrInvalid, "nil")
	fails(t, r.S.Signal(nil, 0), cuda.ErrInvalid, "nil")
}

func TestExternalMemoryOutlivesItsMappingsAndTheirWork(t *testing.T) {
	r, d := importerRig(t)
	m := cudatest.Must(r.Cu.WrapExternalMemory(1, 1024, cuda.Owned()))(t)
	for _, c := range [][2]int{{-4, 1}, {1024, 1}, {4, 256}, {1 << 62, 1 << 20}} {
		fails(t, errOf(cuda.MapExternal[uint32](m, c[0], c[1])), cuda.ErrInvalid, "out of range")
		fails(t, errOf(cuda.MapExternalImage[uint32](m, c[0], nil, c[1])), cuda.ErrInvalid, "out of range")
	}
	a := cudatest.Must(cuda.MapExternalImage[uint32](m, 512, nil, 16, 8))(t)
	r.OK(a.Write(r.Ctx, r.S, ascending(0, 16*8)), a.Close(), r.Cu.Reclaim(r.Ctx))
	d.asked(t, "map 16x8 at 512", "destroy levels")

	b := cudatest.Must(cuda.MapExternal[uint32](m, 256, 192))(t)
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, b, 1), m.Close())
	fails(t, cuda.Fill(r.S, b, 1), cuda.ErrClosed, "external memory")
	fails(t, errOf(cuda.MapExternal[byte](m, 0, 1)), cuda.ErrClosed)
	r.Pending(r.Cu.Reclaim)
	d.asked(t, "map 768 at 256")
	open()
	r.OK(r.Cu.Reclaim(r.Ctx))
	d.asked(t, "free", "destroy memory")
}

func TestSemaphoreOutlivesItsWork(t *testing.T) {
	r, d := importerRig(t)
	binary := cudatest.Keep(r.Cu.ImportSemaphore(cuda.OpaqueWin32KMT(7), nil))(t)
	timeline := cudatest.Must(r.Cu.ImportSemaphore(cuda.OpaqueWin32(8), &cuda.ExternalSemaphoreOptions{Timeline: true}))(t)
	d.asked(t, fmt.Sprintf("import type %d handle 7", driver.ExternalSemaphoreHandleTypeOpaqueWin32KMT),
		fmt.Sprintf("import type %d handle 8", driver.ExternalSemaphoreHandleTypeTimelineSemaphoreWin32))
	fails(t, r.S.Signal(binary, 1), cuda.ErrInvalid, "binary")
	fails(t, cudatest.New(t).S.AfterSignal(binary, 0), cuda.ErrWrongContext)

	open := r.Gate(r.S)
	r.OK(r.S.AfterSignal(timeline, 3), r.S.Signal(timeline, 4), timeline.Close())
	fails(t, r.S.Signal(timeline, 5), cuda.ErrClosed)
	r.Pending(r.Cu.Reclaim)
	d.asked(t, "wait 3", "signal 4")
	open()
	r.OK(r.Cu.Reclaim(r.Ctx))
	d.asked(t, "destroy semaphore")
}
