package hip

import (
	"errors"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// mark is an event, and for a timed operation one before it. To record an event
// again does not disturb its earlier recording, so a mark can be reused at once.
type mark struct {
	d          *device
	marking    backend.EventKind // NoEvent for a foreign event
	start, end api.Event
	started    bool // start has been recorded for this operation
	borrowed   bool
}

// newMark needs the device to be current.
func (d *device) newMark(marking backend.EventKind) (m *mark, err error) {
	d.mu.Lock()
	if spare := d.spare[marking]; len(spare) > 0 {
		m, d.spare[marking] = spare[len(spare)-1], spare[:len(spare)-1]
	}
	d.mu.Unlock()
	if m != nil {
		return m, nil
	}
	m = &mark{d: d, marking: marking}
	if marking != backend.Timed {
		m.end, err = d.lib.EventCreateWithFlags(api.EventDisableTiming)
	} else if m.start, err = d.lib.EventCreateWithFlags(api.EventDefault); err == nil {
		m.end, err = d.lib.EventCreateWithFlags(api.EventDefault)
	}
	if err != nil {
		m.destroy()
		return nil, err
	}
	return m, nil
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &mark{d: d, end: api.Event(handle), borrowed: !owned}, nil
}

func ready(err error) (bool, error) {
	if errors.Is(err, api.ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

func (m *mark) Query() (bool, error) { return ready(m.d.lib.EventQuery(m.end)) }

// Err is nil, because what fails in a stream ends it.
func (m *mark) Err() error { return nil }

func (m *mark) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	since := func(event api.Event) (time.Duration, error) {
		ms, err := m.d.lib.EventElapsedTime(event, m.end)
		return time.Duration(float64(ms) * float64(time.Millisecond)), err
	}
	if ended, err = since(anchor.(*mark).end); err == nil && m.started {
		took, err = since(m.start)
	}
	return ended, took, err
}

func (m *mark) Handle() (uintptr, error) { return uintptr(m.end), nil }

func (m *mark) Release() {
	if m.marking == backend.NoEvent {
		m.destroy()
		return
	}
	m.d.mu.Lock()
	defer m.d.mu.Unlock()
	m.d.spare[m.marking] = append(m.d.spare[m.marking], m)
}

func (m *mark) destroy() {
	for _, event := range []api.Event{m.start, m.end} {
		if event != 0 && !m.borrowed {
			_ = m.d.lib.EventDestroy(event)
		}
	}
}
