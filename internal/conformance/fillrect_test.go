package conformance

import (
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// cut is a part of a box of 5×4×3 elements: its first and its end along each axis.
type cut [3][2]int

var cuts = []cut{
	{{0, 5}, {0, 4}, {0, 3}}, {{1, 4}, {2, 4}, {1, 3}}, {{1, 4}, {0, 4}, {0, 3}}, {{0, 5}, {1, 3}, {0, 3}},
	{{4, 5}, {0, 4}, {2, 3}}, {{2, 3}, {3, 4}, {0, 3}}, {{1, 3}, {1, 2}, {1, 2}}, {{2, 2}, {0, 4}, {0, 3}},
}

func cutOut[T any](span launch.Span[T], c cut) *gust.Pitched[T] {
	return gust.Reshape(span, 5, 4, 3).Columns(c[0][0], c[0][1]).Rows(c[1][0], c[1][1]).Planes(c[2][0], c[2][1])
}

// paint sets the elements of a box that a cut covers, and returns the box.
func paint[T any](box []T, c cut, value T) []T {
	for z := c[2][0]; z < c[2][1]; z++ {
		for y := c[1][0]; y < c[1][1]; y++ {
			for x := c[0][0]; x < c[0][1]; x++ {
				box[(z*4+y)*5+x] = value
			}
		}
	}
	return box
}

func fillCuts[T comparable](r *rig, value T) {
	r.Helper()
	x, host := upload(r, make([]T, 60)...), pinned(r, make([]T, 60)...)
	var zero T
	for _, c := range cuts {
		want := paint(make([]T, 60), c, value)
		gust.Fill(r.q, x, zero)
		gust.FillRect(r.q, cutOut(x, c), value)
		holds(r, x, want...)
		gust.Fill(r.q, host, zero)
		r.complete(gust.FillRect(r.q, cutOut(host, c), value), r.q.Marker())
		equal(r, host.Data(), want...)
	}
}

func TestFillRectLeavesTheGapsAlone(t *testing.T) {
	eachKind(t, func(r *rig) {
		fillCuts(r, uint8(0x12))
		fillCuts(r, uint16(0x1234))
		fillCuts(r, [3]byte{1, 2, 3})
		fillCuts(r, float32(1.5))
		fillCuts(r, [2]uint32{7, 7})
		fillCuts(r, [3]float32{1, 2, 3})
	})
}

func TestFillRectOfNewAndManagedMemory(t *testing.T) {
	r := newRig(t)
	want := paint(make([]uint32, 60), cuts[1], 7)
	dirty := upload(r, count(60)...)
	r.ok(dirty.Close())
	x := keep(gust.Alloc[uint32](r.dev, 60))(r)
	gust.FillRect(r.q, cutOut(x, cuts[1]), 7)
	holds(r, x, want...)
	if r.has.Managed {
		m, got := keep(gust.AllocManaged[uint32](r.dev, 60))(r), make([]uint32, 60)
		gust.FillRect(r.q, cutOut(m, cuts[1]), 7)
		r.ok(m.Read(r.ctx, r.q, got))
		equal(r, got, want...)
	}
}

func fillImage[T comparable](r *rig, value T) {
	r.Helper()
	image, got := keep(gust.AllocImage[T](r.dev, 5, 4, 3))(r), make([]T, 60)
	for _, c := range cuts[1:] {
		part := image.Columns(c[0][0], c[0][1]).Rows(c[1][0], c[1][1]).Planes(c[2][0], c[2][1])
		loaded, end := r.userEvent() // the fill is held, and must keep its bounce buffer meanwhile
		gust.FillRect(r.q.After(loaded), part, value)
		end(nil)
		r.ok(image.Read(r.ctx, r.q, got))
		equal(r, got, paint(make([]T, 60), c, value)...)
		gust.FillRect(r.q, image, *new(T))
	}
}

func TestFillRectOfImages(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.need(r.has.Images, "images")
		fillImage(r, uint8(0x12))
		fillImage(r, [4]uint8{1, 2, 3, 4})
		fillImage(r, [4]float32{1, 2, 3, 4})

		flat, got := keep(gust.AllocImage[uint32](r.dev, 3, 2))(r), make([]uint32, 6)
		before := r.dev.Stats().Allocated
		g := r.capture(func(q *gust.Queue) { gust.FillRect(q, flat.Columns(1, 3), 7) })
		for range 2 {
			gust.FillRect(r.q, flat, 1)
			r.q.LaunchGraph(g)
			r.ok(flat.Read(r.ctx, r.q, got))
			equal(r, got, 1, 7, 7, 1, 7, 7)
		}
		r.ok(g.Close())
		r.eventually("the bounce buffers are released", func() bool { return r.dev.Stats().Allocated <= before })
	})
}

func TestFillRectIsOrderedAndClearsAFailure(t *testing.T) {
	eachKind(t, func(r *rig) {
		x, y := upload(r, count(4)...), upload(r, count(4)...)
		left, right := gust.Reshape(x, 2, 2).Columns(0, 1), gust.Reshape(x, 2, 2).Columns(1, 2)
		r.complete(gust.FillRect(r.q, left, 0)) // a driver may load its own kernel for this, which would wait for the gate
		_, open := r.gate(r.q, x)
		filled := gust.FillRect(r.q, left, 9)
		copied := gust.Copy(r.q, y, x)
		r.pending(filled, copied)
		open()
		holds(r, y, 9, 2, 9, 4)
		equal(r, []gust.Kind{filled.Kind()}, gust.KindFill)

		fails(r, r.failing(r.q, x).Wait(r.ctx), errTest)
		gust.FillRect(r.q, left, 1)
		r.ok(left.Read(r.ctx, r.q, count(2)))
		fails(r, right.Read(r.ctx, r.q, count(2)), errTest)
		gust.FillRect(r.q, right, 2)
		holds(r, x, 1, 2, 1, 2)
	})
}

func TestFillRectInAGraph(t *testing.T) {
	eachKind(t, func(r *rig) {
		for _, c := range cuts[:len(cuts)-1] {
			x, other := upload(r, make([][4]byte, 60)...), upload(r, make([][4]byte, 61)...)
			value := [4]byte{1, 2, 1, 2}
			want := paint(make([][4]byte, 60), c, value)
			g := r.capture(func(q *gust.Queue) { gust.FillRect(q, cutOut(x, c), value) })
			holds(r, x, make([][4]byte, 60)...)
			r.q.LaunchGraph(g)
			holds(r, x, want...)
			r.ok(gust.Bind(g, x, other.Slice(1, 61)))
			r.q.LaunchGraph(g)
			holds(r, other, slices.Concat([][4]byte{{}}, want)...)
		}
	})
}

// A fill that took an operation for each plane would fill the native queue, and block in the driver.
func TestFillRectOfManyPlanesNeverBlocks(t *testing.T) {
	const planes = 5000
	r := newRig(t)
	x := upload(r, make([]uint32, 2*3*planes)...)
	part := gust.Reshape(x, 2, 3, planes).Columns(0, 1).Rows(0, 2)
	r.complete(gust.FillRect(r.q, part, 1)) // a driver may load its own kernels for this, which would wait for the gate
	_, open := r.gate(r.q, x)
	filled := gust.FillRect(r.q, part, 7)
	r.pending(filled)
	open()
	r.complete(filled)
	holds(r, x, slices.Repeat([]uint32{7, 0, 7, 0, 0, 0}, planes)...)
}

func TestWrongFillRects(t *testing.T) {
	r := newRig(t)
	x, closed := upload(r, count(4)...), upload(r, count(4)...)
	r.ok(closed.Close())
	square := gust.Reshape(x, 2, 2)
	for _, bad := range []gust.Rect[uint32]{nil, (*gust.Pitched[uint32])(nil), (*gust.Image[uint32])(nil), &gust.Image[uint32]{}, square.Rows(1, 3), gust.Reshape(x, 3, 2)} {
		fails(t, gust.FillRect(r.q, bad, 1).Err(), gust.ErrInvalid, "the destination")
	}
	fails(t, gust.FillRect(r.q, gust.Reshape(closed, 2, 2), 1).Err(), gust.ErrClosed)
	stranger := keep(keep(gust.Open("soft"))(t).NewQueue(nil))(t)
	fails(t, gust.FillRect(stranger, square, 1).Err(), gust.ErrWrongContext)
	gust.Fill(r.q, x, 0)
	fails(t, gust.FillRect(nil, square, 1).Err(), gust.ErrInvalid, "queue")
	fails(t, x.Read(r.ctx, r.q, count(4)), gust.ErrDependency)
	_, err := r.q.Capture(func(q *gust.Queue) error {
		return nilAfter(gust.FillRect(q, gust.Reshape(pinned(r, count(4)...), 2, 2), 1))
	})
	fails(t, err, gust.ErrInvalid, "that the device does itself")
	if r.has.Images {
		image := must(gust.AllocImage[uint32](r.dev, 2, 2))(r)
		r.ok(image.Close())
		fails(t, gust.FillRect(r.q, image, 1).Err(), gust.ErrClosed)
	}
}

// Real limits start at 2 GiB, so the test opens the device with a lower one.
func TestRectanglesBeyondThePitchLimit(t *testing.T) {
	candidate := *must(registry.Find(deviceName()))(t)
	candidate.Info.MaxPitch = 16
	dev := keep((*gust.Device)(must(schedule.Open(&candidate, nil, hosttime.Now))(t)), nil)(t)
	r := &rig{T: t, ctx: t.Context(), dev: dev}
	r.q = r.queue(gust.QueueOptions{})
	equal(r, []int{dev.Info().Limits.Pitch}, 16)
	x, y := keep(gust.Alloc[uint32](dev, 10))(t), keep(gust.Alloc[uint32](dev, 10))(t)

	column, packed := gust.Reshape(x, 5, 2).Columns(0, 1), gust.Reshape(y.Slice(0, 2), 1, 2)
	for _, err := range []error{
		column.Read(r.ctx, r.q, count(2)), column.Write(r.ctx, r.q, count(2)), gust.FillRect(r.q, column, 1).Err(),
		gust.CopyRect(r.q, column, packed).Err(), gust.CopyRect(r.q, packed, column).Err(),
	} {
		fails(t, err, gust.ErrInvalid, "20 bytes apart", "at most 16")
	}

	// The limit concerns neither a rectangle without gaps, nor an empty one, nor a single row.
	gust.FillRect(r.q, gust.Reshape(x, 5, 2), 1)
	gust.FillRect(r.q, column.Rows(1, 2), 2)
	r.complete(gust.FillRect(r.q, column.Columns(0, 0), 9))
	gust.FillRect(r.q, gust.Reshape(x.Slice(0, 8), 4, 2).Columns(3, 4), 3)
	gust.CopyRect(r.q, gust.Reshape(y, 5, 2), gust.Reshape(x, 5, 2))
	holds(r, y, 1, 1, 1, 3, 1, 2, 1, 3, 1, 1)
	if dev.Info().Features.Images { // an image has no pitch
		image, got := keep(gust.AllocImage[uint32](dev, 5, 2))(t), make([]uint32, 10)
		gust.FillRect(r.q, image, 4)
		gust.CopyRect(r.q, image.Rows(1, 2).Columns(0, 1), column.Rows(1, 2))
		r.ok(image.Read(r.ctx, r.q, got))
		equal(r, got, 4, 4, 4, 4, 4, 2, 4, 4, 4, 4)
	}
}
