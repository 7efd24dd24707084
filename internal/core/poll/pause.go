package poll

import "context"

// Pause keeps submissions out, and waits until the work so far is complete or has
// failed. If it reports true, they stay out until [Timeline.Resume]. It reports false
// once ctx has ended.
func (l *Timeline) Pause(ctx context.Context) bool {
	if l.Quiesce() {
		return true
	}
	if _, err := l.BeginContext(ctx); err != nil {
		return false
	}
	// A fence, unlike an idle queue, comes even if foreign code goes on submitting.
	fence := l.Fence()
	l.flush()
	if fence.Wait(ctx) == nil || l.settled() {
		return true
	}
	l.Resume()
	return false
}

// settled reports whether the queue is idle or has failed.
func (l *Timeline) settled() bool {
	idle, err := l.Idle()
	return idle || err != nil
}
