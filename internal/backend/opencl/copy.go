package opencl

import (
	"errors"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// isPointer reports whether p is host or shared virtual memory.
func isPointer(p *backend.Place) bool { return p.Host != nil || p.Address < madeUp }

// located is a place in a buffer, or the zero value for one on the host.
type located struct {
	mem    cl.Mem
	offset uint64
}

func (d *device) locate(p *backend.Place) (located, error) {
	if p.Host != nil {
		return located{}, nil
	}
	b, offset, err := d.buffers.find(p.Address)
	return located{b.mem, offset}, err
}

func (d *device) locateBoth(op *backend.Op) (to, from located, err error) {
	to, err = d.locate(&op.Dst)
	if err == nil {
		from, err = d.locate(&op.Src)
	}
	return to, from, err
}

func (s *stream) copy(op *backend.Op, o order) error {
	lib, dst, src, size := s.d.lib, &op.Dst, &op.Src, uint64(op.Size)
	if isPointer(dst) && isPointer(src) {
		return lib.EnqueueSVMMemcpy(s.queue, cl.False, dst.Pointer(), src.Pointer(), size, o.n, o.waits, o.done)
	}
	to, from, err := s.d.locateBoth(op)
	switch {
	case err != nil:
		return err
	case src.Host != nil:
		return lib.EnqueueWriteBuffer(s.queue, to.mem, cl.False, to.offset, size, src.Pointer(), o.n, o.waits, o.done)
	case dst.Host != nil:
		return lib.EnqueueReadBuffer(s.queue, from.mem, cl.False, from.offset, size, dst.Pointer(), o.n, o.waits, o.done)
	default:
		return lib.EnqueueCopyBuffer(s.queue, from.mem, to.mem, from.offset, to.offset, size, o.n, o.waits, o.done)
	}
}

func triple(x, y, z int) *uint64 { return &(&[3]uint64{uint64(x), uint64(y), uint64(z)})[0] }

// origin returns an offset as the bytes, rows and layers of p.
func origin(offset uint64, p *backend.Place) *uint64 {
	inLayer := int(offset) % p.LayerPitch
	return triple(inLayer%p.Pitch, inLayer/p.Pitch, int(offset)/p.LayerPitch)
}

func (s *stream) copyBox(op *backend.Op, o order) error {
	lib, dst, src := s.d.lib, &op.Dst, &op.Src
	if dst.Image != nil || src.Image != nil {
		return s.copyImage(op, o)
	}
	to, from, err := s.d.locateBoth(op)
	if err != nil {
		return err
	}
	region := triple(op.Extent[0], op.Extent[1], op.Extent[2])
	dstRow, dstLayer, srcRow, srcLayer := uint64(dst.Pitch), uint64(dst.LayerPitch), uint64(src.Pitch), uint64(src.LayerPitch)
	switch {
	case src.Host != nil:
		return lib.EnqueueWriteBufferRect(s.queue, to.mem, cl.False, origin(to.offset, dst), triple(0, 0, 0), region,
			dstRow, dstLayer, srcRow, srcLayer, src.Pointer(), o.n, o.waits, o.done)
	case dst.Host != nil:
		return lib.EnqueueReadBufferRect(s.queue, from.mem, cl.False, origin(from.offset, src), triple(0, 0, 0), region,
			srcRow, srcLayer, dstRow, dstLayer, dst.Pointer(), o.n, o.waits, o.done)
	case to.mem != from.mem || dstRow == srcRow && dstLayer == srcLayer:
		err := lib.EnqueueCopyBufferRect(s.queue, from.mem, to.mem, origin(from.offset, src), origin(to.offset, dst), region,
			srcRow, srcLayer, dstRow, dstLayer, o.n, o.waits, o.done)
		if !errors.Is(err, cl.ErrMemCopyOverlap) {
			return err
		}
	}

	// Within one buffer, OpenCL copies a rectangle only if the pitches agree, and drivers
	// mistake some boxes that interleave for an overlap. Such a copy goes row by row.
	rows := op.Extent[1] * op.Extent[2]
	for i := range rows {
		y, z := uint64(i%op.Extent[1]), uint64(i/op.Extent[1])
		part := o.next(i == rows-1)
		err := lib.EnqueueCopyBuffer(s.queue, from.mem, to.mem, from.offset+z*srcLayer+y*srcRow, to.offset+z*dstLayer+y*dstRow,
			uint64(op.Extent[0]), part.n, part.waits, part.done)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) fill(op *backend.Op, o order) error {
	pattern, length := unsafe.Pointer(&op.Pattern[0]), uint64(len(op.Pattern))
	if isPointer(&op.Dst) {
		return s.d.lib.EnqueueSVMMemFill(s.queue, op.Dst.Address, pattern, length, uint64(op.Size), o.n, o.waits, o.done)
	}
	to, err := s.d.locate(&op.Dst)
	if err != nil {
		return err
	}
	return s.d.lib.EnqueueFillBuffer(s.queue, to.mem, pattern, length, to.offset, uint64(op.Size), o.n, o.waits, o.done)
}

func (s *stream) prefetch(op *backend.Op, o order) error {
	address, size, flags := op.Dst.Address, uint64(op.Size), uint64(0)
	if op.ToHost {
		flags = cl.MigrateMemObjectHost
	}
	return s.d.lib.EnqueueSVMMigrateMem(s.queue, 1, &address, &size, flags, o.n, o.waits, o.done)
}
