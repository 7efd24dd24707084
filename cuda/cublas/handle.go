// Package cublas does linear algebra on gust's buffers and streams, through
// NVIDIA's cuBLAS 12 or later, which it loads on demand.
//
// Matrices are row-major, as in Go and gonum. Each call checks its shapes against
// its buffers, submits its work without waiting, and can be captured in a graph.
// As in package cuda, any goroutine may make any call, errors are a *cuda.Error,
// and memory outlives the work that uses it.
//
// For the software device, import package softblas.
package cublas

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/internal/native/seam"
)

// Handle is the state of cuBLAS in one context, and serves any of its streams.
// Its calls take turns on the host, so busy goroutines should each have their own.
type Handle struct {
	_ [0]func()

	lifetime *lifetime.Object
	lib      *cublasapi.Lib // nil on the software device
	native   cublasapi.Handle

	mu      sync.Mutex
	exposed bool          // foreign code may change the native settings
	stream  driver.Stream // the native handle's stream, or 0 if neither it nor the mode is known
	mode    cublasapi.PointerMode
	uses    [3]memory.Use // those of the call in progress, kept here to save an allocation
}

// New creates a handle. That is slow, and may wait for the context's pending work.
func New(cu *cuda.Context) (*Handle, error) {
	return adopt("create a cuBLAS handle", cu, cuda.Owned(), func(h *Handle) (err error) {
		if h.lib == nil {
			return nil
		}
		h.native, err = lifetime.Allocate(h.lib.CreateV2, func(err error) bool {
			// cuBLAS reports a lack of memory with either status.
			return errors.Is(err, cublasapi.ErrAllocFailed) || errors.Is(err, cublasapi.ErrNotInitialized)
		})
		return err
	})
}

// Wrap makes a Handle from a cublasHandle_t of the context, which must be from the
// library that [Library] names. Each call sets its stream and its pointer mode.
func Wrap(cu *cuda.Context, handle uintptr, own cuda.Ownership) (*Handle, error) {
	return adopt("wrap a cuBLAS handle", cu, own, func(h *Handle) error {
		if handle == 0 || h.lib == nil {
			return failure.Invalidf("the handle is nil, or the context is a software device's")
		}
		h.native, h.exposed = cublasapi.Handle(handle), true
		return nil
	})
}

func adopt(op string, cu *cuda.Context, own cuda.Ownership, fill func(*Handle) error) (*Handle, error) {
	h := new(Handle)
	switch {
	case cu == nil:
		return nil, &cuda.Error{Op: op, Err: failure.Invalidf("the context is nil")}
	case cu.Lib().Path() != "":
		lib, err := load()
		if err == nil {
			err = lib.serves(cu.Device().Info())
		}
		if err != nil {
			return nil, &cuda.Error{Op: op, Err: err}
		}
		h.lib = lib.api.In(seam.ScopeOf(cu.Lib()))
	case blas.Software == nil:
		return nil, &cuda.Error{Op: op, Object: cu.String(), Err: failure.Newf(errors.ErrUnsupported, "the software device has no cuBLAS"),
			Remedy: `import _ "github.com/gustgpu/gust/cuda/cublas/softblas"`}
	}
	var err error
	h.lifetime, err = cudacore.Inside(cu).Lifetime().New(func() (lifetime.Spec, error) {
		err := fill(h)
		lib, native := h.lib, h.native
		return lifetime.Ownership(own).Destroying("cuBLAS handle", lifetime.Stalling, func() error { // it waits for the device
			if lib == nil {
				return nil
			}
			return lib.DestroyV2(native)
		}), err
	})
	if err != nil {
		return nil, &cuda.Error{Op: op, Object: cu.String(), Err: explain(err)}
	}
	return h, nil
}

// Handle returns the cublasHandle_t, which is valid until Close, and 0 on the
// software device. Use it within [cuda.Stream.Do], set its stream and its pointer
// mode first, and make no other call on h meanwhile.
func (h *Handle) Handle() uintptr {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.exposed = true
	return uintptr(h.native)
}

// String names the handle as errors do.
func (h *Handle) String() string { return h.lifetime.String() }

// Close destroys the handle once the work and the graphs that use it have ended.
func (h *Handle) Close() error {
	if !h.lifetime.Close() {
		return &cuda.Error{Op: "close", Err: h.lifetime.ErrClosed()}
	}
	return nil
}

// explain gives a status of cuBLAS its cause.
func explain(err error) error {
	switch status, _ := errors.AsType[cublasapi.Error](err); status {
	case cublasapi.ErrAllocFailed:
		return failure.Newf(cuda.ErrOutOfMemory, "%w; close what is no longer needed", err)
	case cublasapi.ErrNotInitialized:
		return fmt.Errorf("%w; the device may be out of memory, or the driver too old for this cuBLAS", err)
	case cublasapi.ErrInvalidValue:
		return failure.Newf(cuda.ErrInvalid, "%w", err)
	case cublasapi.ErrArchMismatch, cublasapi.ErrNotSupported:
		return failure.Newf(errors.ErrUnsupported, "%w; this device or this cuBLAS lacks the routine for that type or size", err)
	}
	return err
}
