package backend

import (
	"unsafe"

	"github.com/gustgpu/gust/internal/core/memory"
)

// SetCopy makes op a copy between rectangles of one size that are not empty.
func (op *Op) SetCopy(to, from *memory.Rect) {
	op.Kind = Copy
	if !to.Linear() || !from.Linear() {
		op.Kind = CopyBox
	}
	op.Dst, op.Src = placeOf(to), placeOf(from)
	op.Size, op.Extent = to.Bytes(), [3]int{to.Width, to.Height, to.Depth}
}

func placeOf(r *memory.Rect) Place {
	if r.Image != nil {
		at := int(r.Address)
		return Place{Image: r.Image, Origin: [3]int{at % r.Row, at % r.Plane / r.Row, at / r.Plane}}
	}
	layout := r.Layout
	if layout.Dense() { // a single row may be cut from a rectangle whose pitch is beyond the limit
		layout = layout.Packed()
	}
	return Place{Address: r.Address, Host: r.Host, Pitch: layout.Row, LayerPitch: layout.Plane}
}

// Encoder turns copies and fills of rectangles into the operations that a device has.
type Encoder struct {
	Info *Info
	// Emit takes each operation in turn, and must copy it in order to keep it.
	Emit func(*Op) error

	op Op
}

// Copy emits a copy between rectangles of one size, of which at most one is on the host.
func (e *Encoder) Copy(to, from memory.Rect) error {
	if to.Bytes() == 0 {
		return nil
	}
	e.op.SetCopy(&to, &from)
	return e.Emit(&e.op)
}

// CopyStaged emits the copies between staging memory and as many bytes of r, counted row by
// row from an offset.
func (e *Encoder) CopyStaged(r *memory.Rect, offset int, staging []byte, toDevice bool) error {
	for at, part := range r.Parts(offset, offset+len(staging)) {
		to, from := r.Part(part), memory.PackedIn(memory.Region{Host: unsafe.Pointer(&staging[at])}, part)
		if !toDevice {
			to, from = from, to
		}
		if err := e.Copy(to, from); err != nil {
			return err
		}
	}
	return nil
}

// maxBounce bounds the device memory that an operation borrows.
const maxBounce = 16 << 20

// BounceSize returns the size of a bounce buffer for size bytes. It is a multiple of unit.
func BounceSize(size, unit int) int { return min(size, max(1, maxBounce/unit)*unit) }

// CopyThrough emits a copy by way of a bounce buffer in device memory. Without a source, it
// repeats what the bounce buffer holds.
func (e *Encoder) CopyThrough(to, from *memory.Rect, bounce memory.Region) error {
	for start := 0; start < to.Bytes(); start += bounce.Size {
		for _, part := range to.Parts(start, min(start+bounce.Size, to.Bytes())) {
			via := memory.PackedIn(bounce, part)
			if from != nil {
				if err := e.Copy(via, from.Part(part)); err != nil {
					return err
				}
			}
			if err := e.Copy(to.Part(part), via); err != nil {
				return err
			}
		}
	}
	return nil
}
