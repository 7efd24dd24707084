package levelzero

import (
	"errors"
	"math"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// leftovers is what Intel's driver keeps of a list's commands until the host synchronizes the
// list, which a query of an event does not count as: what kernels have printed, and the patterns
// of fills.
type leftovers struct {
	launched bool
	patterns int
}

func (l *leftovers) note(op *backend.Op) {
	l.launched = l.launched || op.Kind == backend.Launch
	if op.Kind == backend.Fill && len(op.Pattern) > 1 {
		l.patterns++
	}
}

// barrierTime is how long tidy waits for the barrier that follows a stream's last command.
// Other lists share its engine, so the wait must be bounded.
const barrierTime = 100 * time.Microsecond

// tidy synchronizes the list if it has leftovers, and if the operation seq, which is over, is
// its last. The stream's lock must be held.
func (s *stream) tidy(seq uint64) {
	if s.leftovers == (leftovers{}) || seq < s.submitted || s.closed {
		return
	}
	// A driver from before version 1.6 lacks the call, and a query reports any other failure.
	if err := s.d.lib.CommandListHostSynchronize(s.list, uint64(barrierTime)); !errors.Is(err, ze.ErrNotReady) {
		s.leftovers = leftovers{}
	}
}

// maxPatterns bounds the leftovers of a list that is never idle.
const maxPatterns = 4096

// renew moves the stream to a new list that follows the old one, before the operation that is
// being submitted. If that fails, the old list stays. The stream's lock must be held.
func (s *stream) renew() {
	d := s.d
	s.leftovers.patterns = 0
	list, err := s.newList()
	if err != nil {
		return
	}
	end, err := d.private.get()
	if err == nil {
		err = s.barrier(end.handle)
	}
	if err == nil {
		err = d.lib.CommandListAppendBarrier(list, 0, 1, &end.handle)
	}
	if err == nil {
		d.mu.Lock()
		delete(d.locks, s.list)
		d.locks[list] = s.mu
		d.mu.Unlock()
		s.list, list = list, s.list
	}
	s.released = append(s.released, &event{stream: s, seq: s.submitted, end: end, replaced: list})
}

// retire destroys a list whose commands are over. The driver may wait there for other lists.
func (d *device) retire(list ze.CommandListHandle) {
	d.retiring.Go(func() {
		_ = d.lib.CommandListHostSynchronize(list, math.MaxUint64)
		_ = d.lib.CommandListDestroy(list)
	})
}
