package machine

import (
	"math"
	"slices"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// geometries gives the number of axes. A list of three coordinates is padded.
var geometries = map[string]int{".1d": 1, ".2d": 2, ".3d": 3}

// An imageReference is the operand of a texture or surface instruction.
type imageReference struct {
	handle      operand
	coordinates []operand
	surface     bool
}

// axes consumes a geometry modifier. One that the machine lacks stays unconsumed, and so is refused.
func (d *decoder) axes() int { return mustChoose(d, geometries, "a geometry") }

// imageReference consumes a handle and its coordinates, if any, in brackets.
func (d *decoder) imageReference(surface bool, axes int, t ptx.Type) imageReference {
	a, ok := d.next().(ptx.Address)
	if len(a.Rest) > 1 {
		d.lacks("samplers apart from textures, as in %s", d)
	}
	if !ok || a.Offset != 0 || len(a.Rest) != min(axes, 1) {
		d.invalid("%s needs a handle in brackets, with coordinates if it reads or writes", d)
		return imageReference{}
	}
	ref := imageReference{handle: d.register(ptx.Name{Text: a.Base}, ptx.U64, exactly), surface: surface}
	if axes > 0 {
		// Any list may be padded to four.
		listed := max(len(d.split(a.Rest[0])), 1)
		if listed < axes || listed > 4 {
			d.invalid("%s needs %d coordinates", d, axes)
			return ref
		}
		d.rest = slices.Concat(a.Rest, d.rest)
		ref.coordinates = d.elements(listed, t, exactly, d.readable)[:axes]
	}
	return ref
}

// emitImage emits a step that calls use for each lane, until one faults.
func (d *decoder) emitImage(ref imageReference, use func(w *warp, lane int, m *Image)) {
	d.emit(func(w *warp, lanes mask) {
		for lane := range lanes.all() {
			m := w.block.image(w.operand(ref.handle)[lane])
			if m == nil || m.Surface != ref.surface {
				w.fail(InvalidHandle, lane, Access{})
			} else {
				use(w, lane, m)
			}
			if w.active == 0 {
				return
			}
		}
	})
}

func (b *block) image(handle uint64) *Image {
	m := b.images[handle]
	if m == nil {
		if b.images == nil {
			b.images = map[uint64]*Image{}
		}
		m = b.memory.Image(handle)
		b.images[handle] = m
	}
	return m
}

func (w *warp) position(ref imageReference, lane int) (p position) {
	for axis, o := range ref.coordinates {
		p[axis] = int(int32(w.operand(o)[lane]))
	}
	return p
}

// imageBytes returns the memory of an access to an image. If that has been
// freed, it faults and returns scratch bytes.
func (w *warp) imageBytes(lane int, a Access) []byte {
	r := w.allocationAt(ptx.Global, a.Address)
	if !r.holds(a.Address, uint64(a.Size)) {
		w.fail(IllegalAddress, lane, a)
		return make([]byte, a.Size)
	}
	if w.block.checker != nil && r.Shadow != nil {
		ref := &reference{space: ptx.Global, size: uint64(a.Size), write: a.Write}
		w.block.scratch[lane] = a.Address - r.Base
		w.perform(ref, &span{lanes: 1 << lane, offsets: &w.block.scratch, base: r.Base, shadow: r.Shadow}, noEffect{})
	}
	w.block.probe.changed = true // counting every image access as progress is simpler than watching the image
	return r.Data[a.Address-r.Base:][:a.Size]
}

type noEffect struct{}

func (noEffect) apply(*warp, *span) {}

func (w *warp) texel(lane int, m *Image, p position) color {
	size := m.texelSize()
	return m.decode(w.imageBytes(lane, Access{Space: ptx.Global, Address: m.addressOf(p[0]*size, p[1], p[2]), Size: size}))
}

func lowerTex(d *decoder) {
	hasLevel, axes := d.option(".base", ".level") == ".level", d.axes()
	d.require(".v4")
	result, coordinate := d.takeType(int32Types|only(ptx.F32)), d.takeType(only(ptx.S32)|only(ptx.F32))
	results := d.elements(4, result, exactly, d.writable)
	ref := d.imageReference(false, axes, coordinate)
	if hasLevel {
		d.input(coordinate) // without mipmaps, every level is the first
	}
	if d.peek() != nil {
		d.lacks("offsets and depth comparisons in %s", d)
	}
	d.emitImage(ref, func(w *warp, lane int, m *Image) {
		var c color
		if coordinate == ptx.F32 {
			var at [3]float32
			for axis, o := range ref.coordinates {
				at[axis] = math.Float32frombits(uint32(w.operand(o)[lane]))
			}
			if !m.Buffer {
				c = m.sample(at[:axes], func(p position) color { return w.texel(lane, m, p) })
			}
		} else if m.holds(w.position(ref, lane)) {
			c = w.texel(lane, m, w.position(ref, lane))
		}
		for i, o := range results {
			w.operand(o)[lane] = uint64(c[i])
		}
	})
}

// lowerSurface lowers suld and sust, whose first coordinate is in bytes.
func lowerSurface(d *decoder) {
	if !d.flag(".b") {
		d.lacks("formatted access to surfaces, as in %s", d)
	}
	d.cacheHints()
	write, axes, n := d.in.Opcode == "sust", d.axes(), d.vectorLength()
	t, outside := d.takeType(bitTypes|only(ptx.B8)), d.require(".trap", ".clamp", ".zero")
	var ref imageReference
	var values []operand
	if write {
		ref = d.imageReference(true, axes, ptx.S32)
		values = d.elements(n, t, orWider, d.readable)
	} else {
		values = d.elements(n, t, orWider, d.writable)
		ref = d.imageReference(true, axes, ptx.S32)
	}
	size := d.accessSize(n, t)
	d.emitImage(ref, func(w *warp, lane int, m *Image) {
		p := w.position(ref, lane)
		last := position{(m.Size[0]*m.texelSize()/size - 1) * size, m.Size[1] - 1, m.Size[2] - 1}
		var nearest position
		for axis := range p {
			nearest[axis] = max(min(p[axis], last[axis]), 0)
		}
		access := Access{Space: ptx.Global, Address: m.addressOf(nearest[0], nearest[1], nearest[2]), Size: size, Write: write}
		var scratch [32]byte
		data := scratch[:size]
		inside := p == nearest && last[0] >= 0
		switch {
		case p[0]%size != 0:
			w.fail(MisalignedAddress, lane, Access{})
		case inside, outside == ".clamp" && last[0] >= 0:
			data = w.imageBytes(lane, access)
		case outside == ".trap":
			w.fail(OutsideSurface, lane, Access{})
		}
		for i, o := range values {
			moveElement(&w.operand(o)[lane], data[i*t.Size():][:t.Size()], write)
		}
	})
}

//go:norace
func moveElement(value *uint64, element []byte, write bool) {
	if !write {
		*value = littleEndian(element)
		return
	}
	for i := range element {
		element[i] = byte(*value >> (8 * i))
	}
}

// lowerImageQuery lowers txq and suq.
func lowerImageQuery(d *decoder) {
	axis := mustChoose(d, map[string]int{".width": 0, ".height": 1, ".depth": 2}, "a query")
	result := d.destination(d.takeType(only(ptx.B32)))
	d.emitImage(d.imageReference(d.in.Opcode == "suq", 0, 0), func(w *warp, lane int, m *Image) {
		w.operand(result)[lane] = uint64(m.Size[axis])
	})
}
