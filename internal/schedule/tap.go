package schedule

import (
	"slices"

	"github.com/gustgpu/gust/internal/backend"
)

// tap turns the steps of a stream into commands of a timed queue on that stream.
type tap struct {
	view  *Queue
	last  uint64
	after []uint64
}

// maxTapWaits bounds the waits that a step remembers.
const maxTapWaits = 64

// Tap returns a tap for the stream that view wraps.
func (view *Queue) Tap() backend.Tap {
	view.q.journal = nil // the stream knows of its own failures
	return &tap{view: view}
}

func (t *tap) Last() uint64 { return t.last }

func (t *tap) After(step uint64) {
	if len(t.after) < maxTapWaits && !slices.Contains(t.after, step) {
		t.after = append(t.after, step)
	}
}

func (t *tap) Begin(step backend.Step) (end func(error)) {
	q := t.view.q
	c, err := t.view.begin(step.Kind, step.Name)
	q.job.bytes, q.job.op.Shape, q.job.shown = step.Bytes, step.Shape, t.after
	t.last, t.after = c.id, nil
	st := t.view.awaitTurn(c, err, byCaller)
	return func(err error) {
		if st != nil {
			q.endTurn(c, st, err)
		}
	}
}
