package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/launch"
)

// Launch submits a kernel. It checks config against the limits of the device and
// of the kernel, and the arguments against its parameters. Dynamic shared memory
// may be as large as the device allows, with no opting in.
//
// If a Go kernel faults, the stream goes on. The [*launch.FaultError] comes from the waits
// and the later events of s, and from each read of what the kernel was to write or of
// what is made from that, until the memory is overwritten or [ClearFailure] is called.
func (s *Stream) Launch(config launch.Config, call launch.Call) error {
	// The driver's launch evicts this code from the instruction cache, so all that is
	// rare is left to other functions.
	c := (*kernelcall.Call)(&call)
	k, _ := c.Kernel().(*Kernel)
	if k == nil {
		var err error
		if k, err = s.loaded(c); err != nil {
			return err
		}
	}
	if hostThreads.has() || s.capture != nil {
		return s.launchWith(&config, c, nil)
	}
	seq := s.timeline.Begin()
	var shape kernelcall.Shape
	if s.tap == nil && (*kernelcall.Config)(&config).Resolve(&k.limits, &shape) == nil && !shape.Empty() &&
		(!s.lifetime.Closed() && k.lifetime.Reuse(s.timeline, seq) && c.Reuse(s.timeline, seq) && shape.Shared <= k.usualShared || !c.Unzeroed() && s.admit(k, c, &shape, seq) == nil) {
		bridge.SetShape(&s.config, &shape, s.handle)
		var err error
		if k.signature.Compiled != nil {
			err = s.launchCompiled(s.quick, &s.config, k, c, seq)
		} else if err = s.quick.LaunchKernelEx(&s.config, k.handle, s.frame.Pack(c), nil); err == nil && c.Tracked() { // cuLaunchKernel takes 1% longer
			s.noteLaunch(seq, c, nil)
		}
		if err == nil {
			s.timeline.End()
			return nil
		}
	}
	s.timeline.End()
	return s.launchWith(&config, c, nil) // which also says what is wrong
}

// loaded returns the context's form of a Go kernel.
func (s *Stream) loaded(c *kernelcall.Call) (*Kernel, error) {
	if k := s.recent.Load(); k != nil && k.signature.Compiled == c.Compiled() {
		return k, nil
	}
	k, err := s.cu.kernelOf(c)
	s.recent.Store(k)
	return k, fail("launch", s, err)
}

// admit is [Kernel.admit] for the submission seq.
func (s *Stream) admit(k *Kernel, c *kernelcall.Call, shape *kernelcall.Shape, seq uint64) error {
	if s.lifetime.Closed() {
		return s.lifetime.ErrClosed()
	}
	return k.admit(s.core, c, shape, func(object *lifetime.Object) error { return s.use(object, seq) })
}

// admit checks a call of k in a context, and passes use all that it must keep.
func (k *Kernel) admit(in *core, c *kernelcall.Call, shape *kernelcall.Shape, use func(*lifetime.Object) error) error {
	if k.core != in {
		return errForeign(k.lifetime)
	}
	if err := use(k.lifetime); err != nil {
		return err
	}
	if err := k.allowShared(shape.Shared); err != nil {
		return err
	}
	return c.Use(use)
}

func (k *Kernel) allowShared(bytes uint32) error {
	if bytes > k.usualShared {
		return k.optIn()
	}
	return nil
}

// LaunchOptions are the options of [Stream.LaunchWith].
type LaunchOptions struct {
	_ [0]func()

	// Cooperative runs all blocks at once, so that they can wait for each other.
	// [Kernel.Occupancy] says how many fit.
	Cooperative bool
	// Cluster groups the blocks, by that many in x, y and z, so that they can reach
	// each other's shared memory. A zero counts as one. It must divide the grid.
	Cluster [3]int
	// Overlap lets the kernel start once the one before it has triggered its
	// dependents (PTX's griddepcontrol.launch_dependents). It must then wait
	// (griddepcontrol.wait) before it reads that kernel's results.
	Overlap bool
	// Triggered is recorded when every block has triggered its dependents or ended,
	// and Started when every block has started. Both are for [Stream.After] on other
	// streams, which the device may still hold until the kernel ends, as it may the
	// host. They must not be timed.
	Triggered, Started *Event
}

// LaunchWith is [Stream.Launch] with options.
func (s *Stream) LaunchWith(config launch.Config, call launch.Call, opts *LaunchOptions) error {
	return s.launchWith(&config, (*kernelcall.Call)(&call), opts)
}

func (s *Stream) launchWith(config *launch.Config, c *kernelcall.Call, opts *LaunchOptions) error {
	o := valueOf(opts)
	k, err := s.cu.kernelOf(c)
	if err != nil {
		return fail("launch", s, err)
	}
	err = s.submit(func(seq uint64) (err error) {
		var shape kernelcall.Shape
		if err := (*kernelcall.Config)(config).Resolve(&k.limits, &shape); err != nil {
			return err
		}
		if k.signature.Compiled == nil && !shape.Empty() && c.Unzeroed() { // a Go kernel may stop short
			end := s.skipZeroingOf(c)
			defer func() { end(err) }()
		}
		if err := s.admit(k, c, &shape, seq); err != nil {
			return err
		}
		attributes, err := o.attributes(s.cu.device, &shape)
		if err != nil {
			return err
		}
		unlock, err := s.addEvents(&attributes, &o, shape.Empty())
		if err != nil {
			return err
		}
		defer unlock()
		if !shape.Empty() {
			err = s.traced(bridge.Step{Kind: "launch", Name: k.name, Shape: shape}, func() error {
				return s.enqueueLaunch(attributes.config(&shape, s.handle), k, c, seq)
			})
		}
		for _, e := range [...]*Event{o.Triggered, o.Started} {
			if e != nil && err == nil && s.capture == nil {
				e.ticket = s.ticketForEvent(seq)
			}
		}
		return err
	})
	if err != nil {
		return fail("launch "+k.name, s, err)
	}
	return nil
}

func (s *Stream) enqueueLaunch(config *driver.LaunchConfig, k *Kernel, c *kernelcall.Call, seq uint64) error {
	lib := s.core.lib
	if s.capture != nil {
		kept := s.capture.kept
		args, err := kept.arguments(s.cu, &kept.graph.relay, k, c)
		if err == nil {
			err = lib.LaunchKernelEx(config, k.handle, args, nil)
		}
		if err == nil {
			kept.note(c.AppendUses(nil)...)
		}
		return err
	}
	if k.signature.Compiled != nil {
		return s.launchCompiled(lib, config, k, c, seq)
	}
	err := lib.LaunchKernelEx(config, k.handle, s.frame.Pack(c), nil)
	if err == nil {
		s.noteLaunch(seq, c, nil)
	}
	return err
}

// attributeList is the options of a launch in the driver's form.
type attributeList []driver.LaunchAttribute

// add returns the value of a new attribute, to be set at once.
func (l *attributeList) add(id driver.LaunchAttributeID) *driver.LaunchAttributeValue {
	*l = append(*l, driver.LaunchAttribute{ID: id})
	return &(*l)[len(*l)-1].Value
}

func (l attributeList) config(shape *kernelcall.Shape, stream driver.Stream) *driver.LaunchConfig {
	c := &driver.LaunchConfig{Attrs: first(l), NumAttrs: uint32(len(l))}
	bridge.SetShape(c, shape, stream)
	return c
}

// first returns a list as C takes it.
func first[T any](list []T) *T {
	if len(list) == 0 {
		return nil
	}
	return &list[0]
}

func (o *LaunchOptions) attributes(d *Device, shape *kernelcall.Shape) (list attributeList, err error) {
	if o.Cooperative {
		if err := d.require(driver.DeviceAttributeCooperativeLaunch, "cooperative launches"); err != nil {
			return nil, err
		}
		*list.add(driver.LaunchAttributeCooperative).Cooperative() = 1
	}
	if o.Overlap {
		*list.add(driver.LaunchAttributeProgrammaticStreamSerialization).ProgrammaticStreamSerializationAllowed() = 1
	}
	if o.Cluster == [3]int{} {
		return list, nil
	}
	var size [3]uint32
	for i, n := range o.Cluster {
		if n = cmp.Or(n, 1); n < 0 || n > d.info.Multiprocessors*d.info.WarpSize || int(shape.Grid[i])%n != 0 {
			return nil, failure.Invalidf("clusters of %v blocks do not divide the grid of %v; round the grid up", o.Cluster, shape.Grid)
		}
		size[i] = uint32(n)
	}
	*list.add(driver.LaunchAttributeClusterDimension).ClusterDim() = driver.LaunchAttributeValueClusterDim{X: size[0], Y: size[1], Z: size[2]}
	return list, d.require(driver.DeviceAttributeClusterLaunch, "clusters, which need compute capability 9.0")
}

// addEvents adds the events that a launch records, and locks them until unlock.
// For a launch with no work it records them itself.
func (s *Stream) addEvents(list *attributeList, o *LaunchOptions, empty bool) (unlock func(), err error) {
	events := []*Event{o.Triggered, o.Started}
	if o.Started != nil {
		if o.Started == o.Triggered {
			return nil, failure.Invalidf("Triggered and Started are one event; give two")
		}
		if err := s.cu.device.requireDriver(Version{12, 3}, "LaunchOptions.Started"); err != nil {
			return nil, err
		}
	}
	for _, e := range events {
		switch {
		case e == nil:
		case e.core != s.core:
			return nil, errForeign(e.lifetime)
		case e.flags&driver.EventInterprocess != 0 || e.flags&driver.EventDisableTiming == 0 && !e.foreign:
			return nil, failure.Invalidf("a launch cannot record %v, as it is Timed or Interprocess; create a plain one", e)
		}
	}
	if unlock, err = lockEvents(o.Triggered, o.Started); err != nil {
		return nil, err
	}
	for _, e := range events {
		var handle driver.Event
		switch {
		case e == nil:
			continue
		case s.capture != nil:
			handle, err = s.capture.standIn(e)
		default:
			handle = e.surrender()
		}
		if err == nil && empty {
			err = s.core.lib.EventRecord(handle, s.handle)
		}
		switch {
		case err != nil:
			unlock()
			return nil, err
		case e == o.Triggered:
			list.add(driver.LaunchAttributeProgrammaticEvent).ProgrammaticEvent().Event = handle
		default:
			list.add(driver.LaunchAttributeLaunchCompletionEvent).LaunchCompletionEvent().Event = handle
		}
	}
	return unlock, nil
}
