//go:build !gust_nogpu

package ffi

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

func open(name string) (uintptr, error) {
	// Neither form searches the working directory, where anyone may plant a DLL.
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.IsAbs(name) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	return uintptr(handle), err
}

func lookup(handle uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), name)
}

// pathOf asks the loader which file it loaded as handle.
func pathOf(handle uintptr, _ Func) string {
	name := make([]uint16, windows.MAX_LONG_PATH)
	n, _ := windows.GetModuleFileName(windows.Handle(handle), &name[0], uint32(len(name)))
	return windows.UTF16ToString(name[:n])
}
