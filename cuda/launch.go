package cuda

import (
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/ffi"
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
	// rare is left to launchWith, which also says what is wrong.
	c := (*kernelcall.Call)(&call)
	k := c.Kernel()
	if k != nil && k.Compiled != nil {
		k = s.recentGoKernel(k)
	}
	if k == nil || hostThreads.has() || s.capture != nil {
		return s.launchWith(&config, c, nil)
	}
	seq := s.timeline.Begin()
	var shape kernelcall.Shape
	plain := s.tap == nil && !s.lifetime.Closed() && (*kernelcall.Config)(&config).Resolve(&k.Limits, &shape) == nil && !shape.Empty()
	admitted := plain && (c.Reuse(k, s.timeline, seq) || !c.Unzeroed() && s.admit(k, c, seq) == nil)
	if !admitted {
		s.timeline.End()
		return s.launchWith(&config, c, nil)
	}
	var err error
	if k.Compiled == nil && !c.Tracked() {
		var native *ffi.Frame // this is s.native.Launch, without the cost of returning from it
		native, err = s.native.Prepare(k, c, &shape, 0, nil)
		if err == nil && (native == nil || uint32(native.Call()) != 0) {
			err = s.native.LaunchPrepared(k, c)
		}
	} else {
		err = s.enqueueLaunch(k, c, &shape, nil, seq)
	}
	s.timeline.End()
	if err != nil {
		return fail("launch "+k.Name, s, err)
	}
	return nil
}

// recentGoKernel returns the context's form of a Go kernel, or nil if it is not loaded yet or
// needs more checks.
func (s *Stream) recentGoKernel(called *kernelcall.Kernel) *kernelcall.Kernel {
	compiled := called.Compiled
	if k := s.recent.Load(); k != nil && k.Compiled == compiled && called.Lifetime == nil {
		return k
	}
	switch {
	case compiled.Watched():
		return nil
	case called.Lifetime != nil:
		return called
	}
	loaded, _ := s.cu.compiled.Load(compiled)
	k, _ := loaded.(*kernelcall.Kernel)
	s.recent.Store(k)
	return k
}

// admit is [admit] for the submission seq.
func (s *Stream) admit(k *kernelcall.Kernel, c *kernelcall.Call, seq uint64) error {
	return admit(s.core, k, c, func(object *lifetime.Object) error { return s.use(object, seq) })
}

// admit checks a call of k in a context, and passes to use each object that the launch needs.
func admit(in *cudacore.Context, k *kernelcall.Kernel, c *kernelcall.Call, use func(*lifetime.Object) error) error {
	if k.Lifetime.Domain() != &in.Domain {
		return errForeign(k.Lifetime)
	}
	if err := use(k.Lifetime); err != nil {
		return err
	}
	return c.Use(use)
}

// enqueueLaunch gives a launch to the driver outside a capture. A Go kernel gets a report of its own.
func (s *Stream) enqueueLaunch(k *kernelcall.Kernel, c *kernelcall.Call, shape *kernelcall.Shape, attributes cudacore.Attributes, seq uint64) error {
	if k.Compiled == nil {
		err := s.native.Launch(k, c, shape, 0, attributes)
		if err == nil && c.Tracked() {
			s.noteLaunch(seq, c)
		}
		return err
	}
	var report *program.Report
	if !k.Prints {
		report = s.journal.SpareReport()
	}
	if report == nil {
		var err error
		report, err = s.core.Reports.Get(k.Prints)
		if err != nil {
			return err
		}
	}
	if err := s.native.Launch(k, c, shape, report.Address, attributes); err != nil {
		report.Release()
		return err
	}
	s.claims = c.AppendClaims(s.claims[:0])
	if k.Prints {
		s.journal.Enter(seq, s.claims, report)
	} else {
		s.journal.EnterLaunch(seq, s.claims, report)
	}
	return nil
}

// captureLaunch is enqueueLaunch inside a capture.
func (s *Stream) captureLaunch(k *kernelcall.Kernel, c *kernelcall.Call, shape *kernelcall.Shape, attributes cudacore.Attributes) error {
	s.native.BreakChain() // a graph's edges stay ordinary until it is instantiated
	kept := s.capture.kept
	relay, err := kept.graph.relay.lend(s.cu, k, kept)
	if err == nil {
		err = s.native.Launch(k, c, shape, relay, attributes)
	}
	if err == nil {
		kept.note(c.AppendUses(nil)...)
	}
	return err
}
