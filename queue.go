package gust

import (
	"context"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/schedule"
)

// Queue takes commands for a device. Each follows the earlier commands, of any
// queue, that write what it reads or that use what it writes. Otherwise they may
// run side by side.
//
// Submitting returns at once, unless the queue is full: then it waits, in Go, for
// room. It never returns an error. What is wrong with a command fails its event.
//
// [Queue.After], [Queue.WithContext] and [Queue.Named] return views, which submit
// to the same queue.
type Queue schedule.Queue

func (q *Queue) inner() *schedule.Queue { return (*schedule.Queue)(q) }

// QueueOptions are the options of [Device.NewQueue].
type QueueOptions struct {
	_ [0]func()

	// InOrder runs each command after the one before, on one native queue.
	InOrder bool
	// Timed gives events their [Event.Times], and lets package trace record the queue.
	Timed bool
	// DiscardEvents makes a native event only when something needs one, which saves a
	// little time for each command. Events still work, but waiting for one may also
	// wait for commands that were submitted after it. It conflicts with Timed.
	DiscardEvents bool
	// Priority is higher for lower numbers, and 0 is the default. The device clamps
	// it to its range.
	Priority int
	// MaxInFlight bounds the commands that are admitted and have not ended. The
	// default is 1024. A queue goes past it where a host task could otherwise never end.
	MaxInFlight int
}

func (opts *QueueOptions) inner() schedule.QueueOptions {
	o := valueOf(opts)
	return schedule.QueueOptions{InOrder: o.InOrder, Timed: o.Timed, DiscardEvents: o.DiscardEvents, Priority: o.Priority, MaxInFlight: o.MaxInFlight}
}

// NewQueue creates a queue.
func (d *Device) NewQueue(opts *QueueOptions) (*Queue, error) {
	q, err := d.inner().NewQueue(opts.inner())
	return (*Queue)(q), err
}

// WrapQueue makes an in-order Queue from a native one of the device's context. If
// it is [Borrowed], Close waits for its commands.
func (d *Device) WrapQueue(handle uintptr, own Ownership, opts *QueueOptions) (*Queue, error) {
	q, err := d.inner().WrapQueue(handle, lifetime.Ownership(own), opts.inner())
	return (*Queue)(q), err
}

// After returns a view and, unlike a CUDA stream's After, orders nothing by itself. The
// commands that are submitted through the view also wait for events, and fail if one
// of those does. The events may be of any device.
func (q *Queue) After(events ...*Event) *Queue {
	// An *Event converts to a *Command, but Go has no such conversion for a slice of them.
	view := q.inner().After(*(*[]*schedule.Command)(unsafe.Pointer(&events)))
	return (*Queue)(&view)
}

// WithContext returns a view whose commands give up, and fail with the error of ctx,
// if that ends before they reach the device: while they wait for room in the queue,
// or are held for something on the host.
func (q *Queue) WithContext(ctx context.Context) *Queue {
	view := q.inner().WithContext(ctx)
	return (*Queue)(&view)
}

// Named returns a view whose commands have that name, in errors and in traces.
func (q *Queue) Named(name string) *Queue {
	view := q.inner().Named(name)
	return (*Queue)(&view)
}

// Marker submits a command that does nothing, and ends after its wait list, or
// without one, after all the earlier commands of the queue.
func (q *Queue) Marker() *Event { return (*Event)(q.inner().Marker(backend.KindMarker)) }

// Barrier submits a command that follows all the earlier ones of the queue and its
// wait list, and that all the later ones follow. It orders them, and no more: it
// passes no failure on to them.
func (q *Queue) Barrier() *Event { return (*Event)(q.inner().Marker(backend.KindBarrier)) }

// Wait waits for the commands submitted so far. It returns the failures among them
// that nobody has looked at, each first cause once. It describes 64, and counts the rest.
func (q *Queue) Wait(ctx context.Context) error { return q.inner().Wait(ctx) }

// QueueStats counts a queue's commands at one moment.
type QueueStats struct {
	Waiting          int    // for room in the queue
	Queued           int    // admitted, and held on the host
	Submitted        int    // on the device, or running as host tasks
	Complete, Failed uint64 // since the queue was made
}

// Stats counts the queue's commands.
func (q *Queue) Stats() QueueStats { return QueueStats(q.inner().Stats()) }

// Device returns the device that made the queue.
func (q *Queue) Device() *Device { return (*Device)(q.inner().Device()) }

// Handle returns the native queue of an in-order queue, which is valid until Close.
// Commands that are held on the host are not in it yet: [Queue.Do] waits for them.
// Inside [Queue.Capture] it fails, and so does the capture.
func (q *Queue) Handle() (uintptr, error) { return q.inner().Handle() }

// String names the queue as errors do.
func (q *Queue) String() string { return q.inner().String() }

// Close closes the queue and its views. Its commands go on, and their events stay valid.
// It returns the faults of Go kernels that have happened and that nobody has seen.
//
// Closing a view closes the whole queue, whereas a buffer's view cannot be closed. So
// q = q.Named("a") can be followed by a deferred q.Close().
func (q *Queue) Close() error { return q.inner().Close() }
