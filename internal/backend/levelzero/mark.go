package levelzero

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// mark is the end of a lane's operation. The lane's lock guards it.
type mark struct {
	lane  *lane
	seq   uint64
	pool  *eventPool
	event ze.EventHandle
	first ze.EventHandle // or 0: the start of a timed operation of several commands

	// For a private event that the host has asked about.
	proxy    ze.EventHandle
	proxySeq uint64               // what is over once the proxy is signalled
	relay    ze.CommandListHandle // 0 if the proxy is on the lane itself, or signalled
}

var marks = sync.Pool{New: func() any { return new(mark) }}

func ready(err error) (bool, error) {
	if errors.Is(err, ze.ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

// shown returns an event for m that the host can see.
func (m *mark) shown() (ze.EventHandle, error) {
	l, d := m.lane, m.lane.d
	if m.pool != &d.private {
		return m.event, nil
	}
	if m.proxy != 0 {
		return m.proxy, nil
	}
	proxy, err := d.visible.get()
	if err != nil {
		return 0, err
	}
	// On the lane the proxy would also wait for whatever came later.
	var relay ze.CommandListHandle
	if l.closed || m.seq < l.submitted || l.exposed {
		relay, err = d.getRelay(l.closed)
	}
	if relay != 0 {
		err = d.lib.CommandListAppendBarrier(relay, proxy, 1, &m.event)
	} else if err == nil {
		err = d.lib.CommandListAppendBarrier(l.list, proxy, 0, nil)
	}
	if err != nil {
		d.visible.put(proxy)
		d.putRelay(relay)
		return 0, err
	}
	if m.proxy, m.proxySeq, m.relay = proxy, m.seq, relay; relay == 0 {
		l.submitted++
		m.proxySeq = l.submitted
	}
	return proxy, nil
}

func (m *mark) Query() (bool, error) {
	l := m.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.passed >= m.seq {
		return true, nil
	}
	event, err := m.shown()
	if err != nil {
		return false, err
	}
	passed, err := ready(l.d.lib.EventQueryStatus(event))
	if passed {
		l.d.putRelay(m.relay)
		m.relay = 0
		l.pass(max(m.seq, m.proxySeq))
	}
	return passed, err
}

// Err is nil, because what fails loses the device.
func (m *mark) Err() error { return nil }

func (m *mark) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	d := m.lane.d
	// The global stamps go on while the context is not running, unlike its own.
	stamps := func(event ze.EventHandle) ze.KernelTimestampData {
		result, failed := d.lib.EventQueryKernelTimestamp(event)
		err = errors.Join(err, failed)
		return result.Global
	}
	own, origin := stamps(m.event), stamps(anchor.(*mark).event).KernelEnd
	if m.first != 0 {
		own.KernelStart = stamps(m.first).KernelEnd
	}
	return d.clock.between(origin, own.KernelEnd), d.clock.after(own.KernelStart, own.KernelEnd), err
}

func (m *mark) Handle() (uintptr, error) {
	m.lane.mu.Lock()
	defer m.lane.mu.Unlock()
	event, err := m.shown()
	return uintptr(event), err
}

func (m *mark) Release() {
	l := m.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent = append(l.spent, m)
	l.pass(0)
}

// quiet reports whether the device has finished with the events of m.
func (m *mark) quiet() bool {
	l := m.lane
	switch {
	case l.passed < max(m.seq, m.proxySeq):
		return false
	case m.relay == 0:
		return true
	case l.closed: // nobody will ask again, and the proxy has nothing left to wait for
		_ = l.d.lib.EventHostSynchronize(m.proxy, math.MaxUint64)
		return true
	}
	passed, err := ready(l.d.lib.EventQueryStatus(m.proxy))
	return passed || err != nil
}

func (m *mark) recycle() {
	d := m.lane.d
	m.pool.put(m.event)
	m.pool.put(m.first)
	d.visible.put(m.proxy)
	d.putRelay(m.relay)
	*m = mark{}
	marks.Put(m)
}

// foreignMark is an event that the host must be able to see.
type foreignMark struct {
	backend.Event // the scheduler asks nothing else of it
	lib           *ze.Lib
	event         ze.EventHandle
	owned         bool
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &foreignMark{lib: d.lib, event: ze.EventHandle(handle), owned: owned}, nil
}

func (m *foreignMark) Query() (bool, error)     { return ready(m.lib.EventQueryStatus(m.event)) }
func (m *foreignMark) Err() error               { return nil }
func (m *foreignMark) Handle() (uintptr, error) { return uintptr(m.event), nil }

func (m *foreignMark) Release() {
	if m.owned {
		_ = m.lib.EventDestroy(m.event)
	}
}
