package gust

import (
	"context"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/launch"
)

// CallHost submits a host task, which runs on a goroutine of its own and is ordered by
// the memory that it lists, as a kernel is by its arguments. Its error or its panic
// fails its event. It gets the context of [Queue.WithContext].
//
// It may use gust, but must not wait for a command that follows it. Its own submissions
// do not wait for room behind it, and no lock that it takes can deadlock a submitter.
func (q *Queue) CallHost(task func(context.Context) error, uses ...launch.Memory) *Event {
	return (*Event)(q.inner().Go(task, uses))
}

// Do submits native work, such as a vendor library's, which is ordered by the memory
// that it lists. It waits until the command can go to the device, and then calls f
// with a native in-order queue, to which f submits without waiting. On Level Zero, f
// must not use the device's queues or events.
func (q *Queue) Do(f func(handle uintptr) error, uses ...launch.Memory) *Event {
	var submit func(backend.Stream) error
	if f != nil {
		submit = func(stream backend.Stream) error {
			if exclusive, ok := stream.(backend.ExclusiveStream); ok {
				return exclusive.Lend(f)
			}
			return f(stream.Handle())
		}
	}
	return (*Event)(q.inner().Native(submit, uses))
}
