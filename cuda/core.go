package cuda

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/core/stage"
)

// core is gust's state for one native context. Every [Context] of that handle
// shares it, so two packages that each open the primary context can exchange
// objects. It refers to no public object, or those could never be collected.
type core struct {
	coreKey
	lib *driver.Lib // bound to the context
	// bare is bound to none. Launches, records and queries take their context from
	// their stream or event, and checking the thread's is a third of what gust
	// adds to them. So they try bare first, and lib if that fails.
	bare     *driver.Lib
	domain   lifetime.Domain
	poller   poll.Poller
	staging  *stage.Pool
	captures captureGate
	zeroer   zeroer
	users    int // guarded by cores.mu
	owners   int // those users that own the handle; guarded likewise

	reports  program.Reports
	loading  sync.Mutex
	programs map[*program.Program]driver.Module

	mu      sync.Mutex
	spares  map[uint32][]driver.Event // by their flags
	slabs   []unsafe.Pointer          // the memory of the staging pool and of the reports
	unloads []driver.Module           // released during a capture
}

type coreKey struct {
	driver string // software drivers have no path, but never share a handle
	handle driver.Context
}

var cores = struct {
	mu   sync.Mutex
	open map[coreKey]*core
}{open: make(map[coreKey]*core)}

func openCore(lib *driver.Lib, handle driver.Context) *core {
	cores.mu.Lock()
	defer cores.mu.Unlock()
	key := coreKey{lib.Path(), handle}
	c := cores.open[key]
	if c == nil {
		c = &core{coreKey: key, lib: lib.In(handle), bare: lib, spares: make(map[uint32][]driver.Event)}
		c.domain.Owner = c
		c.staging = stage.NewPool(c.pin)
		c.reports.Map, c.programs = c.mapReports, make(map[*program.Program]driver.Module)
		cores.open[key] = c
	}
	c.users++
	return c
}

// coreOf returns the state of the context that made an object, or nil if that
// is no CUDA context.
func coreOf(object *lifetime.Object) *core {
	c, _ := object.Domain().Owner.(*core)
	return c
}

func (c *core) pin(size int) (unsafe.Pointer, error) {
	slab, err := c.lib.MemHostAlloc(uint64(size), driver.MemHostAllocDeviceMap)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.slabs = append(c.slabs, slab)
	}
	return slab, err
}

// marker is a native event as package poll sees it.
type marker struct {
	core  *core
	event driver.Event
	flags uint32
	spare bool // the event is the marker's, and becomes a spare afterwards
}

func (m *marker) Query() (bool, error) { return m.core.query(m.event) }

func (c *core) query(event driver.Event) (bool, error) {
	if done, err := c.ready(c.bare.EventQuery(event)); err == nil {
		return done, nil
	}
	return c.ready(c.lib.EventQuery(event))
}

func (m *marker) Release() {
	if m.spare {
		c := m.core
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spares[m.flags] = append(c.spares[m.flags], m.event)
	}
}

// ready turns the answer to a query into a result. Whoever learns that work is complete
// comes through here, so the text that kernels printed is out before that.
func (c *core) ready(err error) (bool, error) {
	if err == nil {
		c.reports.Flush()
	}
	if err == nil || err == driver.ErrNotReady { //nolint:errorlint // it is never wrapped, and pollers see it all the time
		return err == nil, nil
	}
	return false, err
}

// mark records a spare event with those flags on stream.
func (c *core) mark(stream driver.Stream, flags uint32) (m *marker, err error) {
	m = &marker{core: c, flags: flags, spare: true}
	c.mu.Lock()
	if spares := c.spares[flags]; len(spares) > 0 {
		m.event, c.spares[flags] = spares[len(spares)-1], spares[:len(spares)-1]
	}
	c.mu.Unlock()
	if m.event == 0 {
		if m.event, err = c.lib.EventCreate(flags); err != nil {
			return nil, err
		}
	}
	if err := c.lib.EventRecord(m.event, stream); err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

// order makes the later work of one stream follow the work of another so far.
func (c *core) order(first, then driver.Stream) error {
	// Not a spare: in a capture, the event could never be queried again.
	event, err := c.lib.EventCreate(driver.EventDisableTiming)
	if err != nil {
		return err
	}
	defer func() { _ = c.lib.EventDestroy(event) }() // the wait goes on
	if err := c.lib.EventRecord(event, first); err != nil {
		return err
	}
	return c.lib.StreamWaitEvent(then, event, 0)
}

// relay returns a marker that follows the present recording of event, whatever
// becomes of the event itself.
func (c *core) relay(event driver.Event) (*marker, error) {
	stream, err := c.lib.StreamCreate(driver.StreamNonBlocking)
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.lib.StreamDestroy(stream) }() // its work goes on
	if err := c.lib.StreamWaitEvent(stream, event, 0); err != nil {
		return nil, err
	}
	return c.mark(stream, driver.EventDisableTiming)
}
