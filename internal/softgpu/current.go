package softgpu

import (
	"bytes"
	"runtime"

	"github.com/gustgpu/gust/cuda/driver"
)

// A goroutine stands in for the thread that CUDA keeps a stack of contexts for. Code
// that relies on that stack has locked its goroutine to a thread.
type goroutine string

// thisGoroutine reads the number from a traceback's "goroutine 7 [running]:".
// That takes microseconds, so calls with a scope do without it.
func thisGoroutine() goroutine {
	var buf [32]byte
	header := buf[:runtime.Stack(buf[:], false)]
	number, _, _ := bytes.Cut(bytes.TrimPrefix(header, []byte("goroutine ")), []byte(" "))
	return goroutine(number)
}

func (d *Driver) top(g goroutine) *gpuContext {
	stack := d.stacks[g]
	if len(stack) == 0 {
		return nil
	}
	return stack[len(stack)-1]
}

func (d *Driver) push(g goroutine, c *gpuContext) {
	d.stacks[g] = append(d.stacks[g], c)
}

func (d *Driver) pop(g goroutine) {
	stack := d.stacks[g]
	if len(stack) > 1 {
		d.stacks[g] = stack[:len(stack)-1]
	} else {
		delete(d.stacks, g)
	}
}

// selected returns the scope's context or, without a scope, the caller's
// current one, whatever its state.
func (d *Driver) selected(scope driver.Context) (*gpuContext, error) {
	if scope == 0 {
		c := d.top(thisGoroutine())
		if c != nil {
			return c, nil
		}
	}
	return d.context(scope)
}

// current returns the context that a call acts in, if it is usable.
func (d *Driver) current(scope driver.Context) (*gpuContext, error) {
	c, err := d.selected(scope)
	if err != nil {
		return nil, err
	}
	return c, c.usable()
}

// CtxGetCurrent implements cuCtxGetCurrent.
func (d *Driver) CtxGetCurrent(scope driver.Context) (driver.Context, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.selected(scope)
	switch {
	case err == nil:
		return driver.Context(c.handle), nil
	case d.initialized && scope == 0:
		return 0, nil
	}
	return 0, err
}

// CtxSetCurrent implements cuCtxSetCurrent: it replaces the top of the stack,
// or pops it if h is zero.
func (d *Driver) CtxSetCurrent(_, h driver.Context) error {
	g := thisGoroutine()
	d.mu.Lock()
	defer d.mu.Unlock()
	if h == 0 && d.initialized {
		d.pop(g)
		return nil
	}
	c, err := d.context(h)
	if err != nil {
		return err
	}
	d.pop(g)
	d.push(g, c)
	return nil
}

// CtxPushCurrent implements cuCtxPushCurrent.
func (d *Driver) CtxPushCurrent(_, h driver.Context) error {
	g := thisGoroutine()
	return d.withNamedContext(h, func(c *gpuContext) error {
		d.push(g, c)
		return nil
	})
}

// CtxPopCurrent implements cuCtxPopCurrent.
func (d *Driver) CtxPopCurrent(driver.Context) (driver.Context, error) {
	return underLock(d, func() (*gpuContext, error) { return d.selected(0) }, func(c *gpuContext) (driver.Context, error) {
		d.pop(thisGoroutine())
		return driver.Context(c.handle), nil
	})
}
