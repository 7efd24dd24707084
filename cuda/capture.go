package cuda

import (
	"cmp"
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// capture is one call of [Context.Capture]. The graph's lock guards it, and its
// streams take that lock for each submission.
type capture struct {
	graph   *Graph
	kept    *kept
	streams []*Stream      // the capture began on the first
	held    lifetime.Holds // on the streams and the graph
	// Querying an event that was recorded in a capture breaks that, and anyone may
	// be waiting for a user's event. So others stand in for those.
	standIns map[*eventState]driver.Event
	culprit  atomic.Pointer[Error]
}

// Capture makes a graph of the work that f submits to s, none of which runs. The
// stream is private to the capture and ends with it. If f fails, Capture returns
// its error as it is.
//
// Meanwhile f and other goroutines can go on using the context: they can allocate,
// close, wait and capture. Only [Context.Wait] waits for the capture to end. What
// needs the host, such as a wait on s or a copy of a Go slice, is refused on s.
func (cu *Context) Capture(f func(s *Stream) error) (g *Graph, err error) {
	failed := holding(cu.lifetime, func() (failed error) {
		if f == nil {
			return failure.Nil("function")
		}
		cu.core.Captures.Count(1)
		defer cu.core.ResumeReleases(cu.lifetime)
		defer cu.core.Captures.Count(-1)
		c := &capture{standIns: make(map[*eventState]driver.Event)}
		defer c.release()
		end, failed := c.begin(cu)
		if failed != nil {
			return failed
		}
		complete := false // stays so if f panics
		defer func() {
			failed = end(complete)
			if failed == nil && complete {
				g = c.graph
			}
		}()
		err = captureThreads.run(func() error { return f(c.streams[0]) })
		complete = err == nil
		return nil
	})
	// A broken capture makes every later call fail, so it says more than f does.
	if failed != nil && (err == nil || errors.Is(failed, ErrCaptureBroken)) {
		return nil, fail("capture", cu, failed)
	}
	return g, err
}

// begin starts the capture. Unless it fails, end must follow.
func (c *capture) begin(cu *Context) (end func(complete bool) error, err error) {
	lib, state := cu.core.Lib, newGraphState(cu.core)
	c.kept = &kept{graph: state}
	state.kept[0], state.capturing = c.kept, true
	s, err := c.newStream(cu)
	if err != nil {
		return nil, err
	}
	// Only this mode is not tied to a thread, and lets other threads allocate.
	if err := lib.StreamBeginCapture(s.handle, driver.StreamCaptureModeRelaxed); err != nil {
		return nil, err
	}
	// The graph is the driver's until the capture ends well.
	var owned driver.Graph
	destroy := func(driver.Graph) error {
		if owned == 0 {
			return nil
		}
		return lib.GraphDestroy(owned)
	}
	c.graph, err = cu.adoptGraph(state, Owned(), func() (driver.Graph, error) {
		_, _, graph, _, err := lib.StreamGetCaptureInfoV2(s.handle, nil)
		return graph, err
	}, destroy)
	if err == nil && !c.held.Add(c.graph.lifetime) {
		err = c.graph.lifetime.ErrClosed()
	}
	if err != nil {
		if graph, _ := lib.StreamEndCapture(s.handle); graph != 0 {
			_ = lib.GraphDestroy(graph)
		}
		return nil, err
	}
	return func(complete bool) (err error) {
		state.timeline.Begin()
		defer state.timeline.End()
		state.capturing = false
		for _, s := range c.streams {
			s.lifetime.Close()
		}
		unjoined := c.join()
		owned, err = lib.StreamEndCapture(s.handle)
		switch {
		case err != nil:
			err = c.broken(err)
		case unjoined != nil:
			err = unjoined
		case c.graph.lifetime.Closed():
			err = c.graph.lifetime.ErrClosed()
		}
		if err != nil || !complete {
			c.graph.lifetime.Close()
		}
		return err
	}, nil
}

// newStream makes a stream that no poller knows of.
func (c *capture) newStream(cu *Context) (*Stream, error) {
	lib := cu.core.Lib
	object, handle, err := adopt(cu.lifetime, "capturing stream", Owned(), lifetime.Prompt, func() (driver.Stream, error) {
		return lib.StreamCreate(driver.StreamNonBlocking)
	}, lib.StreamDestroy)
	if err != nil {
		return nil, err
	}
	if !c.held.Add(object) {
		return nil, object.ErrClosed()
	}
	s := &Stream{cu: cu, core: cu.core, lifetime: object, timeline: c.kept.graph.timeline, capture: c}
	s.attach(handle, true)
	c.streams = append(c.streams, s)
	return s, nil
}

// join brings the forks back to the first stream, and frees the graph's memory there.
func (c *capture) join() (err error) {
	g, origin := c.graph, c.streams[0].handle
	for _, fork := range c.streams[1:] {
		err = cmp.Or(err, g.core.Order(fork.handle, origin))
	}
	for address, freed := range g.allocations {
		if !freed {
			g.allocations[address], err = true, cmp.Or(err, g.core.Lib.MemFreeAsync(address, origin))
		}
	}
	return err
}

func (c *capture) release() {
	for _, s := range c.streams {
		s.lifetime.Close()
	}
	for e, handle := range c.standIns {
		_ = e.core.Lib.EventDestroy(handle)
	}
	c.held.Drop()
}

// suspect notes a call on one of the capture's streams, if it has just broken that.
func (c *capture) suspect(e *Error) {
	_, fromDriver := errors.AsType[driver.Error](e)
	if !fromDriver && e.Op != opForeign || errors.Is(e, driver.ErrStreamCaptureInvalidated) || c.culprit.Load() != nil {
		return
	}
	g := c.graph
	_ = g.locked(func() error {
		if g.capturing {
			if status, _ := g.core.Lib.StreamIsCapturing(c.streams[0].handle); status == driver.StreamCaptureStatusInvalidated {
				c.culprit.CompareAndSwap(nil, e)
			}
		}
		return nil
	})
}

// broken explains why the driver did not end the capture.
func (c *capture) broken(err error) error {
	switch culprit := c.culprit.Load(); {
	case errors.Is(err, driver.ErrStreamCaptureUnjoined):
		return failure.Newf(ErrCaptureBroken, "%w; foreign code brought another stream into the capture, and must make the first wait for it", err)
	case !errors.Is(err, driver.ErrStreamCaptureInvalidated):
		return err
	case culprit != nil:
		return failure.Newf(ErrCaptureBroken, "%w: it was broken by %w; make that call before or after the capture", err, culprit)
	}
	return failure.Newf(ErrCaptureBroken, "%w: a call outside gust broke it, such as a wait for the stream or for the whole context; make that call before or after the capture", err)
}

// standIn returns the native event that e is within the capture.
func (c *capture) standIn(e *Event) (handle driver.Event, err error) {
	handle = c.standIns[e.eventState]
	if handle == 0 {
		handle, err = e.core.Lib.EventCreate(driver.EventDisableTiming)
		if err == nil {
			c.standIns[e.eventState] = handle
		}
	}
	return handle, err
}

func (c *capture) record(s *Stream, e *Event) error {
	switch {
	case e == nil:
		return failure.Nil("event")
	case e.core != s.core || e.lifetime.Closed():
		return errForeign(e.lifetime)
	}
	handle, err := c.standIn(e)
	if err != nil {
		return err
	}
	return s.core.Lib.EventRecord(handle, s.handle)
}

func (c *capture) after(s *Stream, e *Event) error {
	switch handle := c.standIns[e.eventState]; {
	case e.lifetime.Closed():
		return e.lifetime.ErrClosed()
	case handle == 0:
		return failure.Invalidf("%v was not recorded in this capture; to wait for work outside the graph, add an AfterOp", e)
	default:
		return s.core.Lib.StreamWaitEvent(s.handle, handle, 0)
	}
}

// refuseInCapture fails if s is being captured.
func (s *Stream) refuseInCapture(op string) error {
	if s.capture == nil {
		return nil
	}
	return failure.Invalidf("%s cannot be part of a graph; do it before or after the capture", op)
}

var errNotCapturing = failure.Invalidf("the stream is not being captured; call this inside Context.Capture")

// Graph returns the graph that s is being captured into, or nil.
func (s *Stream) Graph() *Graph {
	if s.capture == nil {
		return nil
	}
	return s.capture.graph
}

// Fork returns another stream of the capture, whose work follows that of s so far
// and runs beside its later work. Events order the two. It ends with the capture.
func (s *Stream) Fork() (fork *Stream, err error) {
	err = s.submit(func(uint64) error {
		if s.capture == nil {
			return errNotCapturing
		}
		fork, err = s.capture.newStream(s.cu)
		if err != nil {
			return err
		}
		return s.core.Order(s.handle, fork.handle)
	})
	if err != nil {
		return nil, fail("fork", s, err)
	}
	return fork, nil
}

// Add adds a node to the graph that s is being captured into, in the order of s. It
// is for the nodes that have no call of their own, and for those to be changed later.
func (s *Stream) Add(op Op) (node *Node, err error) {
	if s.capture == nil {
		return nil, fail("add "+op.String(), s, errNotCapturing)
	}
	g, lib := s.capture.graph, s.core.Lib
	err = g.preparing(op, &g.relay, func(p *plan) error {
		return s.submit(func(uint64) error {
			var last *driver.GraphNode
			status, _, _, n, err := lib.StreamGetCaptureInfoV2(s.handle, &last)
			if err != nil || status != driver.StreamCaptureStatusActive {
				return cmp.Or(err, error(driver.ErrStreamCaptureInvalidated))
			}
			node, err = g.add(p, unsafe.Slice(last, n))
			if err != nil {
				return err
			}
			return lib.StreamUpdateCaptureDependenciesV1(s.handle, &node.handle, 1, driver.StreamSetCaptureDependencies)
		})
	})
	if err != nil {
		return nil, fail("add "+op.String(), s, err)
	}
	return node, nil
}

// captureThreads are running the function of a capture.
var captureThreads threadSet

// checkOutsideCapture fails where [cudacore.CaptureGate.Alone] could wait for its own caller.
func checkOutsideCapture() error {
	if captureThreads.has() {
		return failure.Invalidf("it would wait for the capture that it is called from; do it before or after the capture")
	}
	return nil
}
