//go:build !gust_nogpu

package guard

import (
	"golang.org/x/sys/windows"

	"github.com/gustgpu/gust/internal/native/ffi"
)

var createThread = windows.NewLazySystemDLL("kernel32.dll").NewProc("CreateThread")

func startThread(main ffi.Func) error {
	const stackSizeIsAReservation = 0x10000
	thread, _, err := createThread.Call(0, stackSize, uintptr(main), 0, stackSizeIsAReservation, 0)
	if thread == 0 {
		return err
	}
	return windows.CloseHandle(windows.Handle(thread))
}
