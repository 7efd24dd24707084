package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/cudacore"
)

// GreenContext is a share of a device's multiprocessors, to which the kernels of
// its streams are confined. Everything else is the primary context's, so those
// streams take its buffers, kernels and events.
//
// It is no [Context], as the driver lets it be current on only one thread.
type GreenContext struct {
	_ [0]func()

	cu       *Context
	lifetime *lifetime.Object
	handle   driver.GreenCtx
}

// greenSince is the first driver that makes streams in a green context.
var greenSince = Version{12, 5}

// NewGreenContexts divides the device into n equal parts of at least that many
// multiprocessors each. The device rounds the number up: to a multiple of 8 from
// compute capability 9.0 on.
// Those left over make rest, which is nil if there are none.
//
// The parts of one call are disjoint. Those of different calls are not, and the
// streams of cu itself still use the whole device. It needs the primary context,
// and CUDA 12.5.
func (cu *Context) NewGreenContexts(n, multiprocessors int) (parts []*GreenContext, rest *GreenContext, err error) {
	err = holding(cu.lifetime, func() error {
		if err := cu.allowsGreen(); err != nil {
			return err
		}
		shares, err := cu.shares(n, multiprocessors)
		if err != nil {
			return err
		}
		for i := range shares {
			part, err := cu.newGreenContext(Owned(), func() (driver.GreenCtx, error) {
				desc, err := cu.core.Lib.DevResourceGenerateDesc(&shares[i], 1)
				if err != nil {
					return 0, err
				}
				return cu.core.Lib.GreenCtxCreate(desc, cu.device.Handle(), driver.GreenCtxDefaultStream)
			})
			if err != nil {
				return err
			}
			parts = append(parts, part)
		}
		return nil
	})
	if err != nil {
		for _, part := range parts {
			part.lifetime.Close()
		}
		return nil, nil, fail("create green contexts", cu, err)
	}
	if len(parts) > n {
		rest = parts[n]
	}
	return parts[:n:n], rest, nil
}

// shares returns n groups of multiprocessors, followed by any that are left.
func (cu *Context) shares(n, each int) ([]driver.DevResource, error) {
	lib := cu.core.Lib
	whole, err := lib.DeviceGetDevResource(cu.device.Handle(), driver.DevResourceTypeSM)
	if err != nil {
		return nil, err
	}
	total := int(whole.SM().SMCount)
	if n < 1 || each < 1 || each > total/n {
		return nil, failure.Invalidf("%d multiprocessors do not make %d parts of %d", total, n, each)
	}
	shares, made := make([]driver.DevResource, n+1), uint32(n)
	err = lib.DevSmResourceSplitByCount(&shares[0], &made, &whole, &shares[n], 0, uint32(each))
	switch {
	case errors.Is(err, driver.ErrInvalidResourceConfiguration):
		made = 0
	case err != nil:
		return nil, err
	}
	if int(made) < n {
		return nil, failure.Invalidf("the device groups its %d multiprocessors into only %d parts of %d or more; ask for fewer or smaller ones", total, made, each)
	}
	if shares[n].SM().SMCount == 0 {
		return shares[:n], nil
	}
	return shares, nil
}

// WrapGreenContext makes a GreenContext from a native one of this context's
// device. It needs the primary context.
func (cu *Context) WrapGreenContext(handle driver.GreenCtx, own Ownership) (*GreenContext, error) {
	g, err := cu.newGreenContext(own, func() (driver.GreenCtx, error) {
		if err := cu.allowsGreen(); err != nil {
			return 0, err
		}
		return given(handle)()
	})
	return g, fail("wrap a green context", cu, err)
}

func (cu *Context) newGreenContext(own Ownership, create func() (driver.GreenCtx, error)) (*GreenContext, error) {
	object, handle, err := adopt(cu.lifetime, "green context", own, lifetime.Stalling, create, cu.core.Lib.GreenCtxDestroy)
	if err != nil {
		return nil, err
	}
	return &GreenContext{cu: cu, lifetime: object, handle: handle}, nil
}

func (cu *Context) allowsGreen() error {
	d := cu.device
	if err := d.requireDriver(greenSince, "a green context"); err != nil {
		return err
	}
	// Retaining an inactive primary context would create it, and the release destroy it.
	if d.isPrimary(cu.core.Native) {
		return nil
	}
	if _, _, err := cu.core.Lib.MemGetInfo(); err != nil {
		return err // a lost context cannot be recognized
	}
	return failure.Newf(ErrWrongContext, "green contexts are parts of the primary context; open that with Device.PrimaryContext")
}

// NewStream creates a stream whose kernels run on g's multiprocessors. It cannot
// be a blocking one.
func (g *GreenContext) NewStream(opts *StreamOptions) (*Stream, error) {
	o, lib := valueOf(opts), g.cu.core.Lib
	s, err := g.cu.under(g.lifetime).newStream(Owned(), false, func() (driver.Stream, error) {
		if o.Blocking {
			return 0, failure.Invalidf("its streams cannot be Blocking; order them with events")
		}
		return lib.GreenCtxStreamCreate(g.handle, driver.StreamNonBlocking, cudacore.NativePriority(o.Priority))
	})
	if err != nil {
		return nil, fail("create a stream", g, err)
	}
	s.cu = g.cu
	return s, nil
}

// Multiprocessors returns how many multiprocessors g has.
func (g *GreenContext) Multiprocessors() (int, error) {
	return asking("count the multiprocessors", g.lifetime, func() (int, error) {
		share, err := g.cu.core.Lib.GreenCtxGetDevResource(g.handle, driver.DevResourceTypeSM)
		return int(share.SM().SMCount), err
	})
}

// Context returns the primary context that g is a part of.
func (g *GreenContext) Context() *Context { return g.cu }

// Handle returns the native green context, which is valid until Close.
func (g *GreenContext) Handle() driver.GreenCtx { return g.handle }

// String names the green context as errors do.
func (g *GreenContext) String() string { return g.lifetime.String() }

// Close closes g and its streams. Their pending work goes on.
func (g *GreenContext) Close() error { return closeObject(g.lifetime) }
