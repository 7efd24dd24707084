package softgpu

import (
	"encoding/binary"
	"math"

	"github.com/gustgpu/gust/cuda/driver"
)

// A fill is the operation that sets memory to a repeated element.
type fill struct{ dst, element []byte }

func (f fill) run(*Driver) error {
	repeat(f.dst, f.element)
	return nil
}

func repeat(dst, element []byte) {
	for n := copy(dst, element); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

// fill submits a fill of count elements, each the low width bytes of value.
// Even the synchronous forms wait only for a fill of host memory.
func (d *Driver) fill(scope driver.Context, on driver.Stream, when timing, dst driver.DevicePtr, value uint32, width, count uint64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil || count == 0 {
		return err
	}
	if uint64(dst)%width != 0 || count > math.MaxInt/width {
		return driver.ErrInvalidValue
	}
	data, err := d.memory.bytes(uint64(dst), count*width)
	if err != nil {
		return err
	}
	end := s.submit(fill{data, binary.LittleEndian.AppendUint32(nil, value)[:width]})
	if when == synchronous && dst < deviceBase {
		return d.await(end)
	}
	return nil
}

// MemsetD8 implements cuMemsetD8.
func (d *Driver) MemsetD8(scope driver.Context, dst driver.DevicePtr, value uint8, count uint64) error {
	return d.fill(scope, driver.StreamLegacy, synchronous, dst, uint32(value), 1, count)
}

// MemsetD16 implements cuMemsetD16.
func (d *Driver) MemsetD16(scope driver.Context, dst driver.DevicePtr, value uint16, count uint64) error {
	return d.fill(scope, driver.StreamLegacy, synchronous, dst, uint32(value), 2, count)
}

// MemsetD32 implements cuMemsetD32.
func (d *Driver) MemsetD32(scope driver.Context, dst driver.DevicePtr, value uint32, count uint64) error {
	return d.fill(scope, driver.StreamLegacy, synchronous, dst, value, 4, count)
}

// MemsetD8Async implements cuMemsetD8Async.
func (d *Driver) MemsetD8Async(scope driver.Context, dst driver.DevicePtr, value uint8, count uint64, on driver.Stream) error {
	return d.fill(scope, on, asynchronous, dst, uint32(value), 1, count)
}

// MemsetD16Async implements cuMemsetD16Async.
func (d *Driver) MemsetD16Async(scope driver.Context, dst driver.DevicePtr, value uint16, count uint64, on driver.Stream) error {
	return d.fill(scope, on, asynchronous, dst, uint32(value), 2, count)
}

// MemsetD32Async implements cuMemsetD32Async.
func (d *Driver) MemsetD32Async(scope driver.Context, dst driver.DevicePtr, value uint32, count uint64, on driver.Stream) error {
	return d.fill(scope, on, asynchronous, dst, value, 4, count)
}
