package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// OpenGL shares the buffers and images of one OpenGL context with a CUDA context.
// It has no Close, as its resources belong to the CUDA context.
//
// OpenGL keeps its context in a thread, so these methods, alone in this package,
// must be called where that context is current, as OpenGL's own functions must.
// On a thread without one they fail with [ErrWrongContext]. A [GLResource], and
// what is mapped from it, may be used and closed from any goroutine.
type OpenGL struct {
	_ [0]func()

	cu *Context
	*glState
}

// glState is the part of an OpenGL that the releases of its resources need.
type glState struct {
	mu sync.Mutex // also guards the mapping of each resource

	retiring sync.Mutex
	retired  []*registration // released, and waiting for OpenGL's thread
}

// OpenGL pairs cu with the OpenGL context that is current on this thread, which
// must be on the same GPU.
func (cu *Context) OpenGL() (*OpenGL, error) {
	gl := &OpenGL{cu: cu, glState: new(glState)}
	if err := gl.onThread(func() error { return nil }); err != nil {
		return nil, fail("share with OpenGL", cu, err)
	}
	return gl, nil
}

// Context returns the CUDA context.
func (gl *OpenGL) Context() *Context { return gl.cu }

// onThread calls f if this thread has an OpenGL context of the right device.
func (gl *OpenGL) onThread(f func() error) error {
	return holding(gl.cu.lifetime, func() error {
		var devices [16]driver.Device
		n, err := gl.cu.core.Lib.GLGetDevices(&devices[0], uint32(len(devices)), driver.GLDeviceListAll)
		switch {
		case errors.Is(err, driver.ErrInvalidGraphicsContext), errors.Is(err, driver.ErrOperatingSystem):
			return failure.Newf(ErrWrongContext, "this thread has no OpenGL context of NVIDIA's driver (%w); call runtime.LockOSThread and make it current", err)
		case err != nil && !errors.Is(err, driver.ErrNoDevice):
			return err
		case err != nil || !slices.Contains(devices[:min(int(n), len(devices))], gl.cu.device.Handle()):
			return failure.Newf(ErrWrongContext, "this thread's OpenGL context is not on %v; create both contexts on one GPU", gl.cu.device)
		}
		return f()
	})
}

// GLAccess is what CUDA does with a resource, which may spare the driver a copy.
type GLAccess uint8

// The kinds of access.
const (
	GLReadWrite    GLAccess = iota
	GLReadOnly              // CUDA does not write
	GLWriteDiscard          // CUDA does not read, and writes everything
)

func (a GLAccess) String() string { return nameOf(a, "read-write", "read-only", "write-discard") }

var glAccessFlags = [...]uint32{driver.GraphicsRegisterFlagsNone, driver.GraphicsRegisterFlagsReadOnly, driver.GraphicsRegisterFlagsWriteDiscard}

// GLOptions are the options of [OpenGL.RegisterBuffer] and [OpenGL.RegisterImage].
type GLOptions struct {
	_ [0]func()

	Access GLAccess
	// Surface lets kernels write an image through a surface.
	Surface bool
}

// RegisterBuffer shares the buffer object of that name, which must have its
// storage. OpenGL must not delete or reallocate it until the resource is closed
// and [OpenGL.Reclaim] has returned. Registering is slow, so do it once.
func (gl *OpenGL) RegisterBuffer(name uint32, opts *GLOptions) (*GLResource, error) {
	return gl.register(fmt.Sprint("buffer ", name), opts, func(flags uint32) (driver.GraphicsResource, error) {
		if flags&driver.GraphicsRegisterFlagsSurfaceLdst != 0 {
			return 0, failure.Invalidf("only an image can be a Surface")
		}
		return gl.cu.core.Lib.GraphicsGLRegisterBuffer(name, flags)
	})
}

// RegisterImage is [OpenGL.RegisterBuffer] for a texture or a renderbuffer. The
// target is OpenGL's constant for it, such as GL_TEXTURE_2D or GL_RENDERBUFFER.
// Its format must have one, two or four channels.
func (gl *OpenGL) RegisterImage(name, target uint32, opts *GLOptions) (*GLResource, error) {
	return gl.register(fmt.Sprintf("image %d of target %#x", name, target), opts, func(flags uint32) (driver.GraphicsResource, error) {
		return gl.cu.core.Lib.GraphicsGLRegisterImage(name, target, flags)
	})
}

func (gl *OpenGL) register(what string, opts *GLOptions, create func(flags uint32) (driver.GraphicsResource, error)) (r *GLResource, err error) {
	o := valueOf(opts)
	err = gl.onThread(func() error {
		if int(o.Access) >= len(glAccessFlags) {
			return failure.Invalidf("%d is no GLAccess", o.Access)
		}
		flags := glAccessFlags[o.Access]
		if o.Surface {
			flags |= driver.GraphicsRegisterFlagsSurfaceLdst
		}
		r, err = gl.newResource(Owned(), func() (driver.GraphicsResource, error) {
			return reclaiming(func() (driver.GraphicsResource, error) {
				_ = gl.unregister() // its errors concern other resources
				return create(flags)
			})
		})
		if errors.Is(err, driver.ErrInvalidValue) || errors.Is(err, driver.ErrInvalidHandle) || errors.Is(err, driver.ErrUnknown) {
			return failure.Invalidf("%w; check that OpenGL has such an object, with storage, in a format that CUDA can share", err)
		}
		return err
	})
	return r, fail("register OpenGL "+what, gl.cu, err)
}

// WrapResource makes a GLResource from a native one of these two contexts, which
// must not be mapped. Unless it is [Owned], unmap it before it is closed.
func (gl *OpenGL) WrapResource(handle driver.GraphicsResource, own Ownership) (*GLResource, error) {
	r, err := gl.newResource(own, given(handle))
	return r, fail("wrap an OpenGL resource", gl.cu, err)
}

// Map takes resources from OpenGL, which must leave them alone until they are
// unmapped. The later work of s follows OpenGL's commands so far.
func (gl *OpenGL) Map(s *Stream, resources ...*GLResource) error {
	return gl.submit("map OpenGL resources", s, resources, false, func(handles []driver.GraphicsResource) error {
		return s.core.Lib.GraphicsMapResources(uint32(len(handles)), &handles[0], s.handle)
	})
}

// Unmap gives resources back to OpenGL, whose later commands follow the work of
// s so far. It closes the buffers and images that were mapped from them.
//
// If other streams use those, order s after them first. A graph that uses them
// must not be launched again, as the next mapping may have other addresses.
func (gl *OpenGL) Unmap(s *Stream, resources ...*GLResource) error {
	return gl.submit("unmap OpenGL resources", s, resources, true, func(handles []driver.GraphicsResource) error {
		for _, r := range resources {
			if r.mapping != nil {
				r.mapping.Close()
				r.mapping = nil
			}
		}
		return s.core.Lib.GraphicsUnmapResources(uint32(len(handles)), &handles[0], s.handle)
	})
}

// submit maps resources that are all unmapped, or unmaps those that are all mapped.
func (gl *OpenGL) submit(op string, s *Stream, resources []*GLResource, mapped bool, enqueue func([]driver.GraphicsResource) error) error {
	if s == nil {
		return fail(op, nil, failure.Nil("stream"))
	}
	work := func(seq uint64) error {
		if err := s.refuseInCapture("a call to " + op); err != nil || len(resources) == 0 {
			return err
		}
		gl.mu.Lock()
		defer gl.mu.Unlock()
		handles := make([]driver.GraphicsResource, len(resources))
		for i, r := range resources {
			if r == nil {
				return failure.Nil("resource")
			}
			switch err := s.use(r.lifetime, seq); {
			case err != nil:
				return err
			case r.gl != gl:
				return failure.Newf(ErrWrongContext, "%v was registered with another OpenGL", r)
			case slices.Contains(resources[:i], r):
				return failure.Invalidf("%v is listed twice", r)
			case r.mapped && !mapped:
				return failure.Invalidf("%v is mapped already; unmap it first", r)
			case !r.mapped && mapped:
				return r.errNotMapped()
			}
			handles[i] = r.handle
		}
		if err := enqueue(handles); err != nil {
			return err
		}
		for _, r := range resources {
			r.mapped = !mapped
		}
		return nil
	}
	return fail(op, s, gl.onThread(func() error { return s.submit(work) }))
}

// Reclaim waits as [Context.Reclaim] does, and then unregisters the resources
// that are closed, so that OpenGL may delete or reallocate their objects. Call it
// before either context is closed, or they stay until the native one is destroyed.
func (gl *OpenGL) Reclaim(ctx context.Context) error {
	return fail("unregister OpenGL resources", gl.cu, gl.onThread(func() error {
		if err := gl.cu.lifetime.Flush(ctx); err != nil {
			return err
		}
		return gl.unregister()
	}))
}

// unregister ends the retired registrations. It must run on OpenGL's thread.
func (gl *OpenGL) unregister() (err error) {
	gl.retiring.Lock()
	retired := gl.retired
	gl.retired = nil
	gl.retiring.Unlock()
	lib := gl.cu.core.Lib
	for _, r := range retired {
		if r.mapped { // its work is complete, so any stream will do
			err = errors.Join(err, lib.GraphicsUnmapResources(1, &r.handle, driver.StreamLegacy))
		}
		err = errors.Join(err, lib.GraphicsUnregisterResource(r.handle))
	}
	return err
}

// retirement describes a resource. Its release may come on any thread, and even
// after OpenGL's context is gone, so that only leaves a note for unregister.
func (gl *glState) retirement(r *registration, own Ownership) lifetime.Spec {
	return own.inner().Destroying("OpenGL resource", lifetime.Prompt, func() error {
		gl.retiring.Lock()
		defer gl.retiring.Unlock()
		gl.retired = append(gl.retired, r)
		return nil
	})
}
