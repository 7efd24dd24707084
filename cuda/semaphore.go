package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// ExternalSemaphore orders streams against the queues of another API, without
// the host. A binary one is set by a signal and cleared by a wait. A timeline one
// holds a count that only grows.
type ExternalSemaphore struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	handle   driver.ExternalSemaphore
	timeline bool
}

// ExternalSemaphoreOptions describe a semaphore as its exporter made it.
type ExternalSemaphoreOptions struct {
	_ [0]func()

	// Timeline says that it holds a count. Otherwise it is binary.
	Timeline bool
}

// ImportSemaphore imports a semaphore. The exporter must use the same GPU.
func (cu *Context) ImportSemaphore(h ExternalHandle, opts *ExternalSemaphoreOptions) (*ExternalSemaphore, error) {
	sem, err := cu.newSemaphore(opts, Owned(), func() (driver.ExternalSemaphore, error) {
		if h.kind == nil {
			return 0, errNoHandle
		}
		desc := driver.ExternalSemaphoreHandleDesc{Type: h.kind.binary}
		if valueOf(opts).Timeline {
			desc.Type = h.kind.timeline
			if desc.Type == 0 {
				return 0, failure.Newf(errors.ErrUnsupported, "a KMT handle cannot name a timeline semaphore; export an NT handle")
			}
		}
		return importHandle(h, desc.Handle.FD(), &desc.Handle.Win32().Handle, func() (driver.ExternalSemaphore, error) {
			return cu.core.Lib.ImportExternalSemaphore(&desc)
		})
	})
	return sem, fail("import a semaphore", cu, err)
}

// WrapExternalSemaphore makes an ExternalSemaphore from a native one, which was
// imported into this context. A Direct3D fence counts as a timeline semaphore.
func (cu *Context) WrapExternalSemaphore(handle driver.ExternalSemaphore, own Ownership, opts *ExternalSemaphoreOptions) (*ExternalSemaphore, error) {
	sem, err := cu.newSemaphore(opts, own, given(handle))
	return sem, fail("wrap a semaphore", cu, err)
}

func (cu *Context) newSemaphore(opts *ExternalSemaphoreOptions, own Ownership, create func() (driver.ExternalSemaphore, error)) (*ExternalSemaphore, error) {
	object, handle, err := adopt(cu.lifetime, "semaphore", own, lifetime.Stalling, create, cu.core.Lib.DestroyExternalSemaphore)
	if err != nil {
		return nil, err
	}
	return &ExternalSemaphore{cu: cu, lifetime: object, handle: handle, timeline: valueOf(opts).Timeline}, nil
}

// Signal signals sem after the work submitted to s so far. A timeline semaphore
// takes the value, which must exceed its count. For a binary one, pass 0.
func (s *Stream) Signal(sem *ExternalSemaphore, value uint64) error {
	return s.submitSemaphore("signal a semaphore", sem, value, func() error {
		var params driver.ExternalSemaphoreSignalParams
		params.Params.Fence.Value = value
		return s.core.Lib.SignalExternalSemaphoresAsync(&sem.handle, &params, 1, s.handle)
	})
}

// AfterSignal makes the later work of s wait, on the device, until a timeline
// semaphore reaches value. The host does not wait. For a binary semaphore, pass
// 0, and have its signal submitted first.
//
// CUDA's scheduler does not see this dependency, so the signal must not itself
// wait for CUDA work that is submitted later.
func (s *Stream) AfterSignal(sem *ExternalSemaphore, value uint64) error {
	return s.submitSemaphore("order a stream after a semaphore", sem, value, func() error {
		var params driver.ExternalSemaphoreWaitParams
		params.Params.Fence.Value = value
		return s.core.Lib.WaitExternalSemaphoresAsync(&sem.handle, &params, 1, s.handle)
	})
}

func (s *Stream) submitSemaphore(op string, sem *ExternalSemaphore, value uint64, enqueue func() error) error {
	return fail(op, s, s.submit(func(seq uint64) error {
		if sem == nil {
			return failure.Nil("semaphore")
		}
		if err := s.use(sem.lifetime, seq); err != nil {
			return err
		}
		if !sem.timeline && value != 0 {
			return failure.Invalidf("%v is binary and has no value; pass 0, or import it with Timeline set", sem)
		}
		return enqueue()
	}))
}

// Context returns the context that imported the semaphore.
func (sem *ExternalSemaphore) Context() *Context { return sem.cu }

// Handle returns the native semaphore, which is valid until Close.
func (sem *ExternalSemaphore) Handle() driver.ExternalSemaphore { return sem.handle }

// String names the semaphore as errors do.
func (sem *ExternalSemaphore) String() string { return sem.lifetime.String() }

// Close gives up the import once its signals and waits are complete.
func (sem *ExternalSemaphore) Close() error { return closeObject(sem.lifetime) }
