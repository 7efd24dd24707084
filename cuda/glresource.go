package cuda

import (
	"errors"
	"math"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// GLResource is a buffer or an image of OpenGL that CUDA can map.
type GLResource struct {
	_ [0]func()

	gl       *OpenGL
	lifetime *lifetime.Object
	mapping  *lifetime.Object // the lifetime of what was handed out since Map, or nil
	*registration
}

// registration is the part of a GLResource that its release needs.
type registration struct {
	handle driver.GraphicsResource
	mapped bool
}

func (gl *OpenGL) newResource(own Ownership, create func() (driver.GraphicsResource, error)) (*GLResource, error) {
	r := new(registration)
	object, err := gl.cu.lifetime.New(func() (spec lifetime.Spec, err error) {
		r.handle, err = create()
		return gl.retirement(r, own), err
	})
	if err != nil {
		return nil, err
	}
	return &GLResource{gl: gl, lifetime: object, registration: r}, nil
}

func (r *GLResource) errNotMapped() error {
	return failure.Invalidf("%v is not mapped; map it with OpenGL.Map first", r)
}

// whileMapped calls f with r.mapping set, and keeps r mapped meanwhile.
func (r *GLResource) whileMapped(f func() error) error {
	return holding(r.lifetime, func() (err error) {
		r.gl.mu.Lock()
		defer r.gl.mu.Unlock()
		if !r.mapped {
			return r.errNotMapped()
		}
		if r.mapping == nil {
			r.mapping, err = r.lifetime.New(func() (lifetime.Spec, error) { return lifetime.Spec{Kind: "OpenGL mapping"}, nil })
			if err != nil {
				return err
			}
		}
		return f()
	})
}

// MappedBuffer returns a view of all of a mapped OpenGL buffer, which lives until
// that is unmapped. Its size must be a multiple of T's.
func MappedBuffer[T any](r *GLResource) (b *Buffer[T], err error) {
	const op = "get a mapped buffer"
	if r == nil {
		return nil, fail(op, nil, failure.Nil("resource"))
	}
	err = r.whileMapped(func() error {
		b, err = viewOfAll[T](r.mapping, func() (driver.DevicePtr, uint64, error) {
			return r.gl.cu.core.Lib.GraphicsResourceGetMappedPointer(r.handle)
		})
		if errors.Is(err, driver.ErrNotMappedAsPointer) {
			return failure.Invalidf("it is an image; use MappedImage")
		}
		return err
	})
	return b, fail(op, r, err)
}

// MappedImage returns a view of one mipmap level of a mapped OpenGL image, which
// lives until that is unmapped. The layer chooses from an array texture or the
// faces of a cube map, and is otherwise 0. T may be any type of the texels' size.
func MappedImage[T any](r *GLResource, layer, level int) (a *Image[T], err error) {
	const op = "get a mapped image"
	if r == nil {
		return nil, fail(op, nil, failure.Nil("resource"))
	}
	err = r.whileMapped(func() error {
		absent := failure.Invalidf("the image has no level %d of layer %d", level, layer)
		if uint64(layer) > math.MaxUint32 || uint64(level) > math.MaxUint32 {
			return absent
		}
		switch handle, err := r.gl.cu.core.Lib.GraphicsSubResourceGetMappedArray(r.handle, uint32(layer), uint32(level)); {
		case errors.Is(err, driver.ErrNotMappedAsArray):
			return failure.Invalidf("it is a buffer; use MappedBuffer")
		case errors.Is(err, driver.ErrInvalidValue):
			return absent
		case err != nil:
			return err
		default:
			a, err = imageOf[T](r.mapping, handle)
			return err
		}
	})
	return a, fail(op, r, err)
}

// Context returns the CUDA context that the resource was registered with.
func (r *GLResource) Context() *Context { return r.gl.cu }

// Handle returns the native resource, which is valid until Close.
func (r *GLResource) Handle() driver.GraphicsResource { return r.handle }

// String names the resource as errors do.
func (r *GLResource) String() string { return r.lifetime.String() }

// Close closes the resource and what is mapped from it, and may be called from
// any goroutine. Only OpenGL's thread can unregister it. That happens, once its
// work is complete, in the next registration or [OpenGL.Reclaim].
func (r *GLResource) Close() error { return closeObject(r.lifetime) }
