package schedule

import (
	"cmp"
	"time"

	"github.com/gustgpu/gust/internal/backend"
)

// ObserveSteps is [Queue.Observe] with [Record].Steps. To time them, the queue submits the operations of a
// graph one by one, and gives each operation of a graph or of a composed command an event.
func (view *Queue) ObserveSteps(observer func(*Record)) (stop func(), err error) {
	return view.observe(&observation{observer, true})
}

// timedStep is an operation of a command whose steps are observed.
type timedStep struct {
	record *Record
	event  backend.Event
	start  backend.Event // of a library's call, whose event is that of a marker behind it
}

// stepLoad is how many native operations a timed step takes in place of one: itself, and an event on each side.
const stepLoad = 3

func (w *work) stepwise() bool { return w.slow != nil && w.slow.stepwise }

// submitStep submits one of the operations of a command.
func (w *work) submitStep(st *stream, op *backend.Op, waits []backend.Event, kind backend.EventKind) (backend.Event, error) {
	if !w.stepwise() || op.Kind == backend.Marker {
		return st.native.Submit(op, waits, kind)
	}
	event, err := st.native.Submit(op, waits, backend.Timed)
	if err == nil {
		w.slow.timed = append(w.slow.timed, timedStep{record: recordOf(op), event: event})
	}
	return event, err
}

// timeCall makes a step of what call submits to a stream. It does not have the scheduler's lock.
func (w *work) timeCall(st *stream, name string, call func() error) (err error) {
	mark := func() (backend.Event, error) {
		st.timeline.Begin()
		defer st.timeline.End()
		return st.native.Submit(&markerOp, nil, backend.Timed)
	}
	s := timedStep{record: &Record{Kind: backend.KindNative, Name: name}}
	s.start, err = mark()
	if err != nil {
		return err
	}
	failed := call()
	s.event, err = mark()
	if err != nil {
		s.start.Release()
		return cmp.Or(failed, err)
	}
	w.slow.timed = append(w.slow.timed, s)
	return failed
}

func recordOf(op *backend.Op) *Record {
	r := &Record{Kind: backend.KindNative}
	switch op.Kind {
	case backend.Launch:
		r.Kind, r.Name, r.Shape = backend.KindLaunch, op.Kernel.Name, op.Shape
	case backend.Replay, backend.Call:
		r.Name = op.Name
	case backend.Copy:
		r.Kind, r.Bytes = backend.KindCopy, op.Size
	case backend.CopyBox:
		r.Kind, r.Bytes = backend.KindCopy, op.Extent[0]*op.Extent[1]*op.Extent[2]
	case backend.Fill:
		r.Kind, r.Bytes = backend.KindFill, op.Size
	case backend.FillRows:
		r.Kind, r.Bytes = backend.KindFill, op.Size*op.Extent[1]
	case backend.Prefetch:
		r.Kind = backend.KindPrefetch
	case backend.Advise:
		r.Kind = backend.KindAdvise
	}
	r.Name = cmp.Or(r.Name, r.Kind.String())
	return r
}

// passedErr returns the first failure of the operations of a command whose event has been passed.
func (w *work) passedErr() (err error) {
	if w.slow != nil {
		for _, s := range w.slow.timed {
			if s.event != w.event {
				err = cmp.Or(err, s.event.Err())
			}
		}
	}
	if own := w.event.Err(); err == nil {
		return own
	}
	return err
}

// stepRecords returns the records of the steps of a command that has succeeded, and whose own is complete.
func (q *queue) stepRecords(w *work) (records []*Record) {
	command := w.slow.record
	at := func(offset time.Duration) time.Time {
		return command.Started.Add(min(max(q.clock.byHost(offset), 0), command.Ended.Sub(command.Started)))
	}
	for i, s := range w.slow.timed {
		ended, took, err := s.event.Times(w.slow.first)
		if err == nil && s.start != nil {
			took, _, err = s.event.Times(s.start)
		}
		if err != nil {
			continue // the command's own time still shows
		}
		r := s.record
		r.ID, r.Step, r.Row = command.ID, i+1, command.Row+" steps"
		r.Times = Times{command.Queued, command.Submitted, at(ended - max(took, 0)), at(ended)}
		records = append(records, r)
	}
	return records
}

// releaseSteps releases the events of the steps, but for the one that is the command's too.
func (w *work) releaseSteps() {
	for _, s := range w.slow.timed {
		if s.event != w.event {
			s.event.Release()
		}
		if s.start != nil {
			s.start.Release()
		}
	}
}
