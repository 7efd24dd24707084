package levelzero

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/native/ffi"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// importer is Intel's extension for pinning memory, or the zero value for a driver without it.
//
// Intel's driver copies memory that is not pinned while the copy is appended: on the CPU or
// through a buffer of its own, and after waiting for the list's earlier commands.
type importer struct {
	driver     uint64 // the driver's own handle, which the loader may have wrapped
	pin, unpin ffi.Func
}

func findImporter(lib *ze.Lib, driver ze.DriverHandle) importer {
	const driverHandle = 0 // ZEL_HANDLE_DRIVER
	own, err1 := lib.LoaderTranslateHandle(driverHandle, uint64(driver))
	pin, err2 := lib.DriverGetExtensionFunctionAddress(driver, "zexDriverImportExternalPointer")
	unpin, err3 := lib.DriverGetExtensionFunctionAddress(driver, "zexDriverReleaseImportedPointer")
	if errors.Join(err1, err2, err3) != nil || pin == 0 || unpin == 0 {
		return importer{}
	}
	return importer{own, ffi.Func(pin), ffi.Func(unpin)}
}

// Pin does nothing where the driver cannot pin, since copies take any memory.
func (d *device) Pin(pages []byte) (backend.Allocation, error) {
	i, address := d.importer, uint64(uintptr(unsafe.Pointer(&pages[0])))
	a := backend.Allocation{Address: address}
	if i.pin == 0 {
		return a, nil
	}
	status := ze.Error(ffi.Call(nil, i.pin, ffi.Int(i.driver), ffi.Int(address), ffi.Int(len(pages))))
	switch {
	case status == 0:
		a.Free = func() { ffi.Call(nil, i.unpin, ffi.Int(i.driver), ffi.Int(address)) }
	case status != ze.ErrUnsupportedFeature:
		return backend.Allocation{}, fmt.Errorf("zexDriverImportExternalPointer: %w", status)
	}
	return a, nil
}
