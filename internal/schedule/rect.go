package schedule

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// Rect is a rectangle of bytes. Its region starts at its corner, and includes the
// gaps. An image has made-up addresses, as if its pixels lay row after row from 0.
type Rect struct {
	memory.Region
	memory.Layout
	Image *Image // nil for linear memory
}

// Image is what the views of an image share.
type Image struct {
	Native backend.Image
	format backend.ImageFormat
}

// RowOf returns r as a single row.
func RowOf(r memory.Region) Rect {
	return Rect{Region: r, Layout: memory.Box{Width: r.Size, Height: 1, Depth: 1}.Packed()}
}

// NewImage allocates an image of two or three dimensions, whose box is in bytes.
func (dev *Device) NewImage(format backend.ImageFormat, box memory.Box, rank int, initial Initial) (Rect, error) {
	d := dev.d
	if err := d.require(backend.Images, "images"); err != nil {
		return Rect{}, err
	}
	size, most := [3]int{box.Width / format.Size / format.Channels, box.Height, box.Depth}, d.info.MaxImage3D
	if rank == 2 {
		size[2], most = 0, d.info.MaxImage2D
	}
	switch {
	case rank < 2 || box.Bytes() == 0:
		return Rect{}, failure.Invalidf("an image needs a width and a height, and optionally a depth, none of them 0")
	case size[0] > most[0] || size[1] > most[1] || size[2] > most[2]:
		return Rect{}, failure.Invalidf("the device's largest image is %v", most[:rank])
	}
	image := &Image{format: format}
	m, err := dev.allocate("image", box.Bytes(), &d.allocated, func(*Memory) (spec lifetime.Spec, err error) {
		image.Native, err = reclaiming(d, func() (backend.Image, error) {
			return d.adapter.(backend.ImageDevice).NewImage(format, size[0], size[1], size[2])
		})
		if err != nil {
			return spec, err
		}
		return owned.spec("", lifetime.Stalling, image.Native.Close), nil
	})
	r := Rect{m.Region, box.Packed(), image}
	if err == nil && initial == Zeroed {
		d.deferImageZeroing(r)
	}
	return r, err
}

// part returns the part of r that b, which is relative to r's corner, covers.
func (r Rect) part(b memory.Box) Rect {
	r.Width, r.Height, r.Depth = b.Width, b.Height, b.Depth
	if b.Bytes() == 0 { // its corner may lie past the allocation
		r.Size = 0
	} else {
		r.Region = memory.Slice[byte](r.Region, r.Offset(b), r.Offset(b)+r.Span())
	}
	return r
}

// View returns r from i to j-1 along an axis, for elements of that size.
func (r Rect) View(axis memory.Axis, i, j, element int) Rect {
	if r.Err != nil {
		return r
	}
	b, err := r.Cut(axis, i, j, element)
	if err != nil {
		return Rect{Region: memory.BadView(r.Region, fmt.Errorf("%w of %v", err, r.Lifetime))}
	}
	return r.part(b)
}

// SizeText gives the size of r in elements, as errors do.
func (r *Rect) SizeText(element int) string {
	if r.Height == 1 && r.Depth == 1 {
		return fmt.Sprint(r.Width/element, " elements")
	}
	return fmt.Sprintf("%d×%d×%d elements", r.Width/element, r.Height, r.Depth)
}

func (r *Rect) use(access memory.Access) memory.Use {
	return memory.Use{Region: r.Region, Access: access, Rows: r.Gaps()}
}

func (r *Rect) place() backend.Place {
	if r.Image == nil {
		return backend.Place{Address: r.Address, Host: r.Host, Pitch: r.Row, LayerPitch: r.Plane}
	}
	at := int(r.Address)
	return backend.Place{Image: r.Image.Native, Origin: [3]int{at % r.Row, at % r.Plane / r.Row, at / r.Plane}}
}

// describeCopy is for rects of one size that are not empty.
func describeCopy(op *backend.Op, to, from *Rect) {
	op.Kind, op.Dst, op.Src = backend.Copy, to.place(), from.place()
	op.Size, op.Extent = to.Bytes(), [3]int{to.Width, to.Height, to.Depth}
	if to.Image != nil || from.Image != nil || !to.Dense() || !from.Dense() {
		op.Kind = backend.CopyBox
	}
}

// checkOverlap fails if two rects share a byte. Made-up addresses mean nothing
// beyond their allocation.
func (d *device) checkOverlap(a, b *Rect) error {
	related := a.Lifetime == b.Lifetime || d.info.Features&backend.Addresses != 0 && a.Image == nil && b.Image == nil
	if related && a.Size > 0 && a.Region.Overlaps(b.Region) && a.Layout.Overlaps(a.Address, b.Layout, b.Address) {
		return failure.Invalidf("the destination and the source overlap in %v; copy through another buffer", a.Lifetime)
	}
	return nil
}

// Copy submits a copy between rects whose elements have that size.
func (v *Queue) Copy(to, from Rect, element int) *Command {
	if v == nil {
		return Refused(KindCopy, ErrNil("queue"), to.use(memory.Overwrite))
	}
	c, err := v.begin(KindCopy, "")
	q, j := v.q, &v.q.job
	err = cmp.Or(err, q.use("the destination", to.use(memory.Overwrite)), q.use("the source", from.use(memory.Read)))
	if err == nil && (to.Width != from.Width || to.Height != from.Height || to.Depth != from.Depth) {
		err = failure.Invalidf("the destination has %s and the source has %s; take a view of one to match", to.SizeText(element), from.SizeText(element))
	}
	if err == nil {
		err = q.checkOverlap(&to, &from)
	}
	switch j.bytes = to.Bytes(); {
	case err != nil:
	case j.bytes == 0:
		j.op.Kind = backend.Marker
	case to.Host != nil && from.Host != nil: // drivers would do that on the calling thread
		c.work.site, j.task = onHost, hostCopy(to, from)
	default:
		describeCopy(&j.op, &to, &from)
		if from.Host != nil {
			j.class = upload
		} else if to.Host != nil {
			j.class = download
		}
		if v.capture != nil {
			j.copied = &[2]Rect{to, from}
		}
	}
	return v.commit(c, err)
}

func hostCopy(to, from Rect) func(context.Context) error {
	return func(context.Context) error {
		dst, src := hostBytes(to.Host, to.Size), hostBytes(from.Host, from.Size)
		for z := range to.Depth {
			for y := range to.Height {
				copy(dst[z*to.Plane+y*to.Row:][:to.Width], src[z*from.Plane+y*from.Row:])
			}
		}
		return nil
	}
}
