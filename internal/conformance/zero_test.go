package conformance

import (
	"context"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
)

// reused returns a new buffer whose memory a closed one has filled with ones.
func reused(r *rig, n int) *gust.Buffer[uint32] {
	old := must(gust.Alloc[uint32](r.dev, n))(r)
	r.complete(gust.Fill(r.q, old, ^uint32(0)))
	r.ok(old.Close())
	r.eventually("the buffer is cached", func() bool { return r.dev.Stats().Cached > 0 })
	return keep(gust.Alloc[uint32](r.dev, n))(r)
}

func TestBuffersStartZeroed(t *testing.T) {
	const n = 301
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	eachKind(t, func(r *rig) {
		zeros, out := make([]uint32, n), upload(r, count(n)...)
		holds(r, reused(r, n), zeros...)

		b := reused(r, n)
		r.ok(b.Slice(0, 2).Write(r.ctx, r.q, count(2)))
		holds(r, b, append(count(2), zeros[2:]...)...)

		b = reused(r, n)
		r.ok(gust.Reshape(b, 7, 43).Columns(0, 7).Rows(0, 43).Write(r.ctx, r.q, count(n)))
		holds(r, b, count(n)...)

		r.assign(r.q, out, reused(r, n), 5)
		holds(r, out, slices.Repeat([]uint32{5}, n)...)

		b = reused(r, n)
		g := keep(r.q.Capture(func(q *gust.Queue) error { return nilAfter(r.blend(q, b, out, 1)) }))(r)
		r.q.LaunchGraph(g)
		r.q.LaunchGraph(g)
		holds(r, b, slices.Repeat([]uint32{24}, n)...)

		b = reused(r, n)
		fails(r, b.Write(ended, r.q, count(n)), context.Canceled)
		r.ok(gust.ClearFailure(b))
		holds(r, b, zeros...)

		b = reused(r, n)
		holds(r, keep(gust.WrapBuffer[uint32](r.dev, b.Handle(), n, gust.Borrowed()))(r), zeros...)
	})
}

func TestZeroingWaitsForNoOtherWork(t *testing.T) {
	r := newRig(t)
	b, held := reused(r, 4), r.queue(gust.QueueOptions{InOrder: true})
	first := upload(r, count(4)...)
	_, open := r.gate(held)
	copied := gust.Copy(held, first, b)
	holds(r, b, 0, 0, 0, 0)
	r.pending(copied)
	open()
	holds(r, first, 0, 0, 0, 0)
}

func TestManagedMemoryStartsZeroed(t *testing.T) {
	r := newRig(t)
	r.need(r.has.Managed, "managed memory")
	for round := range 4 {
		m, got := must(gust.AllocManaged[uint32](r.dev, 33))(r), count(33)
		if round%2 == 0 {
			r.ok(m.Read(r.ctx, r.q, got))
		} else {
			copy(got, m.UnsafeData())
		}
		equal(r, got, make([]uint32, 33)...)
		r.complete(gust.Fill(r.q, m, 9))
		r.ok(m.Close(), r.dev.Reclaim(r.ctx))
	}
}

func TestImagesStartZeroed(t *testing.T) {
	r := newRig(t)
	r.need(r.has.Images, "images")
	for _, size := range [][]int{{5, 3}, {5, 3}, {301, 299}, {301, 299}, {33, 31, 70}} {
		image := must(gust.AllocImage[uint32](r.dev, size...))(r)
		width, height, depth := image.Size()
		got, want := count(width*height*depth), make([]uint32, width*height*depth)
		want[0] = 1
		r.ok(image.Columns(0, 1).Rows(0, 1).Planes(0, 1).Write(r.ctx, r.q, count(1)), image.Read(r.ctx, r.q, got))
		equal(r, got, want...)
		r.ok(image.Write(r.ctx, r.q, count(len(got))), r.q.Wait(r.ctx), image.Close(), r.dev.Reclaim(r.ctx))
	}
}
