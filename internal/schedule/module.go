package schedule

import (
	"fmt"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// Module is loaded code.
type Module struct {
	lifetime *lifetime.Object
	native   backend.Module

	mu      sync.Mutex
	kernels map[string]*Kernel
}

// Kernel is a kernel of a Module.
type Kernel struct {
	native    backend.Kernel
	signature kernelcall.Signature
}

// LoadModule loads code.
func (dev *Device) LoadModule(code []byte, opts backend.ModuleOptions) (*Module, error) {
	m := &Module{kernels: make(map[string]*Kernel)}
	var err error
	m.lifetime, err = dev.lifetime.New(func() (spec lifetime.Spec, err error) {
		if len(code) == 0 {
			return spec, failure.Invalidf("the code is empty")
		}
		if m.native, err = dev.d.adapter.LoadModule(code, opts); err != nil {
			return spec, err
		}
		return owned.spec("module", lifetime.Stalling, m.native.Close), nil
	})
	if err != nil {
		return nil, Fail("load a module", dev, err)
	}
	return m, nil
}

// Lifetime returns the module's lifetime.
func (m *Module) Lifetime() *lifetime.Object { return m.lifetime }

// Handle returns the native module.
func (m *Module) Handle() uintptr { return m.native.Handle() }

// Kernel returns the kernel of that name.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, err := m.kernel(name)
	return k, Fail(fmt.Sprintf("find kernel %q", name), m.lifetime, err)
}

func (m *Module) kernel(name string) (*Kernel, error) {
	if !m.lifetime.Hold() {
		return nil, m.lifetime.ErrClosed()
	}
	defer m.lifetime.Unhold()
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.kernels[name]; k != nil {
		return k, nil
	}
	native, err := m.native.Kernel(name)
	if err != nil {
		return nil, err
	}
	k := &Kernel{native: *native} // a copy, since the adapter must not come to refer to the lifetime
	k.native.Lifetime = m.lifetime
	k.signature = kernelcall.Signature{Kernel: &k.native, Params: native.Params}
	m.kernels[name] = k
	return k, nil
}

// Kernels returns the names of the kernels, or nil once the module is closed.
func (m *Module) Kernels() []string {
	if !m.lifetime.Hold() {
		return nil
	}
	defer m.lifetime.Unhold()
	return m.native.Kernels()
}

// Native returns the adapter's description of the kernel.
func (k *Kernel) Native() *backend.Kernel { return &k.native }

// Signature returns what a call of the kernel starts from.
func (k *Kernel) Signature() *kernelcall.Signature { return &k.signature }

// adoption is another package's kernel in the form of a queue's adapter.
type adoption struct {
	foreign any
	native  *backend.Kernel
}

// maxAdoptions bounds what a queue remembers of them.
const maxAdoptions = 16

// kernelOf may load a module, so the caller does not hold the lock.
func (q *queue) kernelOf(call *kernelcall.Call) (*backend.Kernel, error) {
	if k, own := call.Kernel().(*backend.Kernel); own {
		return k, nil
	}
	if err := call.Err(); err != nil && call.Kernel() == nil {
		return nil, err
	}
	return q.adopt(call.Kernel())
}

func (q *queue) adopt(foreign any) (*backend.Kernel, error) {
	if foreign == nil {
		return nil, failure.Invalidf("the call has no kernel; make it with Kernel.With")
	}
	var known []adoption
	if p := q.adopted.Load(); p != nil {
		known = *p
	}
	for _, a := range known {
		if a.foreign == foreign {
			return a.native, nil
		}
	}
	if !q.inner.Hold() {
		return nil, q.inner.ErrClosed()
	}
	defer q.inner.Unhold()
	native, err := q.adapter.Adopt(foreign)
	if err == nil {
		more := append([]adoption{{foreign, native}}, known[:min(len(known), maxAdoptions-1)]...)
		q.adopted.Store(&more)
	}
	return native, err
}
