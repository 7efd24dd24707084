package softgpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// deadlockDelay is how long a cycle of waits may last, with no new work, before it
// is reported. Until then the host might break it from another stream.
const deadlockDelay = 3 * time.Second

// A blockage is a wait for device memory to change. The host can end it only by
// submitting more work.
type blockage struct {
	// epoch is the driver's activity count from just before the memory was last read.
	epoch uint64
	since time.Time
	// word is the address that a stream waits on, or zero if a kernel does.
	word uint64
	what string
}

// block notes that the stream of x is waiting, and returns a fault if that makes a deadlock
// certain. It is never certain inside a graph, whose other branches may be at work.
func (x executor) block(b blockage) error {
	if !x.checks || x.inGraph {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	b.since = time.Now()
	if x.on.blocked != nil && x.on.blocked.epoch == b.epoch {
		b.since = x.on.blocked.since
	}
	x.on.blocked = &b
	streams, epoch := x.streamsAtWork(), x.activity.Load()
	for _, s := range streams {
		if (s.blocked == nil || s.blocked.epoch != epoch) && !s.held() {
			return nil
		}
	}
	cycle, why := x.on.cycle(streams), "nothing more is submitted"
	switch {
	case x.settling > 0:
	case x.allStalled():
		why = "a call that frees memory or loads a module holds up all new work until these end"
	case cycle == nil || time.Since(b.since) < deadlockDelay:
		return nil
	default:
		why = fmt.Sprintf("nothing has been submitted for %v", deadlockDelay)
	}
	if cycle != nil {
		return detailed(driver.ErrLaunchTimeout, fmt.Errorf("%w: a cycle of waits: %s; and %s", machine.Deadlock, describeWaits(cycle, streams), why))
	}
	return detailed(driver.ErrLaunchTimeout, fmt.Errorf("%w: %s; and %s", machine.Deadlock, describeWaits(streams, streams), why))
}

// streamsAtWork returns the streams that have work, oldest first.
func (d *Driver) streamsAtWork() []*stream {
	return slices.SortedFunc(maps.Keys(d.busy), func(a, b *stream) int { return cmp.Compare(a.handle, b.handle) })
}

func (d *Driver) allStalled() bool {
	for _, obj := range d.objects {
		if c, ok := obj.(*gpuContext); ok && c.stalls == 0 {
			return false
		}
	}
	return true
}

// held reports whether the next task of s waits for work that has not ended.
func (s *stream) held() bool { return !allReached(s.queue[0].after) }

// awaited returns the stream whose work s waits for, if that is known.
func (s *stream) awaited(streams []*stream) *stream {
	for _, other := range streams {
		for _, m := range s.queue[0].after {
			if !m.reached() && m.line == &other.timeline {
				return other
			}
		}
		b := s.blocked
		if b != nil && b.word != 0 && slices.ContainsFunc(other.queue, func(t task) bool { return writes(t.op, b.word) }) {
			return other
		}
	}
	return nil
}

// writes reports whether op is sure to write to addr. What a kernel does is not known.
func writes(op operation, addr uint64) bool {
	switch op := op.(type) {
	case batch:
		return slices.ContainsFunc(op.items, func(item driver.StreamBatchMemOpParams) bool {
			m := decodeMemOp(&item)
			return !m.waits && addr-m.addr < m.width
		})
	case *transfer:
		return addr-op.dst.addr < op.dst.span
	case *fill:
		return addr-op.dst.addr < op.dst.span
	}
	return false
}

// cycle returns the streams, s first, that each wait for the next, or nil.
func (s *stream) cycle(streams []*stream) []*stream {
	for cycle := []*stream{s}; len(cycle) <= len(streams); {
		next := cycle[len(cycle)-1].awaited(streams)
		switch next {
		case nil:
			return nil
		case s:
			return cycle
		default:
			cycle = append(cycle, next)
		}
	}
	return nil
}

func describeWaits(waiters, streams []*stream) string {
	var parts []string
	for _, s := range waiters {
		other := s.awaited(streams)
		switch {
		case s.held() && other != nil:
			parts = append(parts, fmt.Sprintf("%v waits for work of %v", s, other))
		case s.held():
			parts = append(parts, fmt.Sprintf("%v waits for an event", s))
		case other != nil:
			parts = append(parts, fmt.Sprintf("%v %s, which %v has yet to write", s, s.blocked.what, other))
		default:
			parts = append(parts, fmt.Sprintf("%v %s", s, s.blocked.what))
		}
	}
	return strings.Join(parts, "; ")
}
