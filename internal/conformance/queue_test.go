package conformance

import (
	"context"
	"sync"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func TestAdmission(t *testing.T) {
	r := newRig(t)
	q := r.queue(gust.QueueOptions{MaxInFlight: 2, InOrder: true})
	_, open := r.gate(q)
	r.touch(q)
	r.blocked(func(ctx context.Context) error {
		err := r.touch(q.WithContext(ctx)).Err()
		fails(t, err, context.DeadlineExceeded, "room")
		return err
	})

	admitted := make(chan *gust.Event, 3)
	for i := range cap(admitted) {
		go func() { admitted <- r.touch(q) }()
		r.eventually("it waits for room", func() bool { return q.Stats().Waiting == i+1 })
	}
	if stats := q.Stats(); stats.Queued+stats.Submitted != 2 || stats.Failed != 1 || r.dev.Stats().InFlight != 2 {
		t.Errorf("a full queue has %+v, and its device %+v", stats, r.dev.Stats())
	}
	open()
	r.complete(<-admitted, <-admitted, <-admitted)
	if stats := q.Stats(); stats != (gust.QueueStats{Complete: 5, Failed: 1}) {
		t.Errorf("an idle queue has %+v", stats)
	}
}

func TestCloseWakesThoseWhoWaitForRoom(t *testing.T) {
	r := newRig(t)
	q := r.queue(gust.QueueOptions{MaxInFlight: 1})
	r.gate(q)
	refused := make(chan *gust.Event)
	go func() { refused <- r.touch(q) }()
	r.eventually("it waits for room", func() bool { return q.Stats().Waiting == 1 })
	r.ok(q.Close())
	fails(t, (<-refused).Err(), gust.ErrClosed)
}

// A driver would block the submitter in C, long before the last of these.
func TestDeepQueueNeverBlocks(t *testing.T) {
	t.Run("untimed", func(t *testing.T) { deepQueue(newRig(t), false) })
	t.Run("timed", func(t *testing.T) { deepQueue(newRig(t), true) })
}

func deepQueue(r *rig, timed bool) {
	const n = 3000
	q, x := r.queue(gust.QueueOptions{MaxInFlight: n + 1, InOrder: true, Timed: timed}), upload[uint32](r, 0)
	_, open := r.gate(q)
	add := r.kernel("assign").With(x, x, 1, 1)
	for range n {
		q.Launch(one, add)
	}
	if stats := q.Stats(); r.ctx.Err() != nil || stats.Queued == 0 || stats.Queued+stats.Submitted != n+1 {
		r.Errorf("the queue has %+v (%v)", stats, r.ctx.Err())
	}
	open()
	holds(r, x, n)
}

func TestCancel(t *testing.T) {
	r := newRig(t)
	x, y := upload[uint32](r, 1), upload[uint32](r, 2)
	user, end := r.userEvent()
	ctx, cancel := context.WithCancel(r.ctx)
	byCall, byContext, kept := gust.Fill(r.q.After(user), x, 3), r.touch(r.q.After(user).WithContext(ctx)), r.blend(r.q.After(user), y, y, 0)
	dependent := r.blend(r.q, x, x, 0)
	if !byCall.Cancel() || byCall.Cancel() {
		t.Error("a held command is not cancelled exactly once")
	}
	cancel()
	for _, e := range []*gust.Event{byCall, byContext, dependent, r.touch(r.q.WithContext(ctx))} {
		fails(t, e.Wait(r.ctx), context.Canceled)
	}
	if stats := r.q.Stats(); stats.Queued != 1 {
		t.Errorf("one command is left, and the queue has %+v", stats)
	}
	end(nil)
	holds(r, y, 8)
	if kept.Cancel() {
		t.Error("a complete command was cancelled")
	}
	r.ok(r.q.Wait(r.ctx))
}

func TestSubmittedCommandOutlastsItsContext(t *testing.T) {
	r := newRig(t)
	r.needDeviceGates()
	ctx, cancel := context.WithCancel(r.ctx)
	gate, open := r.gate(r.q.WithContext(ctx))
	if cancel(); gate.Cancel() {
		t.Error("a running kernel was cancelled")
	}
	r.pending(gate)
	open()
	r.complete(gate)
}

func TestCancelledTransferLeavesTheSliceAlone(t *testing.T) {
	eachKind(t, func(r *rig) {
		x, host := upload[uint32](r, 5), []uint32{0}
		_, open := r.gate(r.q, x)
		r.blocked(func(ctx context.Context) error { return x.Read(ctx, r.q, host) })
		open()
		holds(r, x, 5)
		r.ok(r.q.Wait(r.ctx))
		equal(r, host, 0)
	})
}

func TestPriorities(t *testing.T) {
	r := newRig(t)
	x := upload[uint32](r, 0)
	for _, priority := range []int{-1 << 40, -1, 1, 1 << 40} {
		r.assign(r.queue(gust.QueueOptions{Priority: priority}), x, x, 1)
	}
	holds(r, x, 4)
}

func TestWrappedQueueSharesItsOrder(t *testing.T) {
	r := newRig(t)
	r.needDeviceGates()
	owner := r.queue(gust.QueueOptions{InOrder: true})
	handle := must(owner.Handle())(t)
	_, err := r.dev.WrapQueue(handle, gust.Borrowed(), &gust.QueueOptions{Priority: -1})
	fails(t, err, gust.ErrInvalid, "Priority")
	wrapped := keep(r.dev.WrapQueue(handle, gust.Borrowed(), nil))(t)
	_, open := r.gate(owner)
	behind := r.touch(wrapped)
	r.pending(behind)
	open()
	r.complete(behind)
	r.ok(wrapped.Close())
	r.complete(r.touch(owner), owner.Do(func(got uintptr) error {
		equal(r, []uintptr{got}, handle)
		return nil
	}))
}

// Some runtimes keep the arguments in the kernel object.
func TestOneKernelFromManyGoroutines(t *testing.T) {
	r := newRig(t)
	const workers, launches = 6, 100
	stride := max(r.dev.Info().ViewAlignment/4, 1)
	x, assign := upload(r, make([]uint32, workers*stride)...), r.kernel("assign")
	var group sync.WaitGroup
	for i := range workers {
		q, mine := r.queue(gust.QueueOptions{InOrder: i%2 == 0}), x.Slice(i*stride, i*stride+1)
		group.Go(func() {
			for range launches {
				q.Launch(launch.Over(1), assign.With(mine, mine, i+1, 1))
			}
		})
	}
	group.Wait()
	for i := range workers {
		holds(r, x.Slice(i*stride, i*stride+1), uint32(launches*(i+1)))
	}
}

func TestLaunchShapes(t *testing.T) {
	r := newRig(t)
	equal(r, r.module.Kernels(), kernelNames...)
	for _, c := range []struct {
		config               launch.Config
		width, height, depth int
	}{
		{launch.Grid(3).Block(5), 15, 1, 1},
		{launch.Grid(2, 3).Block(4, 2), 8, 6, 1},
		{launch.Grid(2, 1, 3).Block(2, 3, 2), 4, 3, 6},
		{launch.Over3(7, 3, 1).Block(4, 2, 1), 8, 4, 1},
	} {
		var want []uint32
		for i := range c.width * c.height * c.depth {
			want = append(want, uint32(i%c.width+100*(i/c.width%c.height)+10000*(i/c.width/c.height)))
		}
		out := upload(r, make([]uint32, len(want))...)
		r.q.Launch(c.config, r.kernel("locate").With(out, c.width, c.height))
		holds(r, out, want...)
	}
}
