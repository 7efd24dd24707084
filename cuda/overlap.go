package cuda

import (
	"sync/atomic"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/cudacore"
)

// overlapped is a second native executable, in which each Go kernel of a chain starts while the one
// before it ends. An [Executable] launches that until it is changed. It is made from a clone, since
// a change may bring kernels that must not start so, and since users see the graph's edges.
type overlapped struct {
	source driver.Graph // which stays for the reason that [nativeGraph] gives
	handle driver.GraphExec
	stale  atomic.Bool

	relay   *cudacore.Relay // which every launch of it uses
	holds   lifetime.Holds  // on the relay
	pending bool            // the executable's last launch was of this one; the executable's lock guards it
}

// overlap returns nil if the locked graph has no such chain. The driver also refuses some graphs,
// such as those with allocations, which cannot be cloned. They too run with ordinary edges.
func (g *Graph) overlap() *overlapped {
	o, lib := new(overlapped), g.core.Lib
	o.relay = g.relay.share(&o.holds)
	if o.relay == nil {
		return nil
	}
	var err error
	changed := false
	o.source, err = lib.GraphClone(g.handle)
	if err == nil {
		changed, err = g.core.Overlap(o.source)
	}
	if changed && err == nil {
		o.handle, err = lib.GraphInstantiate(o.source, 0)
	}
	if !changed || err != nil {
		o.destroy(lib)
		return nil
	}
	return o
}

// retire precedes any change of the executable.
func (o *overlapped) retire() {
	if o != nil {
		o.stale.Store(true)
	}
}

func (o *overlapped) destroy(lib *driver.Lib) {
	if o == nil {
		return
	}
	if o.handle != 0 {
		_ = lib.GraphExecDestroy(o.handle)
	}
	if o.source != 0 {
		_ = lib.GraphDestroy(o.source)
	}
	o.holds.Drop()
}

// current returns the native executable that does the work of x, which is locked.
func (x *Executable) current() driver.GraphExec {
	if o := x.overlapped; o != nil && !o.stale.Load() {
		return o.handle
	}
	return x.handle
}

// launchInTurn launches a locked executable that has two native ones. The driver keeps only the launches of each in order.
func (x *Executable) launchInTurn(s *Stream, e *effects, seq uint64) error {
	o, handle := x.overlapped, x.current()
	if handle == o.handle {
		o.pending = true
		return e.launch(s, handle, seq)
	}
	if o.pending {
		if err := o.relay.Follow(s.handle); err != nil {
			return err
		}
	}
	err := e.launch(s, handle, seq)
	o.pending = o.pending && err != nil
	return err
}
