package cpu

import (
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
)

const (
	maxPattern = 64
	// pieceBytes is one part of a transfer for a team. Every pattern divides it.
	pieceBytes = 128 << 10
	// pieceTime is about what one core takes for a piece that is in its caches.
	pieceTime = 6 * time.Microsecond
	// runBytes is as much of a filled row as stays in the first cache while it is repeated.
	runBytes = 16 << 10
)

// rows is the memory of one side of a transfer.
type rows struct {
	corner            unsafe.Pointer
	pitch, layerPitch int
}

func rowsAt(p *backend.Place) rows {
	switch {
	case p.Image != nil:
		m := p.Image.(*image)
		return rows{unsafe.Add(m.pixels.pointer(), p.Origin[0]+p.Origin[1]*m.pitch+p.Origin[2]*m.layerPitch), m.pitch, m.layerPitch}
	case p.Host != nil:
		return rows{p.Host, p.Pitch, p.LayerPitch}
	}
	return rows{pointerTo(p.Address), p.Pitch, p.LayerPitch}
}

func (r *rows) bytes(x, y, z, n int) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(r.corner, x+y*r.pitch+z*r.layerPitch)), n)
}

// transfer is a copy or a fill of a box. It is a [job], whose parts are pieces of the box's bytes.
type transfer struct {
	to, from             rows
	width, height, depth int
	pattern              []byte          // empty for a copy
	ctx                  context.Context // nil on a stream
}

func (t *transfer) set(op *backend.Op) {
	t.to, t.pattern = rowsAt(&op.Dst), t.pattern[:0]
	t.width, t.height, t.depth = op.Size, 1, 1
	switch op.Kind {
	case backend.Copy:
		t.from = rowsAt(&op.Src)
	case backend.CopyBox:
		t.from = rowsAt(&op.Src)
		t.width, t.height, t.depth = op.Extent[0], op.Extent[1], op.Extent[2]
	case backend.FillRows:
		t.height = op.Extent[1]
		fallthrough
	default:
		t.pattern = append(t.pattern, op.Pattern...)
	}
}

func (t *transfer) size() int { return t.width * t.height * t.depth }

// brief reports whether the transfer takes less time than handing it to another goroutine.
func (t *transfer) brief() bool { return t.size() <= 16<<10 && t.height*t.depth <= 64 }

// do does the whole transfer. It asks for a team only if there are several pieces.
func (t *transfer) do(team func() *team) error {
	pieces := (t.size() + pieceBytes - 1) / pieceBytes
	if pieces == 1 {
		t.cover(0, t.size())
		return nil
	}
	_, err := team().do(t, uint64(pieces), float64(pieceTime), false)
	return err
}

func (t *transfer) run(_ *worker, first, end uint64) error {
	if t.ctx != nil && t.ctx.Err() != nil {
		return t.ctx.Err()
	}
	t.cover(int(first)*pieceBytes, min(int(end)*pieceBytes, t.size()))
	return nil
}

// cover writes the bytes from start to end-1, counted row by row.
func (t *transfer) cover(start, end int) {
	row, x := start/t.width, start%t.width
	y, z := row%t.height, row/t.height
	for left := end - start; left > 0; x = 0 {
		n := min(t.width-x, left)
		if len(t.pattern) == 0 {
			copy(t.to.bytes(x, y, z, n), t.from.bytes(x, y, z, n))
		} else {
			fill(t.to.bytes(x, y, z, n), t.pattern)
		}
		left -= n
		y++
		if y == t.height {
			y, z = 0, z+1
		}
	}
}

func fill(row, pattern []byte) {
	done := copy(row, pattern)
	if done < len(row) && slices.Max(pattern) == 0 {
		clear(row)
		return
	}
	for done < len(row) {
		done += copy(row[done:], row[:min(done, runBytes)])
	}
}

func (d *device) TransferNow(ctx context.Context, op *backend.Op) error {
	t := &transfer{ctx: ctx}
	t.set(op)
	return t.do(func() *team { return new(team) })
}
