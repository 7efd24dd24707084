package softgpu

import (
	"encoding/binary"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

// A fill is the operation that sets rows of memory to a repeated element.
type fill struct {
	driver.MemsetNodeParams
	dst side
}

func (*fill) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeMemset }

func (f *fill) extent() extent { return extent{product(f.Width, uint64(f.ElementSize)), f.Height, 1} }

func (f *fill) run(x executor) error {
	w, err := f.dst.open(x)
	if err != nil {
		return err
	}
	element, width := binary.LittleEndian.AppendUint32(nil, f.Value)[:f.ElementSize], f.extent().width
	op := x.begin("a fill")
	for y := range f.Height {
		row := f.dst.addr + f.dst.offset(y, 0)
		if op != nil {
			x.setWritten(row, width)
			if err := x.use(op, shadow.Write, row, width); err != nil {
				return err
			}
		}
		// Mappings meet at multiples of any element's size.
		for done := uint64(0); done < width; {
			piece := w.from(f.dst.offset(y, 0)+done, width-done)
			repeat(piece, element)
			done += uint64(len(piece))
		}
	}
	return nil
}

func repeat(dst, element []byte) {
	for n := copy(dst, element); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

func (d *Driver) newFill(p driver.MemsetNodeParams) (_ *fill, err error) {
	f, size := &fill{MemsetNodeParams: p}, uint64(p.ElementSize)
	if size != 1 && size != 2 && size != 4 || uint64(p.Dst)%size != 0 || p.Height > 1 && p.Pitch%size != 0 {
		return nil, driver.ErrInvalidValue
	}
	dst := mapped(p.Dst)
	dst.pitch = p.Pitch
	f.dst, err = d.resolve(dst, f.extent())
	return f, err
}

// fillRows submits a fill. Even the synchronous forms wait only for a fill of
// host memory.
func (d *Driver) fillRows(scope driver.Context, on driver.Stream, when timing, p driver.MemsetNodeParams) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil || p.Width == 0 || p.Height == 0 {
		return err
	}
	f, err := d.newFill(p)
	if err != nil {
		return err
	}
	end := s.submit(f)
	if when == synchronous && p.Dst < deviceBase {
		return d.await(end)
	}
	return nil
}

// fill submits a fill of count elements, each the low size bytes of value.
func (d *Driver) fill(scope driver.Context, on driver.Stream, when timing, dst driver.DevicePtr, value, size uint32, count uint64) error {
	return d.fillRows(scope, on, when, driver.MemsetNodeParams{Dst: dst, Value: value, ElementSize: size, Width: count, Height: 1})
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
