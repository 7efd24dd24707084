package cpu

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
)

// In a bubble the clock stands still, so every pause is short enough for standing by.
func TestStandingByLosesNoWorkAndEnds(t *testing.T) {
	const rounds, size = 40, 32 << 10 // too long for the submitter to copy
	for _, c := range []struct{ cores, streams int }{{1, 1}, {2, 1}, {2, 3}} {
		withCores(t, c.cores)
		synctest.Test(t, func(t *testing.T) {
			d := open(&backend.Info{})
			defer d.Close()
			var group sync.WaitGroup
			for range c.streams {
				s, _ := d.NewStream(backend.StreamOptions{})
				defer s.Close()
				group.Go(func() {
					to, from := make([]byte, size), make([]byte, size)
					op := backend.Op{Kind: backend.Copy, Size: size}
					op.Dst.Host, op.Src.Host = unsafe.Pointer(&to[0]), unsafe.Pointer(&from[0])
					for round := range rounds {
						from[size-1]++
						e, _ := s.Submit(&op, nil, backend.Untimed)
						if err := d.Poller.Watch(e, nil, 0).Join().Wait(t.Context()); err != nil || to[size-1] != from[size-1] {
							t.Errorf("%+v: copy %d gave %d: %v", c, round, to[size-1], err)
						}
						if round%8 == 0 {
							runtime.Gosched()
						}
					}
				})
			}
			group.Wait()
			synctest.Wait() // it returns once no goroutine spins
			if s := standby.Load(); s != nil && s.device == d {
				t.Errorf("%+v: a stream that sleeps still stands by", c)
			}
		})
	}
}
