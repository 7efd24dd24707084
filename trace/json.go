package trace

import (
	"encoding/json"
	"io"
	"time"
)

// event is one of Chrome's trace events. Times are in microseconds.
type event struct {
	Phase    string   `json:"ph"`
	Name     string   `json:"name"`
	Category string   `json:"cat,omitempty"`
	Process  int      `json:"pid"`
	Thread   int      `json:"tid"`
	Time     float64  `json:"ts"`
	Duration *float64 `json:"dur,omitempty"`
	Flow     int      `json:"id,omitempty"`
	Binding  string   `json:"bp,omitempty"`
	Args     any      `json:"args,omitempty"`
}

// WriteJSON writes the commands that have ended in Chrome's trace format, which
// Perfetto opens. Each queue is a process, and each of its rows a thread.
func (t *Trace) WriteJSON(w io.Writer) error {
	ch := layOut(t.snapshot())
	events := []event{}
	for i, s := range ch.sources {
		events = append(events, event{Phase: "M", Name: "process_name", Process: i + 1, Args: map[string]string{"name": s.name + " on " + s.device}})
	}
	// A thread with its process's number would be taken for the main one.
	on := func(row int, e event) event {
		e.Process, e.Thread = ch.rows[row].source+1, len(ch.sources)+1+row
		return e
	}
	for i, r := range ch.rows {
		events = append(events,
			on(i, event{Phase: "M", Name: "thread_name", Args: map[string]string{"name": r.name()}}),
			on(i, event{Phase: "M", Name: "thread_sort_index", Args: map[string]int{"sort_index": i}}))
	}
	for i := range ch.bars {
		b := &ch.bars[i]
		events = append(events, on(b.row, event{
			Phase: "X", Name: b.Name, Category: b.Kind.String(), Time: micros(b.start), Duration: new(micros(b.end - b.start)), Args: ch.details(b),
		}))
	}
	// Each end of an arrow belongs to the bar that encloses its time.
	flow := 0
	for _, b := range ch.bars {
		for _, i := range b.after {
			flow++
			earlier := ch.bars[i]
			from, to := (earlier.start+earlier.end)/2, (b.start+b.end)/2
			events = append(events,
				on(earlier.row, event{Phase: "s", Name: "after", Category: "dependency", Flow: flow, Time: micros(from)}),
				on(b.row, event{Phase: "f", Name: "after", Category: "dependency", Flow: flow, Time: micros(to), Binding: "e"}))
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{
		"traceEvents":     events,
		"displayTimeUnit": "ns",
		"otherData":       map[string]any{"version": formatVersion, "origin": ch.origin.Format(time.RFC3339Nano), "dropped": ch.dropped},
	})
}
