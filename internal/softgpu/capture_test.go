package softgpu_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
)

const relaxed = driver.StreamCaptureModeRelaxed

func (r *rig) capture(work func(driver.Stream)) driver.Graph {
	r.Helper()
	s := r.stream()
	r.ok(r.StreamBeginCapture(s, relaxed))
	work(s)
	return keep(r, must(r.StreamEndCapture(s)), r.GraphDestroy)
}

// ending makes a call during a capture, and returns its error and the capture's.
func (r *rig) ending(mode driver.StreamCaptureMode, call func(driver.Stream) error) (err, end error) {
	r.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := r.stream()
	r.ok(r.StreamBeginCapture(s, mode))
	err = call(s)
	g, end := r.StreamEndCapture(s)
	if end == nil {
		r.ok(r.GraphDestroy(g))
	}
	return err, end
}

// breaking returns the error of a call, which must break the capture.
func (r *rig) breaking(mode driver.StreamCaptureMode, call func(driver.Stream) error) error {
	r.Helper()
	err, end := r.ending(mode, call)
	r.expect(end, driver.ErrStreamCaptureInvalidated)
	return err
}

func TestCapturedWorkRunsOnlyWhenLaunched(t *testing.T) {
	r := newRig(t)
	c, p, digit, fork := r.cell(), r.alloc(4), r.warm("append"), r.stream()
	g := r.capture(func(s driver.Stream) {
		r.ok(r.MemsetD32Async(p, 1, 1, s))
		r.ok(r.StreamWaitEvent(fork, r.recorded(s), 0))
		equal(r, "the fork's status", must(r.StreamIsCapturing(fork)), driver.StreamCaptureStatusActive)
		r.ok(r.launch(digit, fork, p, 2))
		r.ok(r.StreamWaitEvent(s, r.recorded(fork), 0))
		r.ok(r.MemcpyDtoHAsync(c.host(), p, 4, s))
		r.ok(r.LaunchHostFunc(s, hostFunction(), r.hosting(func(driver.Error) { c.Store(10*c.Load() + 3) })))
	})
	equal(r, "the fork's status afterwards", must(r.StreamIsCapturing(fork)), driver.StreamCaptureStatusNone)
	r.ok(r.CtxSynchronize())
	equal(r, "the result of capturing", c.Load(), 0)
	equal(r, "the number of nodes", len(r.nodes(g)), 4)
	r.replay(g)
	equal(r, "the result", c.Load(), 123)
}

func TestCallsThatBreakACapture(t *testing.T) {
	r := newRig(t)
	outside, managed, exec := r.recorded(r.stream()), r.managed(4096), r.instantiate(r.graph())
	for name, tt := range map[string]struct {
		call func(driver.Stream) error
		want error
	}{
		"query":    {r.StreamQuery, driver.ErrStreamCaptureUnsupported},
		"callback": {func(s driver.Stream) error { return r.StreamAddCallback(s, streamCallback(), 0, 0) }, driver.ErrStreamCaptureUnsupported},
		"graph":    {func(s driver.Stream) error { return r.GraphLaunch(exec, s) }, driver.ErrStreamCaptureUnsupported},
		"prefetch": {func(s driver.Stream) error { return r.MemPrefetchAsyncV1(managed, 4096, 0, s) }, driver.ErrStreamCaptureUnsupported},
		"attach":   {func(s driver.Stream) error { return r.StreamAttachMemAsync(s, managed, 0, driver.MemAttachSingle) }, driver.ErrStreamCaptureUnsupported},
		"outside":  {func(s driver.Stream) error { return r.StreamWaitEvent(s, outside, 0) }, driver.ErrStreamCaptureIsolation},
	} {
		t.Run(name, func(t *testing.T) {
			r := r.in(t)
			r.expect(r.breaking(relaxed, func(s driver.Stream) error {
				err := tt.call(s)
				equal(r, "the status", must(r.StreamIsCapturing(s)), driver.StreamCaptureStatusInvalidated)
				r.expect(r.MemsetD8Async(managed, 0, 1, s), driver.ErrStreamCaptureInvalidated)
				return err
			}), tt.want)
		})
	}
	if _, end := r.ending(relaxed, r.StreamQuery); !onHardware && !strings.Contains(end.Error(), "a query of a stream") {
		t.Errorf("%q does not name the call", end)
	}
}

// in returns r for a subtest.
func (r *rig) in(t *testing.T) *rig {
	sub := *r
	sub.T = t
	return &sub
}

func TestCaptureModesAndOtherThreads(t *testing.T) {
	r := newRig(t)
	for mode, want := range map[driver.StreamCaptureMode]error{
		driver.StreamCaptureModeGlobal:      driver.ErrStreamCaptureUnsupported,
		driver.StreamCaptureModeThreadLocal: nil,
	} {
		err, end := r.ending(mode, func(driver.Stream) error {
			return r.soon(func() error {
				p, err := r.MemAlloc(16)
				if err != nil {
					return err
				}
				return r.MemFree(p)
			})
		})
		r.expect(err, want)
		equal(r, "a broken capture", end != nil, want != nil)
	}
}

func TestCaptureOfABlockingStreamForbidsTheLegacyOne(t *testing.T) {
	r := newRig(t)
	s, p := keep(r, must(r.StreamCreate(0)), r.StreamDestroy), r.alloc(4)
	r.expect(errorOf(r.StreamEndCapture(s)), driver.ErrIllegalState)
	r.ok(r.StreamBeginCapture(s, relaxed))
	r.expect(r.StreamBeginCapture(s, relaxed), driver.ErrIllegalState)
	r.expect(r.MemsetD32Async(p, 0, 1, 0), driver.ErrStreamCaptureImplicit)
	r.expect(errorOf(r.StreamEndCapture(s)), driver.ErrStreamCaptureInvalidated)
}

func TestCaptureIntoAGraph(t *testing.T) {
	r := newRig(t)
	g, s, c, digit := r.graph(), r.stream(), r.cell(), r.warm("append")
	first := must(r.GraphAddKernelNode(g, nil, 0, kernelNode(digit, c.device(), 1)))
	r.ok(r.StreamBeginCaptureToGraph(s, g, &first, nil, 1, relaxed))
	r.ok(r.launch(digit, s, c.device(), 2))
	var frontier *driver.GraphNode
	_, _, into, count, err := r.StreamGetCaptureInfo(s, &frontier, nil)
	r.ok(err)
	equal(r, "the graph", into, g)
	third := must(r.GraphAddKernelNode(g, frontier, count, kernelNode(digit, c.device(), 3)))
	r.ok(r.StreamUpdateCaptureDependencies(s, &third, nil, 1, driver.StreamSetCaptureDependencies))
	r.ok(r.launch(digit, s, c.device(), 4))
	equal(r, "the result of the capture", must(r.StreamEndCapture(s)), g)
	r.replay(g)
	equal(r, "the order", c.Load(), 1234)
}
