package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/launch"
)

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
	k, err := s.cu.load(c)
	if err != nil {
		return fail("launch", s, err)
	}
	err = s.submit(func(seq uint64) (err error) {
		var shape kernelcall.Shape
		if err := (*kernelcall.Config)(config).Resolve(&k.Limits, &shape); err != nil {
			return err
		}
		if k.Compiled == nil && !shape.Empty() && c.Unzeroed() { // a Go kernel may stop short
			end := s.skipZeroingOf(c)
			defer func() { end(err) }()
		}
		if err := s.admit(k, c, seq); err != nil {
			return err
		}
		attributes, err := o.attributes(s.core, &shape)
		if err != nil {
			return err
		}
		unlock, err := s.addEvents(&attributes, &o, shape.Empty())
		if err != nil {
			return err
		}
		defer unlock()
		if !shape.Empty() {
			err = s.traced(backend.Step{Kind: backend.KindLaunch, Name: k.Name, Shape: shape}, func() error {
				if s.capture != nil {
					return s.captureLaunch(k, c, &shape, attributes)
				}
				return s.enqueueLaunch(k, c, &shape, attributes, seq)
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
		return fail("launch "+k.Name, s, err)
	}
	return nil
}

// attributes checks the options that do not concern events, and encodes them.
func (o *LaunchOptions) attributes(in *cudacore.Context, shape *kernelcall.Shape) (cudacore.Attributes, error) {
	options := kernelcall.Options{Cooperative: o.Cooperative, Overlap: o.Overlap, Cluster: o.Cluster}
	if err := in.Device.Info().CheckOptions(&options, shape); err != nil {
		return nil, err
	}
	return cudacore.AttributesOf(&options, shape)
}

// addEvents adds the events that a launch records, and locks them until unlock.
// For a launch with no work it records them itself.
func (s *Stream) addEvents(list *cudacore.Attributes, o *LaunchOptions, empty bool) (unlock func(), err error) {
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
	unlock, err = lockEvents(o.Triggered, o.Started)
	if err != nil {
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
			err = s.native.Record(handle)
		}
		switch {
		case err != nil:
			unlock()
			return nil, err
		case e == o.Triggered:
			list.Add(driver.LaunchAttributeProgrammaticEvent).ProgrammaticEvent().Event = handle
		default:
			list.Add(driver.LaunchAttributeLaunchCompletionEvent).LaunchCompletionEvent().Event = handle
		}
	}
	return unlock, nil
}
