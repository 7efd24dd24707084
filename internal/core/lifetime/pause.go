package lifetime

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/core/poll"
)

// pause keeps new work from some timelines. Each timeline has a goroutine, so that they all
// drain at once, and a timeline whose stream is full cannot make the others wait longer.
type pause struct {
	deadline  context.Context
	cancel    context.CancelFunc
	over      chan struct{}
	timelines map[*poll.Timeline]bool
}

func newPause(limit time.Duration) *pause {
	deadline, cancel := context.WithTimeout(context.Background(), limit)
	return &pause{deadline, cancel, make(chan struct{}), make(map[*poll.Timeline]bool)}
}

// extend pauses more timelines, and reports whether they drained in time.
func (p *pause) extend(timelines []*poll.Timeline) bool {
	timelines = slices.DeleteFunc(timelines, func(timeline *poll.Timeline) bool { return p.timelines[timeline] })
	if len(timelines) == 0 {
		return true
	}
	var left atomic.Int64
	left.Store(int64(len(timelines)))
	drained := make(chan struct{})
	for _, timeline := range timelines {
		p.timelines[timeline] = true
		go func() {
			if !timeline.Pause(p.deadline) {
				return
			}
			defer timeline.Resume()
			if left.Add(-1) == 0 {
				close(drained)
			}
			<-p.over
		}()
	}
	select {
	case <-drained:
		return true
	case <-p.deadline.Done():
		return false
	}
}

func (p *pause) end() {
	p.cancel()
	close(p.over)
}
