package conformance

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust"
)

func TestTasksUseTheirOwnFullQueue(t *testing.T) {
	const limit, tasks = 4, 60
	r := newRig(t)
	q, x := r.queue(gust.QueueOptions{MaxInFlight: limit}), upload(r, make([]uint32, tasks)...)
	full := make(chan struct{})
	for i := range tasks {
		if i == limit {
			close(full)
		}
		q.WithContext(r.ctx).CallHost(func(ctx context.Context) error {
			<-full
			part, result := x.Slice(i, i+1), make(chan error)
			if i%2 == 0 {
				return gust.Fill(q, part, uint32(i+1)).Wait(ctx)
			}
			go func() { result <- part.Write(ctx, q, []uint32{uint32(i + 1)}) }()
			return <-result
		})
	}
	r.ok(q.Wait(r.ctx))
	holds(r, x, count(tasks)...)
}

// The launcher submits more than the queue and its native queues have room for, and loads
// a kernel, all behind a task that needs its lock.
func TestATaskTakesALockThatTheLauncherHolds(t *testing.T) {
	const launches = 1500
	r := newRig(t)
	x := upload(r, count(1)...)
	var lock sync.Mutex
	lock.Lock()
	r.q.CallHost(func(context.Context) error {
		lock.Lock()
		defer lock.Unlock()
		return nil
	}, x)
	fresh := must(r.load().Kernel("nothing"))(r)
	var last *gust.Event
	for range launches {
		last = r.q.WithContext(r.ctx).Launch(one, fresh.With().Using(x))
	}
	lock.Unlock()
	r.complete(last)
}

func TestAnUnrelatedTaskRaisesNoLimit(t *testing.T) {
	r := newRig(t)
	stop := make(chan struct{})
	defer close(stop)
	r.q.CallHost(func(context.Context) error { <-stop; return nil })
	q := keep(r.q.Device().NewQueue(&gust.QueueOptions{MaxInFlight: 1}))(r)
	gate, open := gust.NewUserEvent()
	defer open(nil)
	q.After(gate).Marker()
	ctx, cancel := context.WithTimeout(r.ctx, 1600*time.Millisecond) // a stall raises a limit after a second
	defer cancel()
	fails(r, q.WithContext(ctx).Marker().Err(), context.DeadlineExceeded)
}
