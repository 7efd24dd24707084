// Package cublas does linear algebra on gust's buffers, through NVIDIA's cuBLAS 12 or later, which
// it loads on demand. On device cpu and on the software device, it computes with gonum instead.
//
// Matrices are row-major, as in Go and gonum. Each call checks its shapes against its buffers,
// submits its work without waiting, and can be captured in a graph. Any goroutine may make any
// call, and a buffer is not released before the work that uses it has ended.
//
// A function whose name ends in On submits a command to a queue, and returns the command's event.
// The command is ordered by the buffers that it uses, and if it fails, the buffer of its result
// counts as failed. The other functions submit to a stream, and return a [*cuda.Error] if they
// fail.
package cublas

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/schedule"
)

// Handle holds the state of cuBLAS in one context, and serves all the streams and queues of that
// context. Only one call uses a handle at a time, so give each busy goroutine its own.
type Handle struct {
	_ [0]func()

	lifetime  *lifetime.Object
	lib       *cublasapi.Lib    // nil where the host stands in for cuBLAS
	core      *cudacore.Context // likewise
	native    cublasapi.Handle
	workspace int // the bytes that a call on a queue brings, if it brings any

	mu        sync.Mutex
	exposed   bool          // foreign code may change the native settings
	stream    driver.Stream // the native handle's stream, or 0 if neither it nor the mode is known
	mode      cublasapi.PointerMode
	epilogues *epilogues
	loaded    loadedCalls
	routine   ffi.Deferred   // the call in progress,
	scalars   scalars        // and its alpha and beta
	describe  *cublasapi.Lib // sets routine
	uses      [3]memory.Use  // those of the call in progress, kept here to save an allocation
}

const opCreate = "create a cuBLAS handle"

// New creates a handle. That is slow, and may wait for the context's pending work.
func New(cu *cuda.Context) (*Handle, error) {
	return adopt(opCreate, cu, cuda.Owned(), (*Handle).create)
}

// NewOn is [New] for the queues of a device: one of NVIDIA's GPUs, cpu, or the software device.
// Closing the device closes the handle.
func NewOn(dev *gust.Device) (*Handle, error) {
	if dev == nil {
		return nil, schedule.Fail(opCreate, nil, failure.Nil("device"))
	}
	h, inner := new(Handle), (*schedule.Device)(dev)
	var err error
	if !inner.IsHost() {
		err = h.loadOn(dev)
	}
	if err == nil {
		err = h.open(inner.Lifetime(), cuda.Owned(), (*Handle).create)
	}
	if err != nil {
		return nil, schedule.Fail(opCreate, dev, err)
	}
	return h, nil
}

func (h *Handle) loadOn(dev *gust.Device) error {
	cu, err := dev.CUDA()
	if errors.Is(err, errors.ErrUnsupported) {
		return failure.Newf(errors.ErrUnsupported, "cuBLAS needs one of NVIDIA's GPUs, device cpu or the software device")
	} else if err != nil {
		return err
	}
	defer cu.Close()
	return h.load(cu)
}

func (h *Handle) create() (err error) {
	if h.lib == nil {
		return nil
	}
	h.native, err = lifetime.Allocate(h.lib.CreateV2, func(err error) bool {
		// cuBLAS reports a lack of memory with either status.
		return errors.Is(err, cublasapi.ErrAllocFailed) || errors.Is(err, cublasapi.ErrNotInitialized)
	})
	if err != nil {
		return err
	}
	// By default, the parts of a long sum may be added up in 16 bits.
	err = h.lib.SetMathMode(h.native, cublasapi.MathDisallowReducedPrecisionReduction)
	if err != nil {
		_ = h.lib.DestroyV2(h.native)
	}
	return err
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
	if cu == nil {
		return nil, &cuda.Error{Op: op, Err: failure.Invalidf("the context is nil")}
	}
	h := new(Handle)
	err := h.load(cu)
	if err == nil {
		err = h.open(cudacore.Inside(cu).Lifetime(), own, fill)
	}
	if err != nil {
		return nil, &cuda.Error{Op: op, Object: cu.String(), Err: err}
	}
	return h, nil
}

// load binds h to the library, unless the context is a software device's.
func (h *Handle) load(cu *cuda.Context) error {
	if cu.Lib().Path() == "" {
		return nil
	}
	lib, err := load()
	if err != nil {
		return err
	}
	scope, info := seam.ScopeOf(cu.Lib()), cu.Device().Info()
	h.core = cudacore.ContextOf(cudacore.Inside(cu).Lifetime())
	h.lib, h.epilogues = lib.api.In(scope), &epilogues{missing: lib.noLt, products: make(map[productKey]*product)}
	h.describe = h.lib.Into(&h.routine)
	if lib.lt != nil {
		h.epilogues.lib = lib.lt.In(scope)
	}
	h.workspace = 4 << 20 // both sizes are those that cuBLAS's manual recommends
	if info.Capability.Major >= 9 {
		h.workspace = 32 << 20
	}
	return lib.serves(info)
}

// open gives h its lifetime, and has fill give it the native handle.
func (h *Handle) open(parent *lifetime.Object, own cuda.Ownership, fill func(*Handle) error) (err error) {
	h.lifetime, err = parent.New(func() (lifetime.Spec, error) {
		err := fill(h)
		core, lib, native, epilogues := h.core, h.lib, h.native, h.epilogues
		if lib == nil {
			return lifetime.Spec{Kind: "cuBLAS handle"}, err
		}
		destroy := func() error {
			core.BetweenCaptures(func() { _ = lib.DestroyV2(native) }) // it waits for the whole context
			return nil
		}
		return lifetime.Ownership(own).Destroying("cuBLAS handle", lifetime.Stalling, destroy).AndThen(epilogues.clear), err
	})
	return explain(err)
}

// Handle returns the cublasHandle_t, which is valid until Close. It returns 0 on a device that is
// not a GPU. Use the result only within [cuda.Stream.Do], set its stream and its pointer mode
// first, and make no other call on h meanwhile.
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
	if err == nil {
		return nil
	}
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
