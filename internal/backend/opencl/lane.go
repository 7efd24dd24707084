package opencl

import (
	"cmp"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/idle"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

type lane struct {
	d     *device
	queue cl.CommandQueue
	owned bool
	probe idle.Probe

	// Only Submit uses these.
	frame kernelcall.Frame
	waits []cl.Event
}

func (d *device) newQueue(opts backend.StreamOptions) (cl.CommandQueue, error) {
	var flags uint64
	if opts.Timed {
		flags = cl.QueueProfilingEnable
	}
	if d.version < 200 {
		return d.lib.CreateCommandQueue(d.context, d.id, flags)
	}
	properties := []uint64{cl.QueueProperties, flags, 0}
	if d.info.Features&backend.Priorities != 0 && opts.Priority != 0 {
		priority := uint64(cl.QueuePriorityLowKHR)
		if opts.Priority < 0 {
			priority = cl.QueuePriorityHighKHR
		}
		properties = append(properties[:2], cl.QueuePriorityKHR, priority, 0)
	}
	return d.lib.CreateCommandQueueWithProperties(d.context, d.id, &properties[0])
}

func (d *device) newLane(queue cl.CommandQueue, owned bool) *lane {
	l := &lane{d: d, queue: queue, owned: owned}
	l.probe.Marker = func() (backend.Event, error) {
		m := d.newMark()
		return l.flush(m, d.lib.EnqueueMarkerWithWaitList(queue, 0, nil, &m.event))
	}
	return l
}

func (d *device) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	queue, err := d.newQueue(opts)
	if err != nil {
		return nil, err
	}
	return d.newLane(queue, true), nil
}

func (d *device) WrapStream(handle uintptr, opts backend.StreamOptions, owned bool) (backend.Stream, error) {
	q := about(d.lib.GetCommandQueueInfo, cl.CommandQueue(handle))
	if err := d.owns(q, cl.QueueContext); err != nil {
		return nil, err
	}
	switch flags, err := ask[uint64](q, cl.QueueProperties); {
	case err != nil:
		return nil, err
	case flags&cl.QueueOutOfOrderExecModeEnable != 0:
		return nil, failure.Invalidf("the command queue is out of order; wrap an in-order one")
	case opts.Timed && flags&cl.QueueProfilingEnable == 0:
		return nil, failure.Invalidf("the command queue cannot be profiled; create it with CL_QUEUE_PROFILING_ENABLE")
	}
	l := d.newLane(cl.CommandQueue(handle), owned)
	l.probe.Expose()
	return l, nil
}

// order is the last three arguments of a clEnqueue function.
type order struct {
	n           uint32
	waits, done *cl.Event
	first       *cl.Event // for the first of several commands, if the operation is timed
}

// next returns the order for one of the several commands that make an operation.
func (o *order) next(last bool) order {
	part := order{n: o.n, waits: o.waits, done: o.first}
	if last {
		part.done = o.done
	}
	*o = order{done: o.done}
	return part
}

func (l *lane) Submit(op *backend.Op, after []backend.Event, marking backend.EventKind) (backend.Event, error) {
	var o order
	if len(after) > 0 {
		l.waits = l.waits[:0]
		for _, m := range after {
			l.waits = append(l.waits, m.(*mark).event)
		}
		o.n, o.waits = uint32(len(after)), &l.waits[0]
	}
	var m *mark
	if marking != backend.NoEvent {
		m = l.d.newMark()
		if o.done = &m.event; marking == backend.Timed {
			o.first = &m.first
		}
	}
	var err error
	switch kind := op.Kind; {
	case kind == backend.Launch:
		err = l.launch(op, o)
	case kind == backend.Copy:
		err = l.copy(op, o)
	case kind == backend.CopyBox:
		err = l.copyBox(op, o)
	case kind == backend.Fill:
		err = l.fill(op, o)
	case kind == backend.Prefetch && l.d.version >= 210 && isPointer(&op.Dst):
		err = l.prefetch(op, o)
	default: // OpenCL takes no advice
		err = l.d.lib.EnqueueMarkerWithWaitList(l.queue, o.n, o.waits, o.done)
	}
	l.probe.Submitted()
	return l.flush(m, err)
}

// flush starts what has been enqueued, and returns m unless anything failed.
func (l *lane) flush(m *mark, err error) (backend.Event, error) {
	if err = cmp.Or(err, l.d.lib.Flush(l.queue)); m == nil {
		return nil, err
	}
	if err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

func (l *lane) launch(op *backend.Op, o order) error {
	k, shape := op.Kernel.Native.(*kernel), &op.Shape
	if err := k.Check(shape, k.hasLocal); err != nil {
		return err
	}
	var global, local [3]uint64
	for i := range local {
		local[i] = uint64(shape.Block[i])
		global[i] = uint64(shape.Grid[i]) * local[i]
	}
	values := unsafe.Slice(l.frame.Pack(&op.Call), len(op.Kernel.Params))

	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.setArguments(values, op.Kernel.Params, uint64(shape.Shared)); err != nil {
		return err
	}
	return l.d.lib.EnqueueNDRangeKernel(l.queue, k.handle, 3, nil, &global[0], &local[0], o.n, o.waits, o.done)
}

func (l *lane) Idle() (bool, error) { return l.probe.Idle() }

func (l *lane) Handle() uintptr {
	l.probe.Expose()
	return uintptr(l.queue)
}

func (l *lane) Close() {
	l.probe.Close()
	if l.owned {
		_ = l.d.lib.ReleaseCommandQueue(l.queue)
	}
}
