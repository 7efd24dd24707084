package cudacore

import (
	"context"
	"sync"
)

// CaptureGate keeps captures apart from the calls that wait for a whole context,
// which would break them. Captures never wait for each other, so they can nest.
type CaptureGate struct {
	mu       sync.Mutex
	captures int
	calls    int
	changed  chan struct{} // closed at the next change, if anyone waits
}

// when calls change under the lock, and again after each change of g until it reports true.
func (g *CaptureGate) when(ctx context.Context, change func() bool) error {
	for {
		g.mu.Lock()
		if change() {
			if g.changed != nil {
				close(g.changed)
				g.changed = nil
			}
			g.mu.Unlock()
			return nil
		}
		if g.changed == nil {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		g.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Count adds n to the number of captures. It first waits for any call of [CaptureGate.Alone].
func (g *CaptureGate) Count(n int) {
	_ = g.when(context.Background(), func() bool {
		if g.calls == 0 {
			g.captures += n
		}
		return g.calls == 0
	})
}

// Alone calls f while there is no capture and no other such call.
func (g *CaptureGate) Alone(ctx context.Context, f func() error) error {
	err := g.when(ctx, func() bool {
		if g.calls+g.captures > 0 {
			return false
		}
		g.calls++
		return true
	})
	if err != nil {
		return err
	}
	defer g.leave()
	return f()
}

// unlessCapturing calls f if there is no capture, and lets none begin meanwhile.
func (g *CaptureGate) unlessCapturing(f func()) {
	g.mu.Lock()
	if g.captures > 0 {
		g.mu.Unlock()
		return
	}
	g.calls++
	g.mu.Unlock()
	defer g.leave()
	f()
}

func (g *CaptureGate) leave() {
	_ = g.when(context.Background(), func() bool { g.calls--; return true })
}
