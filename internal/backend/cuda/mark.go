package cuda

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
)

// mark is an event after an operation, and if it is timed, another before.
type mark struct {
	*device
	start, end driver.Event
	started    bool   // start was recorded this time
	home       *shelf // nil for a foreign event
	owned      bool
}

// shelf holds the marks of one kind that are not in use.
type shelf struct {
	mu    sync.Mutex
	marks []*mark
}

func (d *device) newMark(marking backend.EventKind) (*mark, error) {
	s := &d.spares[marking]
	s.mu.Lock()
	if last := len(s.marks) - 1; last >= 0 {
		m := s.marks[last]
		s.marks = s.marks[:last]
		s.mu.Unlock()
		return m, nil
	}
	s.mu.Unlock()

	m := &mark{device: d, home: s}
	var err error
	if marking == backend.Untimed {
		m.end, err = d.lib.EventCreate(driver.EventDisableTiming)
	} else if m.end, err = d.lib.EventCreate(0); err == nil {
		m.start, err = d.lib.EventCreate(0)
	}
	if err != nil {
		m.destroy()
	}
	return m, failed("cuEventCreate", err)
}

func (d *device) WrapEvent(handle uintptr, owned bool) (backend.Event, error) {
	return &mark{device: d, end: driver.Event(handle), owned: owned}, nil
}

func (m *mark) destroy() {
	for _, event := range [...]driver.Event{m.start, m.end} {
		if event != 0 {
			_ = m.lib.EventDestroy(event)
		}
	}
}

func (m *mark) Release() {
	if s := m.home; s != nil {
		s.mu.Lock()
		s.marks = append(s.marks, m)
		s.mu.Unlock()
	} else if m.owned {
		m.destroy()
	}
}

func (m *mark) Query() (bool, error) {
	err := m.bare.EventQuery(m.end)
	if err != nil && !errors.Is(err, driver.ErrNotReady) {
		err = m.lib.EventQuery(m.end)
	}
	return m.ready("cuEventQuery", err)
}

// ready turns the answer to a query into a result.
func (d *device) ready(call string, err error) (bool, error) {
	if err == nil {
		d.reports.Flush()
	}
	if err == nil || errors.Is(err, driver.ErrNotReady) {
		return err == nil, nil
	}
	return false, failed(call, err)
}

// Err is nil, as an illegal access takes the whole context down.
func (m *mark) Err() error { return nil }

func (m *mark) Handle() (uintptr, error) { return uintptr(m.end), nil }

func (m *mark) Times(anchor backend.Event) (ended, took time.Duration, err error) {
	if ended, err = m.elapsed(anchor.(*mark).end, m.end); err == nil && m.started {
		took, err = m.elapsed(m.start, m.end)
	}
	return ended, took, err
}

func (d *device) elapsed(from, to driver.Event) (time.Duration, error) {
	ms, err := d.lib.EventElapsedTime(from, to)
	if errors.Is(err, errors.ErrUnsupported) { // a driver before 12.8
		ms, err = d.lib.EventElapsedTimeV1(from, to)
	}
	return time.Duration(math.Round(float64(ms) * 1e6)), failed("cuEventElapsedTime", err)
}
