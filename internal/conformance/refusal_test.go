package conformance

import (
	"context"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func TestARefusedCommandFailsWhatItWasToWrite(t *testing.T) {
	r := newRig(t)
	x, closedQueue := upload(r, count(4)...), r.queue(gust.QueueOptions{})
	r.ok(closedQueue.Close())
	copying := func(y, from *gust.Buffer[uint32]) *gust.Graph {
		return keep(r.q.Capture(func(q *gust.Queue) error { return nilAfter(gust.Copy(q, y, from)) }))(r)
	}
	for name, refuse := range map[string]func(y *gust.Buffer[uint32]) *gust.Event{
		"a view past the end":     func(y *gust.Buffer[uint32]) *gust.Event { return gust.Fill(r.q, y.Slice(2, 5), 1) },
		"a view that is reversed": func(y *gust.Buffer[uint32]) *gust.Event { return gust.Fill(r.q, y.Slice(3, 1), 1) },
		"a view of such a view":   func(y *gust.Buffer[uint32]) *gust.Event { return gust.Fill(r.q, y.Slice(4, 9).Slice(0, 0), 1) },
		"an argument":             func(y *gust.Buffer[uint32]) *gust.Event { return r.blend(r.q, y.Slice(0, 5), x, 1) },
		"Using":                   func(y *gust.Buffer[uint32]) *gust.Event { return r.touch(r.q, y.Slice(0, 5)) },
		"a task's list":           func(y *gust.Buffer[uint32]) *gust.Event { return r.failing(r.q, launch.Out(y.Slice(0, 5))) },
		"a bad shape": func(y *gust.Buffer[uint32]) *gust.Event {
			return gust.CopyRect(r.q, gust.Reshape(y, 3, 2), gust.Reshape(x, 2, 2))
		},
		"rows out of range": func(y *gust.Buffer[uint32]) *gust.Event {
			return gust.CopyRect(r.q, gust.Reshape(y, 2, 2).Rows(1, 3), gust.Reshape(x, 2, 2))
		},
		"no queue":       func(y *gust.Buffer[uint32]) *gust.Event { return gust.Copy(nil, y, x) },
		"a closed queue": func(y *gust.Buffer[uint32]) *gust.Event { return gust.Copy(closedQueue, y, x) },
		"a closed graph": func(y *gust.Buffer[uint32]) *gust.Event {
			g := copying(y, x)
			r.ok(g.Close())
			return r.q.LaunchGraph(g)
		},
		"a graph that is bound onto itself": func(y *gust.Buffer[uint32]) *gust.Event {
			g := copying(y, x)
			r.ok(gust.Bind(g, x, y))
			return r.q.LaunchGraph(g)
		},
		"a capture that has ended": func(y *gust.Buffer[uint32]) *gust.Event {
			var late *gust.Queue
			keep(r.q.Capture(func(q *gust.Queue) error { late = q; return nil }))(r)
			return gust.Copy(late, y, x)
		},
	} {
		whole := upload(r, count(6)...)
		y := whole.Slice(0, 4)
		if refuse(y).Err() == nil || y.Read(r.ctx, r.q, count(4)) == nil {
			t.Errorf("%s: the old data was read with no error", name)
		}
		holds(r, whole.Slice(4, 6), 5, 6)
		holds(r, x, count(4)...)
		gust.Copy(r.q, y, x)
		holds(r, whole, count(6)...)
	}
}

func nilAfter(*gust.Event) error { return nil }

func TestAFailureStaysWithinItsRectangle(t *testing.T) {
	eachKind(t, func(r *rig) {
		whole := upload(r, count(12)...)
		grid := gust.Reshape(whole, 4, 3)
		left, right := grid.Columns(0, 3), grid.Columns(3, 4)
		ended, cancel := context.WithCancel(r.ctx)
		cancel()
		fails(r, left.Write(ended, r.q, count(9)), context.Canceled)
		r.ok(right.Read(r.ctx, r.q, count(3)), right.Write(r.ctx, r.q, count(3)), gust.ClearFailure(right))
		r.ok(left.Columns(0, 1).Write(r.ctx, r.q, count(3)), left.Columns(0, 1).Read(r.ctx, r.q, count(3)))
		fails(r, left.Read(r.ctx, r.q, count(9)), context.Canceled)
		r.ok(left.Columns(1, 3).Write(r.ctx, r.q, count(6)))
		holds(r, whole, 1, 1, 2, 1, 2, 3, 4, 2, 3, 5, 6, 3)

		fails(r, left.Write(ended, r.q, count(9)), context.Canceled)
		r.ok(left.Write(r.ctx, r.q, count(9)))
		holds(r, whole, 1, 2, 3, 1, 4, 5, 6, 2, 7, 8, 9, 3)
	})
}

func TestClearFailureKeepsTheContentsAndTheOrder(t *testing.T) {
	eachKind(t, func(r *rig) {
		cache, x := upload(r, count(4)...), upload(r, count(4)...)
		fails(r, r.failing(r.q, cache).Wait(r.ctx), errTest)
		r.ok(gust.ClearFailure(cache.Slice(0, 2)))
		holds(r, cache.Slice(0, 2), 1, 2)
		fails(r, cache.Read(r.ctx, r.q, count(4)), errTest)
		r.ok(gust.ClearFailure(cache))

		loaded, end := r.userEvent()
		gust.Fill(r.q.After(loaded), cache, 7)
		if !r.blend(r.q, cache, x, 1).Cancel() {
			r.Fatal("the kernel was not held")
		}
		r.ok(gust.ClearFailure(cache))
		copied := gust.Copy(r.q, x, cache)
		r.pending(copied)
		end(nil)
		holds(r, x, 7, 7, 7, 7)
		fails(r, gust.ClearFailure(cache.Slice(0, 5)), gust.ErrInvalid)
	})
}

func TestWaitReportsOneUnseenFailureAmongMany(t *testing.T) {
	r := newRig(t)
	for _, others := range []int{64, 5000} {
		var events []*gust.Event
		for range others {
			events = append(events, r.q.After(nil).Marker())
		}
		<-r.failing(r.q).Done()
		for _, e := range events {
			fails(r, e.Err(), gust.ErrInvalid)
		}
		fails(r, r.q.Wait(r.ctx), errTest)
		r.ok(r.q.Wait(r.ctx))
	}
}

func TestACapturingQueueHasNoHandle(t *testing.T) {
	r := newRig(t)
	_, err := r.queue(gust.QueueOptions{InOrder: true}).Capture(func(q *gust.Queue) error {
		_, err := q.Named("a view").Handle()
		fails(r, err, gust.ErrInvalid, "missing from the graph")
		return nil
	})
	fails(r, err, gust.ErrInvalid, "missing from the graph")
}

func TestCancelledCommandsLetGoOfTheirBuffers(t *testing.T) {
	eachKind(t, func(r *rig) {
		weights := upload(r, count(4)...)
		loaded, end := r.userEvent()
		gust.Fill(r.q.After(loaded), weights, 2)
		before := r.dev.Stats().Allocated
		for range 50 {
			y := must(gust.Alloc[uint32](r.dev, 4))(r)
			if !r.blend(r.q, y, weights, 1).Cancel() {
				r.Fatal("the kernel was not held")
			}
			r.ok(y.Close())
		}
		r.eventually("the closed buffers are released", func() bool { return r.dev.Stats().Allocated == before })
		overwritten := gust.Fill(r.q, weights, 3)
		r.pending(overwritten)
		end(nil)
		holds(r, weights, 3, 3, 3, 3)
	})
}

func TestAReadHidesNoFailureFromAnotherQueue(t *testing.T) {
	r := newRig(t)
	other := keep(r.q.Device().NewQueue(nil))(r)
	x, y := upload(r, count(1)...), upload(r, count(1)...)
	<-r.q.CallHost(func(context.Context) error { return errTest }, x).Done()
	<-gust.Copy(other, y, x).Done()
	fails(r, x.Read(r.ctx, r.q, count(1)), errTest)
	r.ok(r.q.Wait(r.ctx))
	fails(r, other.Wait(r.ctx), errTest)
}

func TestMarkersAndBarriersReportAnUnseenFailure(t *testing.T) {
	for _, join := range []func(*gust.Queue) *gust.Event{(*gust.Queue).Marker, (*gust.Queue).Barrier} {
		r := newRig(t)
		r.failing(r.q)
		joined := join(r.q)
		r.complete(gust.Fill(r.q, upload(r, count(1)...), 1))
		fails(r, joined.Wait(r.ctx), errTest)
		r.complete(join(r.q))
		r.ok(r.q.Wait(r.ctx))
	}
}
