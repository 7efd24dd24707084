// Package hosttime reads the host's time finely enough to compare it with a device's.
package hosttime

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Go's own clock moves only with the timer's interrupt here, every 0.5 to 15.6 ms.
var (
	kernel32  = windows.NewLazySystemDLL("kernel32.dll")
	counter   = kernel32.NewProc("QueryPerformanceCounter")
	frequency = query(kernel32.NewProc("QueryPerformanceFrequency"))

	epoch, first = time.Now(), query(counter)
)

// query calls one of the two, which cannot fail.
func query(p *windows.LazyProc) (value int64) {
	_, _, _ = p.Call(uintptr(unsafe.Pointer(&value)))
	return value
}

// Now returns the current time. It can differ from [time.Now] by one step of that.
func Now() time.Time {
	ticks := query(counter) - first
	return epoch.Add(time.Duration(ticks/frequency*1e9 + ticks%frequency*1e9/frequency))
}

// Since returns the time that has passed since a result of [Now].
func Since(start time.Time) time.Duration { return Now().Sub(start) }
