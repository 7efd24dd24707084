package softgpu

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// maxStaged is the most pageable memory that an upload sets aside so as to
// return at once. A larger one waits for its turn in the stream.
const maxStaged = 64 << 10

// An extent is the size of a box of memory. Its width is in bytes.
type extent struct{ width, height, depth uint64 }

func (e extent) empty() bool { return min(e.width, e.height, e.depth) == 0 }

// product and sum saturate, so that sizes that overflow fail every bound.
func product(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high == 0 {
		return low
	}
	return math.MaxUint64
}

func sum(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// An endpoint is the source or the destination of a copy, as it was given.
type endpoint struct {
	// kind says which of the next three fields counts.
	kind   driver.MemoryType
	host   unsafe.Pointer
	device driver.DevicePtr
	array  driver.Array

	x, y, z       uint64
	pitch, height uint64
}

func mapped(p driver.DevicePtr) endpoint { return endpoint{kind: driver.MemoryTypeDevice, device: p} }

func hosted(p unsafe.Pointer) endpoint { return endpoint{kind: driver.MemoryTypeHost, host: p} }

func unified(p driver.DevicePtr) endpoint { return endpoint{kind: driver.MemoryTypeUnified, device: p} }

// A side is an endpoint that has been checked against an extent.
type side struct {
	given endpoint
	// The box starts at addr and ends span bytes later. Its rows and layers
	// are pitch and layer bytes apart.
	addr, span, pitch, layer uint64
	// Either region is where the box starts, or pageable is all of it: host
	// memory that the driver knows nothing of.
	region   *region
	pageable []byte
}

func (s *side) offset(y, z uint64) uint64 { return sum(product(y, s.pitch), product(z, s.layer)) }

func (s *side) onHost() bool { return s.region == nil || s.region.onHost() }

func (s *side) open(x executor) (window, error) {
	if s.region == nil {
		return window{s.pageable}, nil
	}
	return x.memory.window(s.addr, s.span)
}

func (d *Driver) resolve(e endpoint, box extent) (_ side, err error) {
	s := side{given: e, pitch: e.pitch}
	base, height := uint64(e.device), e.height
	rows, layers := sum(e.y, box.height), sum(e.z, box.depth)
	// The pitch matters only if the box goes past the first row, and the height past the first layer.
	checkPitch, checkHeight := rows > 1 || layers > 1, layers > 1
	switch e.kind {
	case driver.MemoryTypeDevice, driver.MemoryTypeUnified:
	case driver.MemoryTypeHost:
		base = addressOf(e.host)
	case driver.MemoryTypeArray:
		a, err := find[*array](d, e.array)
		if err != nil {
			return s, err
		}
		base, s.pitch, height = a.memory.base, a.extent.width, a.extent.height
		checkPitch, checkHeight = true, true
		if (e.x|box.width)%a.texelSize() != 0 {
			return s, driver.ErrInvalidValue
		}
	default:
		return s, driver.ErrInvalidValue
	}
	if box.empty() || checkPitch && sum(e.x, box.width) > s.pitch || checkHeight && rows > height {
		return s, driver.ErrInvalidValue
	}
	s.layer = product(s.pitch, height)
	s.addr = sum(base, sum(e.x, s.offset(e.y, e.z)))
	s.span = sum(box.width, s.offset(box.height-1, box.depth-1))

	s.region, err = d.regionOf(s.addr, s.span)
	mayPage := e.kind == driver.MemoryTypeHost || e.kind == driver.MemoryTypeUnified
	if err != nil && mayPage && hostRange(base, 0) && hostRange(s.addr, s.span) && d.memory.at(s.addr) == nil {
		s.pageable, err = unsafe.Slice((*byte)(pointerTo(uintptr(s.addr))), s.span), nil
	}
	return s, err
}

// A transfer is the operation that copies a box of memory.
type transfer struct {
	dst, src side
	extent
}

func (*transfer) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeMemcpy }

func (t *transfer) run(x executor) error {
	dst, err := t.dst.open(x)
	if err != nil {
		return err
	}
	src, err := t.src.open(x)
	if err != nil {
		return err
	}
	op := x.begin("a copy")
	for z := range t.depth {
		for y := range t.height {
			to, from := t.dst.offset(y, z), t.src.offset(y, z)
			if op != nil {
				if err := t.checkRow(x, op, to, from); err != nil {
					return err
				}
			}
			for done := uint64(0); done < t.width; {
				done += uint64(copy(dst.from(to+done, t.width-done), src.from(from+done, t.width-done)))
			}
		}
	}
	return nil
}

func (d *Driver) newTransfer(dst, src endpoint, box extent) (_ *transfer, err error) {
	t := &transfer{extent: box}
	if t.dst, err = d.resolve(dst, box); err == nil {
		t.src, err = d.resolve(src, box)
	}
	return t, err
}

// transfer submits a copy, and waits for it where CUDA does: when it uses the
// caller's pageable memory, stays within the host, or is synchronous and
// involves the host at all.
func (d *Driver) transfer(scope driver.Context, on driver.Stream, when timing, dst, src endpoint, box extent) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil || box.empty() {
		return err
	}
	t, err := d.newTransfer(dst, src, box)
	if err != nil {
		return err
	}
	var waits bool
	toHost, fromHost := t.dst.onHost(), t.src.onHost()
	switch {
	case s.capture != nil:
	case toHost && fromHost, t.dst.region == nil:
		waits = true
	case when == synchronous:
		waits = min(t.dst.addr, t.src.addr) < deviceBase
	case t.src.span <= maxStaged:
		t.src.pageable = slices.Clone(t.src.pageable)
	default:
		waits = t.src.region == nil
	}
	end := s.submit(t)
	if waits {
		return d.await(end)
	}
	return nil
}

// unpack takes a copy's description apart.
func unpack(p *driver.Memcpy3D) (dst, src endpoint, box extent) {
	return endpoint{p.DstMemoryType, p.DstHost, p.DstDevice, p.DstArray, p.DstXInBytes, p.DstY, p.DstZ, p.DstPitch, p.DstHeight},
		endpoint{p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcArray, p.SrcXInBytes, p.SrcY, p.SrcZ, p.SrcPitch, p.SrcHeight},
		extent{p.WidthInBytes, p.Height, p.Depth}
}

// pack is the reverse of unpack.
func (t *transfer) pack() driver.Memcpy3D {
	dst, src := t.dst.given, t.src.given
	return driver.Memcpy3D{
		DstMemoryType: dst.kind, DstHost: dst.host, DstDevice: dst.device, DstArray: dst.array,
		DstXInBytes: dst.x, DstY: dst.y, DstZ: dst.z, DstPitch: dst.pitch, DstHeight: dst.height,
		SrcMemoryType: src.kind, SrcHost: src.host, SrcDevice: src.device, SrcArray: src.array,
		SrcXInBytes: src.x, SrcY: src.y, SrcZ: src.z, SrcPitch: src.pitch, SrcHeight: src.height,
		WidthInBytes: t.width, Height: t.height, Depth: t.depth,
	}
}
