package idle

import (
	"testing"

	"github.com/gustgpu/gust/internal/backend"
)

// queue runs its work when it is told to.
type queue struct{ length, done, markers, released int }

type marker struct {
	backend.Event
	q     *queue
	after int
}

func (m marker) Query() (bool, error) { return m.q.done >= m.after, nil }
func (m marker) Release()             { m.q.released++ }

func TestIdleIsNeverEarly(t *testing.T) {
	q := new(queue)
	p := Probe{Marker: func() (backend.Event, error) {
		q.markers++
		return marker{q: q, after: q.length}, nil
	}}
	want := func(idle bool, markers int) {
		t.Helper()
		if got, err := p.Idle(); got != idle || err != nil || q.markers != markers {
			t.Fatalf("idle is %v (%v) after %d markers, want %v after %d", got, err, q.markers, idle, markers)
		}
	}
	submit := func() { q.length++; p.Submitted() }
	want(true, 0)
	submit()
	want(false, 1)
	submit()
	want(false, 1)
	q.done = 1
	want(false, 2)
	q.done = 2
	want(true, 2)

	p.Expose()
	q.length++
	want(false, 3)
	q.length, q.done = 4, 3 // that marker has passed, and there is more foreign work
	want(false, 4)
	p.Close()
	if q.released != q.markers {
		t.Errorf("%d of %d markers were released", q.released, q.markers)
	}
}
