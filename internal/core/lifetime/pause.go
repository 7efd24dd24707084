package lifetime

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/core/poll"
)

// pause keeps new work from some lanes. Each lane has a goroutine, so that they all
// drain at once, and one whose queue is full cannot make the others wait longer.
type pause struct {
	deadline context.Context
	cancel   context.CancelFunc
	over     chan struct{}
	lanes    map[*poll.Lane]bool
}

func newPause(limit time.Duration) *pause {
	deadline, cancel := context.WithTimeout(context.Background(), limit)
	return &pause{deadline, cancel, make(chan struct{}), make(map[*poll.Lane]bool)}
}

// extend pauses more lanes, and reports whether they drained in time.
func (p *pause) extend(lanes []*poll.Lane) bool {
	lanes = slices.DeleteFunc(lanes, func(lane *poll.Lane) bool { return p.lanes[lane] })
	if len(lanes) == 0 {
		return true
	}
	var left atomic.Int64
	left.Store(int64(len(lanes)))
	drained := make(chan struct{})
	for _, lane := range lanes {
		p.lanes[lane] = true
		go func() {
			if !lane.Pause(p.deadline) {
				return
			}
			defer lane.Resume()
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
