package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
)

// ExternalHandle is the operating system's name for memory or a semaphore that
// another API, such as Vulkan, has exported.
//
// It always stays the caller's, who may close it as soon as the import returns.
// That differs from C, where a successful import consumes a file descriptor.
type ExternalHandle struct {
	kind  *handleKind
	fd    int
	win32 uintptr
}

// handleKind has the driver's types for one kind of handle, or 0 for none.
type handleKind struct {
	memory           driver.ExternalMemoryHandleType
	binary, timeline driver.ExternalSemaphoreHandleType
}

var (
	opaqueFD = &handleKind{
		driver.ExternalMemoryHandleTypeOpaqueFD,
		driver.ExternalSemaphoreHandleTypeOpaqueFD, driver.ExternalSemaphoreHandleTypeTimelineSemaphoreFD,
	}
	opaqueWin32 = &handleKind{
		driver.ExternalMemoryHandleTypeOpaqueWin32,
		driver.ExternalSemaphoreHandleTypeOpaqueWin32, driver.ExternalSemaphoreHandleTypeTimelineSemaphoreWin32,
	}
	opaqueWin32KMT = &handleKind{driver.ExternalMemoryHandleTypeOpaqueWin32KMT, driver.ExternalSemaphoreHandleTypeOpaqueWin32KMT, 0}
)

// OpaqueFD is a POSIX file descriptor.
func OpaqueFD(fd int) ExternalHandle { return ExternalHandle{kind: opaqueFD, fd: fd} }

// OpaqueWin32 is a shared NT handle.
func OpaqueWin32(handle uintptr) ExternalHandle {
	return ExternalHandle{kind: opaqueWin32, win32: handle}
}

// OpaqueWin32KMT is a global share handle of Windows.
func OpaqueWin32KMT(handle uintptr) ExternalHandle {
	return ExternalHandle{kind: opaqueWin32KMT, win32: handle}
}

var errNoHandle = failure.Invalidf("the handle is empty; make it with OpaqueFD or OpaqueWin32 from what the exporter gave")

// importHandle stores h in one member of a descriptor's union, and calls take.
func importHandle[T any](h ExternalHandle, fd *int32, win32 *uintptr, take func() (T, error)) (imported T, err error) {
	switch {
	case h.kind == opaqueFD:
		err = giveDescriptor(h.fd, func(duplicate int32) (err error) {
			*fd = duplicate
			imported, err = take()
			return err
		})
	case h.win32 == 0:
		err = errNoHandle
	default:
		*win32 = h.win32
		imported, err = take()
	}
	if errors.Is(err, driver.ErrUnknown) || errors.Is(err, driver.ErrOperatingSystem) || errors.Is(err, driver.ErrInvalidValue) {
		err = failure.Invalidf("%w; check that the handle was exported from this GPU (compare DeviceInfo.UUID), as the kind of object that is described", err)
	}
	return imported, err
}
