//go:build linux && cgo

package main

import (
	"unsafe"

	"gorgonia.org/cu"
)

// calls are the package's two ways to reach the driver, under the names that a Ctx has for them.
type calls interface {
	LaunchKernel(f cu.Function, gridX, gridY, gridZ, blockX, blockY, blockZ, shared int, s cu.Stream, args []unsafe.Pointer)
	Record(e cu.Event, s cu.Stream)
	QueryEvent(e cu.Event)
	SynchronizeEvent(e cu.Event)
	SynchronizeStream(s cu.Stream)
	Wait(s cu.Stream, e cu.Event, flags uint)
	MemcpyHtoD(device cu.DevicePtr, host unsafe.Pointer, size int64)
	MemcpyDtoH(host unsafe.Pointer, device cu.DevicePtr, size int64)
	MemcpyHtoDAsync(device cu.DevicePtr, host unsafe.Pointer, size int64, s cu.Stream)
	MemcpyDtoHAsync(host unsafe.Pointer, device cu.DevicePtr, size int64, s cu.Stream)
	// Error returns the error of the last call.
	Error() error
}

// direct is for one locked thread.
type direct struct {
	err error
	_   [112]byte // keeps threads off each other's cache lines
}

func (d *direct) LaunchKernel(f cu.Function, gridX, gridY, gridZ, blockX, blockY, blockZ, shared int, s cu.Stream, args []unsafe.Pointer) {
	d.err = f.Launch(gridX, gridY, gridZ, blockX, blockY, blockZ, shared, s, args)
}

func (d *direct) Record(e cu.Event, s cu.Stream)           { d.err = e.Record(s) }
func (d *direct) QueryEvent(e cu.Event)                    { d.err = e.Query() }
func (d *direct) SynchronizeEvent(e cu.Event)              { d.err = e.Synchronize() }
func (d *direct) SynchronizeStream(s cu.Stream)            { d.err = s.Synchronize() }
func (d *direct) Wait(s cu.Stream, e cu.Event, flags uint) { d.err = s.Wait(e, flags) }
func (d *direct) Error() error                             { return d.err }

func (d *direct) MemcpyHtoD(device cu.DevicePtr, host unsafe.Pointer, size int64) {
	d.err = cu.MemcpyHtoD(device, host, size)
}

func (d *direct) MemcpyDtoH(host unsafe.Pointer, device cu.DevicePtr, size int64) {
	d.err = cu.MemcpyDtoH(host, device, size)
}

func (d *direct) MemcpyHtoDAsync(device cu.DevicePtr, host unsafe.Pointer, size int64, s cu.Stream) {
	d.err = cu.MemcpyHtoDAsync(device, host, size, s)
}

func (d *direct) MemcpyDtoHAsync(host unsafe.Pointer, device cu.DevicePtr, size int64, s cu.Stream) {
	d.err = cu.MemcpyDtoHAsync(host, device, size, s)
}
