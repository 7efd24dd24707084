package softgpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// ErrInjected is the cause of a fault that [Driver.FailKernel] asked for.
var ErrInjected = errors.New("injected fault")

// A shortage makes allocations fail, once the next left of them have succeeded.
type shortage struct{ left int }

// FailAllocations lets n more allocations succeed, and makes the rest run out of
// memory until restore is called.
func (d *Driver) FailAllocations(n int) (restore func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &shortage{n}
	d.shortages = append(d.shortages, s)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.shortages = slices.DeleteFunc(d.shortages, func(other *shortage) bool { return other == s })
	}
}

// countAllocation counts an allocation against each shortage, and fails if one has run out.
func (d *Driver) countAllocation() (err error) {
	for _, s := range d.shortages {
		s.left--
		if s.left < 0 {
			err = driver.ErrOutOfMemory
		}
	}
	return err
}

// FailKernel makes the next kernel of that name fault instead of running. A C++
// kernel is known by its plain name too, and "" stands for any.
func (d *Driver) FailKernel(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.doomed = append(d.doomed, name)
}

func (d *Driver) injectedFault(kernel string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range d.doomed {
		if name == "" || name == kernel || strings.HasPrefix(kernel, "_Z") && strings.Contains(kernel, strconv.Itoa(len(name))+name) {
			return detailed(driver.ErrLaunchFailed, fmt.Errorf("%w in kernel %s", ErrInjected, kernel))
		}
	}
	return nil
}

// Stop ends all work with a fault, which it returns. If a kernel or a wait was running,
// the fault says where it was.
func (d *Driver) Stop() error {
	const grace = 2 * time.Second // for running work to report where it is
	d.stop()
	ctx, cancel := context.WithTimeout(d.healthy, grace)
	defer cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.idle(ctx) // the driver has faulted, is idle, or is in a host function
	d.poison(detailed(driver.ErrLaunchTimeout, machine.Stopped))
	return d.fault()
}

// Settle waits until all work has ended, and returns the fault if there is one.
// Meanwhile the caller submits nothing, so a wait that only new work could end is
// a deadlock.
func (d *Driver) Settle(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settling++
	defer func() { d.settling-- }()
	return d.idle(ctx)
}

// idle waits, under the lock, until no stream has work or ctx ends.
func (d *Driver) idle(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.drained.Broadcast()
	})()
	for len(d.busy) > 0 && ctx.Err() == nil {
		d.wantAll()
		d.drained.Wait()
	}
	if len(d.busy) > 0 && d.fault() == nil {
		return ctx.Err()
	}
	for _, obj := range d.objects {
		if c, ok := obj.(*gpuContext); ok {
			d.host.Learn(c.ended)
		}
	}
	return d.fault()
}
