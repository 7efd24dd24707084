package conformance

import (
	"context"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func TestMemoryOrdersCommands(t *testing.T) {
	for _, across := range []bool{false, true} {
		t.Run(map[bool]string{false: "one queue", true: "two queues"}[across], func(t *testing.T) {
			eachKind(t, func(r *rig) {
				other := r.q
				if across {
					other = r.queue(gust.QueueOptions{})
				}
				x, y, z, host := upload[uint32](r, 1, 2), upload[uint32](r, 0, 0), upload[uint32](r, 0, 0), pinned[uint32](r, 0, 0)
				_, open := r.gate(r.q, x)
				written := r.blend(r.q, x, x, 0)  // 4, 8
				read := r.assign(other, y, x, 10) // after the write
				rewritten := gust.Fill(r.q, x, 7) // after the read
				last := gust.Fill(other, x.Slice(1, 2), 9)
				copied := gust.Copy(r.q, z, x)
				fetched := gust.Copy(other, host, y)
				r.pending(written, read, rewritten, last, copied, fetched)
				open()
				holds(r, z, 7, 9)
				r.complete(fetched)
				equal(r, host.Data(), 14, 18)
			})
		})
	}
}

func TestReadersRunSideBySide(t *testing.T) {
	r := newRig(t)
	x, y := upload[uint32](r, 5), upload[uint32](r, 0)
	_, open := r.gate(r.q, launch.In(x))
	r.complete(r.assign(r.q, y, x, 1))
	holds(r, x, 5)
	holds(r, y, 6)
	writer := gust.Fill(r.q, x, 8)
	r.pending(writer)
	open()
	holds(r, x, 8)
}

func TestAKernelWithASubBufferHasTheBufferToItself(t *testing.T) {
	r := newRig(t)
	step := max(r.dev.Info().ViewAlignment/4, 1)
	x, y := upload(r, make([]uint32, step+1)...), upload[uint32](r, 5)
	user, end := gust.NewUserEvent()
	earlier := gust.Fill(r.q.After(user), x.Slice(0, 1), 1)
	kernel := r.assign(r.q, x.Slice(step, step+1), y, 1)
	if r.dev.Info().ViewAlignment > 0 {
		r.pending(kernel)
	} else {
		r.complete(kernel)
	}
	end(errTest)
	fails(t, earlier.Wait(r.ctx), errTest)
	holds(r, x.Slice(step, step+1), 6)

	user, end = gust.NewUserEvent()
	kernel = r.assign(r.q.After(user), x.Slice(step, step+1), y, 2)
	if later := gust.Fill(r.q, x.Slice(0, 1), 3); r.dev.Info().ViewAlignment > 0 {
		r.pending(later)
	} else {
		r.complete(later)
	}
	end(errTest)
	fails(t, kernel.Wait(r.ctx), errTest)
	holds(r, x.Slice(0, 1), 3)
}

func TestRangesOrderOnlyWhereTheyOverlap(t *testing.T) {
	r := newRig(t)
	r.need(r.dev.Info().ViewAlignment == 0, "views that need no sub-buffer")
	x := upload(r, make([]uint32, 6)...)
	_, open := r.gate(r.q, x.Slice(2, 4))
	r.complete(gust.Fill(r.q, x.Slice(0, 2), 1), gust.Fill(r.q, x.Slice(4, 6), 2), gust.Fill(r.q, x.Slice(3, 3), 3))
	left, right := gust.Fill(r.q, x.Slice(1, 3), 4), gust.Fill(r.q, x.Slice(3, 5), 5)
	r.pending(left, right)
	open()
	holds(r, x, 1, 4, 4, 5, 5, 2)
}

func TestInOrderQueueOrdersEverything(t *testing.T) {
	r := newRig(t)
	q, x, y := r.queue(gust.QueueOptions{InOrder: true}), upload[uint32](r, 0), upload[uint32](r, 0)
	_, open := r.gate(q)
	fill := gust.Fill(q, x, 1)
	release := make(chan struct{})
	task := q.CallHost(func(context.Context) error { <-release; return nil })
	behindTask := gust.Fill(q, y, 2)
	r.pending(fill, task, behindTask)
	open()
	r.complete(fill)
	r.pending(task, behindTask)
	close(release)
	r.complete(behindTask, task)
}

func TestEveryCommandHonoursItsWaitList(t *testing.T) {
	commands := map[string]func(*rig) func(*gust.Queue) error{
		"launch": event(func(r *rig, q *gust.Queue, _, _ *gust.Buffer[uint32]) *gust.Event { return r.touch(q) }),
		"no work": event(func(r *rig, q *gust.Queue, x, y *gust.Buffer[uint32]) *gust.Event {
			return r.assign(q, x.Slice(0, 0), y, 0)
		}),
		"copy":    event(func(_ *rig, q *gust.Queue, x, y *gust.Buffer[uint32]) *gust.Event { return gust.Copy(q, x, y) }),
		"fill":    event(func(_ *rig, q *gust.Queue, x, _ *gust.Buffer[uint32]) *gust.Event { return gust.Fill(q, x, 1) }),
		"marker":  event(func(_ *rig, q *gust.Queue, _, _ *gust.Buffer[uint32]) *gust.Event { return q.Marker() }),
		"barrier": event(func(_ *rig, q *gust.Queue, _, _ *gust.Buffer[uint32]) *gust.Event { return q.Barrier() }),
		"rectangle": event(func(_ *rig, q *gust.Queue, x, y *gust.Buffer[uint32]) *gust.Event {
			return gust.CopyRect(q, gust.Reshape(x, 2, 2).Columns(0, 1), gust.Reshape(y, 2, 2).Columns(1, 2))
		}),
		"host task": event(func(_ *rig, q *gust.Queue, _, _ *gust.Buffer[uint32]) *gust.Event {
			return q.CallHost(func(context.Context) error { return nil })
		}),
		"native work": event(func(_ *rig, q *gust.Queue, _, _ *gust.Buffer[uint32]) *gust.Event {
			return q.Do(func(uintptr) error { return nil })
		}),
		"graph": func(r *rig) func(*gust.Queue) error {
			g := keep(r.q.Capture(func(q *gust.Queue) error { r.touch(q); return nil }))(r)
			return func(q *gust.Queue) error { return q.LaunchGraph(g).Wait(r.ctx) }
		},
		"read": func(r *rig) func(*gust.Queue) error {
			x := upload[uint32](r, 0)
			return func(q *gust.Queue) error { return x.Read(r.ctx, q, make([]uint32, 1)) }
		},
		"write": func(r *rig) func(*gust.Queue) error {
			x := upload[uint32](r, 0)
			return func(q *gust.Queue) error { return x.Write(r.ctx, q, []uint32{1}) }
		},
	}
	r := newRig(t)
	producer := r.queue(gust.QueueOptions{InOrder: true})
	for name, prepare := range commands {
		run := prepare(r)
		user, end := r.userEvent()
		gate, open := r.gate(producer)
		for _, wait := range []struct {
			e    *gust.Event
			open func()
		}{{gate, open}, {user, func() { end(nil) }}} {
			result := make(chan error, 1)
			go func() { result <- run(r.q.After(wait.e)) }()
			receive := func(ctx context.Context) error {
				select {
				case err := <-result:
					return err
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			t.Logf("%s after %v", name, wait.e)
			r.blocked(receive)
			wait.open()
			r.ok(receive(r.ctx))
		}
	}
}

func event(submit func(r *rig, q *gust.Queue, x, y *gust.Buffer[uint32]) *gust.Event) func(*rig) func(*gust.Queue) error {
	return func(r *rig) func(*gust.Queue) error {
		x, y := upload(r, count(4)...), upload(r, count(4)...)
		return func(q *gust.Queue) error { return submit(r, q, x, y).Wait(r.ctx) }
	}
}

// Each of the earlier commands is the last to end in one round, so a barrier that
// misses a stream cannot pass.
func TestBarrierAndMarkerFollowEverything(t *testing.T) {
	r := newRig(t)
	x, host := upload[uint32](r, 0), pinned[uint32](r, 0)
	producer := r.queue(gust.QueueOptions{InOrder: true})
	for last := range 4 {
		user, end := r.userEvent()
		_, openKernel := r.gate(r.q)
		_, openCopy := r.gate(producer, x)
		gust.Copy(r.q, host, x)
		r.touch(r.q.After(user))
		release := make(chan struct{})
		r.q.CallHost(func(context.Context) error { <-release; return nil })
		opens := []func(){openKernel, openCopy, func() { end(nil) }, func() { close(release) }}

		marker := r.q.Marker()
		r.complete(r.touch(r.q)) // a marker holds up nothing
		barrier := r.q.Barrier()
		later := r.touch(r.q)
		for i, open := range opens {
			if i != last {
				open()
			}
		}
		r.pending(later, marker, barrier)
		opens[last]()
		r.complete(later, marker, barrier)
	}
}

func TestMarkerWithAWaitListFollowsOnlyThat(t *testing.T) {
	r := newRig(t)
	r.gate(r.q)
	r.complete(r.q.After(r.touch(r.q)).Marker())
}

func TestWaitListAcrossDevices(t *testing.T) {
	a, b := newRig(t), newRig(t)
	x := upload[uint32](b, 0)
	gate, open := a.gate(a.q)
	fill := gust.Fill(b.q.After(gate), x, 3)
	back := a.touch(a.q.After(fill))
	b.pending(fill, back)
	open()
	a.complete(back)
	holds(b, x, 3)
	fails(t, b.touch(b.q.After(a.failing(a.q))).Wait(b.ctx), errTest)
}

func TestHeldCommandsDoNotHoldUpOthers(t *testing.T) {
	r := newRig(t)
	x := upload[uint32](r, 1)
	user, end := r.userEvent()
	var held []*gust.Event
	for range 20 { // more than a device has hardware queues
		held = append(held, r.touch(r.q.After(user)))
	}
	r.blend(r.q, x, x, 0)
	holds(r, x, 4)
	r.pending(held...)
	end(nil)
	r.complete(held...)
}

func TestHostTasksAreOrderedByMemory(t *testing.T) {
	eachKind(t, func(r *rig) {
		x, host := upload[uint32](r, 2), pinned[uint32](r, 0)
		_, open := r.gate(r.q, x)
		r.blend(r.q, x, x, 1)
		gust.Copy(r.q, host, x)
		task := r.q.CallHost(func(context.Context) error { host.Data()[0] *= 10; return nil }, host)
		back := gust.Copy(r.q, x, host)
		r.pending(task, back)
		open()
		holds(r, x, 90)
	})
}

func TestHostTaskMayUseTheDevice(t *testing.T) {
	r := newRig(t)
	x := upload[uint32](r, 2)
	r.complete(r.q.CallHost(func(context.Context) error { return r.blend(r.q, x, x, 0).Wait(r.ctx) }))
	holds(r, x, 8)
}

func TestCopiesOvertakeOneThatIsHeldUp(t *testing.T) {
	r := newRig(t)
	x, y, hostX, hostY := upload[uint32](r, 1), upload[uint32](r, 2), pinned[uint32](r, 0), pinned[uint32](r, 0)
	_, open := r.gate(r.q, x)
	held := gust.Copy(r.q, hostX, x)
	r.complete(gust.Copy(r.q, hostY, y))
	r.pending(held)
	open()
	r.complete(held)
	equal(r, []uint32{hostX.Data()[0], hostY.Data()[0]}, 1, 2)
}

// Launches that repeat their buffers take a shorter way through the scheduler.
func TestRepeatedLaunchesKeepEveryRule(t *testing.T) {
	eachKind(t, func(r *rig) {
		other := r.queue(gust.QueueOptions{})
		x, y, z := upload[uint32](r, 1), upload[uint32](r, 0), upload[uint32](r, 0)
		repeat := func() (last *gust.Event) {
			for range 3 {
				last = r.blend(r.q, y, x, 0)
			}
			return last
		}
		repeat()
		for _, use := range []launch.Memory{x, launch.In(y)} {
			_, open := r.gate(other, use)
			last := repeat()
			r.pending(last)
			open()
			r.complete(repeat())
		}
		_, open := r.gate(r.q, y)
		repeat()
		r.assign(other, z, y, 0)
		written := gust.Fill(other, x, 0)
		r.pending(written)
		open()
		holds(r, z, (387420489-1)/2) // the sum of 18 powers of 3

		for _, use := range []launch.Memory{x, launch.In(y)} {
			r.complete(repeat())
			user, end := r.userEvent()
			r.touch(other.After(user), use)
			r.pending(repeat())
			end(nil)
		}

		repeat()
		<-r.failing(r.q, x).Done()
		fails(r, repeat().Err(), errTest)
		gust.Fill(r.q, x, 0)
		gust.Fill(r.q, y, 0)
		r.complete(repeat())
		r.ok(x.Close())
		fails(r, repeat().Err(), gust.ErrClosed)
	})
}
