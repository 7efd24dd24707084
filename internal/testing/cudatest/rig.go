// Package cudatest sets up what gust's own tests of package cuda have in
// common: a context with kernels loaded, and gates that hold a stream up.
package cudatest

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
)

// PTX holds the kernels that a [Rig] loads.
//
//go:embed kernels.ptx
var PTX []byte

// timeout bounds every wait and every gate, so that a broken test ends.
const timeout = 30 * time.Second

// One is a launch of a single thread.
var One = launch.Grid(1).Block(1)

// Rig is a context with the test kernels and a stream. Its methods fail the test
// on errors, and what they make is closed when the test ends.
type Rig struct {
	T      testing.TB
	Ctx    context.Context
	Cu     *cuda.Context
	Module *cuda.Module
	S      *cuda.Stream
}

// New returns a rig on the device that GUST_DEVICE names.
func New(t testing.TB) *Rig { return In(t, gusttest.Context(t)) }

// In returns a rig in a given context.
func In(t testing.TB, cu *cuda.Context) *Rig {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	t.Cleanup(cancel)
	r := &Rig{T: t, Ctx: ctx, Cu: cu}
	r.Module = Keep(cu.LoadModule(PTX, nil))(t)
	// The driver loads a kernel when it is first asked for, which waits for gates.
	for _, name := range r.Module.Kernels() {
		r.Kernel(name)
	}
	r.S = r.Stream()
	return r
}

// Must returns a function that gives value, or fails its test on err.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Keep is [Must] for an object, which it closes when the test ends.
func Keep[T io.Closer](object T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Must(object, err)(t)
		t.Cleanup(func() { _ = object.Close() }) // the test may have closed it
		return object
	}
}

// OK fails the test if any of errs is not nil.
func (r *Rig) OK(errs ...error) {
	r.T.Helper()
	if err := errors.Join(errs...); err != nil {
		r.T.Fatal(err)
	}
}

// Fails checks that err matches cause, and that its text has each of the words.
func Fails(t testing.TB, err, cause error, words ...string) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Errorf("got error %v, want one that matches %q", err, cause)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}

// Recovery returns what the message of a fault must ask for on this device.
func (r *Rig) Recovery() string {
	if r.Cu.Lib().Path() == "" {
		return "new software device"
	}
	return "process must restart"
}

// Stream returns a new stream.
func (r *Rig) Stream() *cuda.Stream { return Keep(r.Cu.NewStream(nil))(r.T) }

// Event returns a new untimed event.
func (r *Rig) Event() *cuda.Event { return Keep(r.Cu.NewEvent(nil))(r.T) }

// Kernel returns a kernel of [PTX].
func (r *Rig) Kernel(name string) *cuda.Kernel { return Must(r.Module.Kernel(name))(r.T) }

// Upload returns a new buffer that holds values.
func Upload[T any](r *Rig, values ...T) *cuda.Buffer[T] {
	r.T.Helper()
	b := Keep(cuda.Alloc[T](r.Cu, len(values)))(r.T)
	r.OK(b.Write(r.Ctx, r.S, values), r.S.Wait(r.Ctx))
	return b
}

// Download returns what b holds after the work of r.S.
func Download[T any](r *Rig, b *cuda.Buffer[T]) []T {
	r.T.Helper()
	values := make([]T, b.Len())
	r.OK(b.Read(r.Ctx, r.S, values))
	return values
}

// Gate holds up the later work of s until open is called, or the test ends.
func (r *Rig) Gate(s *cuda.Stream) (open func()) {
	r.T.Helper()
	flag := Keep(cuda.AllocPinned[uint32](r.Cu, 1))(r.T)
	word := &flag.Data()[0]
	r.OK(s.Launch(One, r.Kernel("hold").With(flag)))
	watchdog := time.AfterFunc(timeout, func() {
		r.T.Error("the watchdog had to open a gate")
		atomic.StoreUint32(word, 1)
	})
	open = func() {
		watchdog.Stop()
		atomic.StoreUint32(word, 1)
	}
	r.T.Cleanup(open)
	return open
}

// moment is long enough for work that is wrongly not held up to complete.
const moment = 20 * time.Millisecond

// Pending checks that wait does not return for a moment.
func (r *Rig) Pending(wait func(context.Context) error) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.Ctx, moment)
	defer cancel()
	if err := wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		r.T.Fatalf("a wait that should be held up returned %v", err)
	}
}

// Channel returns a wait for done, in the form that [Rig.Pending] takes.
func Channel(done <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
