package lifetime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Tracker remembers where objects were made until their user closes them. A nil
// Tracker does nothing.
type Tracker struct {
	mu     sync.Mutex
	open   map[*handle]*origin
	faults []func(context.Context) error
}

type origin struct {
	stack     []uintptr
	collected bool
}

// trackers maps a device to its *Tracker.
var trackers sync.Map

// Track starts tracking the objects that are made from device. The function
// that it returns stops that, and describes each object that its user has not
// closed, directly or through its parent, except those of the given names.
func Track[D any](device *D) (stop func(except ...string) (leaks []string)) {
	t := &Tracker{open: make(map[*handle]*origin)}
	trackers.Store(device, t)
	return func(except ...string) []string {
		trackers.Delete(device)
		return t.leaks(except)
	}
}

// TrackerOf returns the tracker of device, or nil.
func TrackerOf[D any](device *D) *Tracker {
	value, _ := trackers.Load(device)
	t, _ := value.(*Tracker)
	return t
}

// AskForFaults adds a function that waits for the work of a context or a device, and returns
// the faults of its Go kernels that nobody has seen.
func (t *Tracker) AskForFaults(faults func(context.Context) error) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, faults)
}

// Faults calls the functions of [Tracker.AskForFaults], and joins their errors.
func (t *Tracker) Faults(ctx context.Context) (err error) {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	sources := t.faults
	t.mu.Unlock()
	for _, faults := range sources {
		err = errors.Join(err, faults(ctx))
	}
	return err
}

func (t *Tracker) opened(h *handle) {
	if t == nil {
		return
	}
	stack := make([]uintptr, 32)
	stack = stack[:runtime.Callers(4, stack)]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[h] = &origin{stack: stack}
}

// closed forgets h unless the collector closed it. Then it stays a leak until
// its user closes its parent, so that a report does not depend on when the
// collector ran.
func (t *Tracker) closed(h *handle) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if o := t.open[h]; o != nil && !o.collected {
		delete(t.open, h)
	}
}

func (t *Tracker) collected(h *handle) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if o := t.open[h]; o != nil {
		o.collected = true
	}
}

// closedAbove reports whether the user has closed an ancestor of h.
func (t *Tracker) closedAbove(h *handle) bool {
	return h.parent != nil && (t.open[h.parent] == nil || t.closedAbove(h.parent))
}

func (t *Tracker) leaks(except []string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var leaks []string
	for _, h := range slices.SortedFunc(maps.Keys(t.open), func(a, b *handle) int { return cmp.Compare(a.id, b.id) }) {
		if t.closedAbove(h) || slices.Contains(except, h.String()) {
			continue
		}
		var text strings.Builder
		fmt.Fprintf(&text, "%v was never closed; it was made by", h)
		frames := runtime.CallersFrames(t.open[h].stack)
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			fmt.Fprintf(&text, "\n\t%s\n\t\t%s:%d", frame.Function, frame.File, frame.Line)
		}
		leaks = append(leaks, text.String())
	}
	return leaks
}
