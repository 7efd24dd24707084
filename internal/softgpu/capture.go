package softgpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// A capture turns the work of some streams into the nodes of a graph.
type capture struct {
	id     uint64
	mode   driver.StreamCaptureMode
	thread goroutine
	graph  *graph
	// callersGraph is set if the caller supplied the graph, which then survives a failure.
	callersGraph bool
	origin       *stream
	// streams holds the origin and the forks, and nothing once the capture ends.
	streams []*stream
	// broken is what all calls return once the capture is invalid.
	broken error
}

// A capturePoint is what an event stands for when it is recorded in a capture.
type capturePoint struct {
	capture  *capture
	frontier []edge
}

func (c *capture) ended() bool { return c.streams == nil }

// end lets the streams run their work again.
func (c *capture) end() {
	for _, s := range c.streams {
		s.capture, s.frontier = nil, nil
	}
	d := c.origin.ctx.d
	c.streams, d.captures = nil, slices.DeleteFunc(d.captures, func(other *capture) bool { return other == c })
}

// abandon ends a capture whose graph nobody gets.
func (c *capture) abandon() {
	c.end()
	if !c.callersGraph {
		c.origin.ctx.d.withdraw(c.graph)
	}
}

// joined reports whether the origin stream depends on all that the forked streams have captured.
func (c *capture) joined() bool {
	followed := map[*node]bool{}
	for queue := slices.Clone(c.origin.frontier); len(queue) > 0; queue = queue[1:] {
		n := queue[0].from
		if !followed[n] {
			followed[n] = true
			queue = append(queue, n.dependencies...)
		}
	}
	return !slices.ContainsFunc(c.streams, func(s *stream) bool {
		return slices.ContainsFunc(s.frontier, func(e edge) bool { return !followed[e.from] })
	})
}

// invalidate breaks the captures because of a call, and returns code as that call's
// error. If there are no captures, it returns nil.
func invalidate(code driver.Error, call string, captures ...*capture) error {
	if len(captures) == 0 {
		return nil
	}
	for _, c := range captures {
		if c.broken == nil {
			c.broken = detailed(driver.ErrStreamCaptureInvalidated, fmt.Errorf("%s broke the capture", call))
		}
	}
	return code
}

func (d *Driver) capturesThat(match func(*capture) bool) []*capture {
	return slices.DeleteFunc(slices.Clone(d.captures), func(c *capture) bool { return !match(c) })
}

// captures returns the captures that any stream of c takes part in.
func (c *gpuContext) captures() []*capture {
	return c.d.capturesThat(func(capture *capture) bool {
		return slices.ContainsFunc(capture.streams, func(s *stream) bool { return s.ctx == c })
	})
}

// uncapturable guards a call that a graph could not replay. If the capture modes of the
// thread and of a running capture forbid the call, it fails and breaks that capture.
func (d *Driver) uncapturable(call string) error {
	if !slices.ContainsFunc(d.captures, func(c *capture) bool { return c.mode != driver.StreamCaptureModeRelaxed }) {
		return nil
	}
	thread := thisGoroutine()
	mode := d.captureModes[thread]
	return invalidate(driver.ErrStreamCaptureUnsupported, call, d.capturesThat(func(c *capture) bool {
		if c.thread == thread {
			return mode != driver.StreamCaptureModeRelaxed && c.mode != driver.StreamCaptureModeRelaxed
		}
		return mode == driver.StreamCaptureModeGlobal && c.mode == driver.StreamCaptureModeGlobal
	})...)
}

// implicitCaptures returns the captures that work in s would implicitly depend on. Only
// the legacy stream has any, since it synchronizes with the blocking streams.
func (s *stream) implicitCaptures() []*capture {
	if s != s.ctx.legacy {
		return nil
	}
	return s.ctx.d.capturesThat(func(c *capture) bool {
		return slices.ContainsFunc(c.streams, func(other *stream) bool { return other.ctx == s.ctx && other.blocking() })
	})
}

func (s *stream) entangled() bool { return len(s.implicitCaptures()) > 0 }

// conflict guards a call on s that cannot be captured. If s is capturing, or depends
// implicitly on a capture, it fails and breaks those captures.
func (s *stream) conflict(call string) error {
	if s.capture != nil {
		return invalidate(driver.ErrStreamCaptureUnsupported, call, s.capture)
	}
	return invalidate(driver.ErrStreamCaptureImplicit, call, s.implicitCaptures()...)
}

func (s *stream) captureNode(c command) {
	s.frontier = []edge{{from: s.ctx.d.attach(s.capture.graph.newNode(c, s.frontier))}}
}

// captureExternal captures an external event's node, and fails outside a capture.
func (s *stream) captureExternal(c command) error {
	if s.capture == nil {
		return driver.ErrIllegalState
	}
	s.captureNode(c)
	return nil
}

// follow makes s depend on a point of a capture, which s joins if it has to.
func (s *stream) follow(p *capturePoint) error {
	c := p.capture
	switch {
	case c.ended():
		return driver.ErrInvalidValue
	case c.broken != nil:
		return c.broken
	case s == s.ctx.legacy:
		return invalidate(driver.ErrStreamCaptureImplicit, "a wait of the legacy stream for a captured event", c)
	case s.capture == nil:
		s.capture = c
		c.streams = append(c.streams, s)
	case s.capture != c:
		return invalidate(driver.ErrStreamCaptureMerge, "a wait for an event of another capture", c, s.capture)
	}
	s.widen(p.frontier)
	return nil
}

// widen adds edges to the frontier. It makes a new slice, since events share the old one.
func (s *stream) widen(edges []edge) {
	s.frontier = slices.Clone(s.frontier)
	for _, e := range edges {
		if !leadsFrom(s.frontier, e.from) {
			s.frontier = append(s.frontier, e)
		}
	}
}

func validCaptureMode(mode driver.StreamCaptureMode) bool {
	return mode >= driver.StreamCaptureModeGlobal && mode <= driver.StreamCaptureModeRelaxed
}

// beginCapture starts to capture into g, or into a new graph if that is nil.
func (d *Driver) beginCapture(scope driver.Context, on driver.Stream, mode driver.StreamCaptureMode, g *graph, frontier []edge) error {
	s, err := d.stream(scope, on)
	switch {
	case err != nil:
		return err
	case !validCaptureMode(mode):
		return driver.ErrInvalidValue
	case s == s.ctx.legacy:
		return driver.ErrStreamCaptureUnsupported
	case s.capture != nil:
		return driver.ErrIllegalState
	}
	c := &capture{id: newHandle().id(), mode: mode, thread: thisGoroutine(), graph: g, callersGraph: g != nil, origin: s, streams: []*stream{s}}
	if g == nil {
		c.graph = d.publish(newGraph(nil))
	}
	s.capture, s.frontier = c, frontier
	d.captures = append(d.captures, c)
	return nil
}

// StreamBeginCapture implements cuStreamBeginCapture.
func (d *Driver) StreamBeginCapture(scope driver.Context, on driver.Stream, mode driver.StreamCaptureMode) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.beginCapture(scope, on, mode, nil, nil)
}

// StreamBeginCaptureToGraph implements cuStreamBeginCaptureToGraph.
func (d *Driver) StreamBeginCaptureToGraph(scope driver.Context, on driver.Stream, h driver.Graph, nodes *driver.GraphNode, data *driver.GraphEdgeData, count uint64, mode driver.StreamCaptureMode) error {
	return change(d, h, func(g *graph) error {
		frontier, err := d.readEdges(g, nodeList{nodes, data, count})
		if err != nil {
			return err
		}
		return d.beginCapture(scope, on, mode, g, frontier)
	})
}

// StreamEndCapture implements cuStreamEndCapture.
func (d *Driver) StreamEndCapture(scope driver.Context, on driver.Stream) (driver.Graph, error) {
	return underLock(d, func() (*stream, error) { return d.stream(scope, on) }, func(s *stream) (_ driver.Graph, err error) {
		c := s.capture
		switch {
		case c == nil:
			return 0, driver.ErrIllegalState
		case s != c.origin:
			return 0, invalidate(driver.ErrStreamCaptureUnmatched, "ending it on a stream that did not begin it", c)
		case c.mode != driver.StreamCaptureModeRelaxed && c.thread != thisGoroutine():
			err = driver.ErrStreamCaptureWrongThread
		case c.broken != nil:
			err = c.broken
		case !c.joined():
			err = driver.ErrStreamCaptureUnjoined
		default:
			c.end()
			return driver.Graph(c.graph.handle), nil
		}
		c.abandon()
		return 0, err
	})
}

// StreamGetCaptureInfo implements cuStreamGetCaptureInfo_v3.
func (d *Driver) StreamGetCaptureInfo(scope driver.Context, on driver.Stream, nodes **driver.GraphNode, data **driver.GraphEdgeData) (status driver.StreamCaptureStatus, id uint64, g driver.Graph, count uint64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.stream(scope, on)
	switch {
	case err != nil:
		return 0, 0, 0, 0, err
	case data != nil && nodes == nil:
		return 0, 0, 0, 0, driver.ErrInvalidValue
	case s.entangled():
		return 0, 0, 0, 0, driver.ErrStreamCaptureImplicit
	case s.capture == nil:
		return driver.StreamCaptureStatusNone, 0, 0, 0, nil
	case s.capture.broken != nil:
		return driver.StreamCaptureStatusInvalidated, s.capture.id, 0, 0, nil
	}
	handles, details := splitEdges(s.frontier)
	switch {
	case data != nil:
		*nodes, *data = unsafe.SliceData(handles), unsafe.SliceData(details)
	case nodes != nil && !plain(details):
		return 0, 0, 0, 0, driver.ErrLossyQuery
	case nodes != nil:
		*nodes = unsafe.SliceData(handles)
	}
	return driver.StreamCaptureStatusActive, s.capture.id, driver.Graph(s.capture.graph.handle), uint64(len(handles)), nil
}

// StreamGetCaptureInfoV2 implements cuStreamGetCaptureInfo_v2.
func (d *Driver) StreamGetCaptureInfoV2(scope driver.Context, on driver.Stream, nodes **driver.GraphNode) (status driver.StreamCaptureStatus, id uint64, g driver.Graph, count uint64, err error) {
	return d.StreamGetCaptureInfo(scope, on, nodes, nil)
}

// StreamIsCapturing implements cuStreamIsCapturing.
func (d *Driver) StreamIsCapturing(scope driver.Context, on driver.Stream) (driver.StreamCaptureStatus, error) {
	status, _, _, _, err := d.StreamGetCaptureInfo(scope, on, nil, nil)
	return status, err
}

// StreamUpdateCaptureDependencies implements cuStreamUpdateCaptureDependencies_v2.
func (d *Driver) StreamUpdateCaptureDependencies(scope driver.Context, on driver.Stream, nodes *driver.GraphNode, data *driver.GraphEdgeData, count uint64, flags uint32) error {
	return d.useStream(scope, on, func(s *stream) error {
		switch {
		case flags&^driver.StreamSetCaptureDependencies != 0:
			return driver.ErrInvalidValue
		case s.capture == nil:
			return driver.ErrIllegalState
		case s.capture.broken != nil:
			return s.capture.broken
		}
		edges, err := d.readEdges(s.capture.graph, nodeList{nodes, data, count})
		if err != nil {
			return err
		}
		if flags == driver.StreamSetCaptureDependencies {
			s.frontier = nil
		}
		s.widen(edges)
		return nil
	})
}

// StreamUpdateCaptureDependenciesV1 implements cuStreamUpdateCaptureDependencies.
func (d *Driver) StreamUpdateCaptureDependenciesV1(scope driver.Context, on driver.Stream, nodes *driver.GraphNode, count uint64, flags uint32) error {
	return d.StreamUpdateCaptureDependencies(scope, on, nodes, nil, count, flags)
}

// ThreadExchangeStreamCaptureMode implements cuThreadExchangeStreamCaptureMode.
func (d *Driver) ThreadExchangeStreamCaptureMode(_ driver.Context, mode *driver.StreamCaptureMode) error {
	if mode == nil || !validCaptureMode(*mode) {
		return driver.ErrInvalidValue
	}
	thread := thisGoroutine()
	d.mu.Lock()
	defer d.mu.Unlock()
	*mode, d.captureModes[thread] = d.captureModes[thread], *mode
	if d.captureModes[thread] == driver.StreamCaptureModeGlobal {
		delete(d.captureModes, thread)
	}
	return nil
}
