package cudacore

import "github.com/gustgpu/gust/internal/core/lifetime"

// Some releases wait for the whole context, which breaks every capture in it. Destroying a handle of cuBLAS
// is one, and under compute-sanitizer so is unloading a module. Users do not choose the moment of a release. Nor can
// it wait for the captures, which may themselves be waiting for later releases. So it is put off.

// BetweenCaptures calls release now, or has it called when the current captures have ended. The
// caller is a [lifetime.Stalling] release.
func (c *Context) BetweenCaptures(release func()) {
	c.mu.Lock()
	c.deferred = append(c.deferred, release)
	c.mu.Unlock()
	c.runDeferred()
}

// ResumeReleases follows the end of a capture by a user of the context. If that user is closed,
// the context's next such release or its end does the work.
func (c *Context) ResumeReleases(user *lifetime.Object) {
	if !c.hasDeferred() {
		return
	}
	spec := lifetime.Spec{Kind: "release", Cost: lifetime.Stalling, Release: c.runDeferred}
	if object, err := user.New(func() (lifetime.Spec, error) { return spec, nil }); err == nil {
		object.Close()
	}
}

func (c *Context) hasDeferred() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.deferred) > 0
}

// runDeferred does nothing while a capture is in progress.
func (c *Context) runDeferred() {
	c.Captures.unlessCapturing(func() {
		c.mu.Lock()
		due := c.deferred
		c.deferred = nil
		c.mu.Unlock()
		for _, release := range due {
			release()
		}
	})
}
