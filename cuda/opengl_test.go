package cuda_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

const glTexture2D = 0x0DE1

// renderer is OpenGL's side of a test.
type renderer interface {
	newBuffer(words []uint32) (name uint32)
	readBuffer(name uint32, words []uint32)
	newTexture(words []uint32, width, height int) (name uint32)
	readTexture(name uint32, words []uint32)
	// elsewhere calls run where no OpenGL context is current.
	elsewhere(run func())
}

// egl is the renderer of testdata/opengl.c.
type egl struct{ fixture }

func (e egl) newBuffer(words []uint32) uint32 {
	return uint32(e.call("newBuffer", ffi.Ptr(&words[0]), ffi.Int(4*len(words))))
}

func (e egl) readBuffer(name uint32, words []uint32) {
	e.call("readBuffer", ffi.Int(name), ffi.Ptr(&words[0]), ffi.Int(4*len(words)))
}

func (e egl) newTexture(words []uint32, width, height int) uint32 {
	return uint32(e.call("newTexture", ffi.Ptr(&words[0]), ffi.Int(width), ffi.Int(height)))
}

func (e egl) readTexture(name uint32, words []uint32) {
	e.call("readTexture", ffi.Int(name), ffi.Ptr(&words[0]), ffi.Int(4*len(words)))
}

func (egl) elsewhere(run func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	<-done
}

func fakeGLRig(t *testing.T) (*cudatest.Rig, *fakeGL, *cuda.OpenGL) {
	f := &fakeGL{Driver: softgpu.New(softgpu.Options{})}
	f.r = rigOver(t, f)
	return f.r, f, cudatest.Must(f.r.Cu.OpenGL())(t)
}

// glRig shares with the real OpenGL on a GPU, and otherwise with a fake one.
func glRig(t *testing.T) (*cudatest.Rig, renderer, *cuda.OpenGL) {
	r := cudatest.New(t)
	if isSoftware(r.Cu) {
		return fakeGLRig(t)
	}
	e := egl{loadFixture(t, "testdata/opengl.c", []string{"EGL/egl.h", "GL/glcorearb.h"}, "libEGL.so.1", "libOpenGL.so.0")}
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	if e.call("enter", ffi.Int(r.Cu.Device().Handle())) == 0 {
		testenv.Missing(t, testenv.Graphics, errors.New("EGL has no OpenGL context for this GPU"))
	}
	t.Cleanup(func() { e.call("leave") })
	gl := cudatest.Must(r.Cu.OpenGL())(t)
	t.Cleanup(func() { r.OK(gl.Reclaim(r.Ctx)) })
	return r, e, gl
}

func TestOpenGLBuffer(t *testing.T) {
	r, opengl, gl := glRig(t)
	words := ascending(1, 1001)
	name := opengl.newBuffer(words)
	resource := cudatest.Keep(gl.RegisterBuffer(name, nil))(t)
	for frame := range uint32(3) {
		r.OK(gl.Map(r.S, resource))
		b := cudatest.Must(cuda.MappedBuffer[uint32](resource))(t)
		equal(t, cudatest.Download(r, b), words...)
		fails(t, errOf(cuda.MappedBuffer[uint64](resource)), cuda.ErrInvalid, "4004 bytes")
		fails(t, errOf(cuda.MappedImage[uint32](resource, 0, 0)), cuda.ErrInvalid, "MappedBuffer")
		fails(t, b.Close(), cuda.ErrInvalid, "view")

		// OpenGL's read must follow a kernel that has not even started at Unmap.
		open := r.Gate(r.S)
		opengl.elsewhere(func() {
			if err := r.S.Launch(one, r.Kernel("count").With(b)); err != nil {
				t.Error(err)
			}
		})
		defer openSoon(open).Stop()
		r.OK(gl.Unmap(r.S, resource))
		fails(t, cuda.Fill(r.S, b, 0), cuda.ErrClosed)
		opengl.readBuffer(name, words)
		equal(t, words[:2], 2+frame, 2)
	}
}

func TestOpenGLImage(t *testing.T) {
	r, opengl, gl := glRig(t)
	const width, height = 37, 11
	words := make([]uint32, width*height)
	name := opengl.newTexture(ascending(5, len(words)), width, height)
	resource := cudatest.Keep(gl.RegisterImage(name, glTexture2D, &cuda.GLOptions{Surface: true}))(t)
	r.OK(gl.Map(r.S, resource))
	a := cudatest.Must(cuda.MappedImage[uint32](resource, 0, 0))(t)
	w, h, d := a.Size()
	equal(t, []int{w, h, d}, width, height, 1)
	r.OK(a.Read(r.Ctx, r.S, words))
	equal(t, words, ascending(5, len(words))...)
	fails(t, errOf(cuda.MappedBuffer[byte](resource)), cuda.ErrInvalid, "MappedImage")
	fails(t, errOf(cuda.MappedImage[byte](resource, 0, 0)), cuda.ErrInvalid, "4 bytes")
	for _, n := range []int{1, -1, 1 << 32} {
		fails(t, errOf(cuda.MappedImage[uint32](resource, 0, n)), cuda.ErrInvalid, "no level")
		fails(t, errOf(cuda.MappedImage[uint32](resource, n, 0)), cuda.ErrInvalid, "no level")
	}

	r.OK(a.Write(r.Ctx, r.S, ascending(1000, len(words))), gl.Unmap(r.S, resource))
	fails(t, a.Read(r.Ctx, r.S, words), cuda.ErrClosed)
	opengl.readTexture(name, words)
	equal(t, words, ascending(1000, len(words))...)
}

func TestOpenGLMisuse(t *testing.T) {
	r, opengl, gl := glRig(t)
	name := opengl.newBuffer(ascending(0, 4))
	fails(t, errOf(gl.RegisterBuffer(name+99, nil)), cuda.ErrInvalid, "has such an object")
	fails(t, errOf(gl.RegisterImage(99, glTexture2D, nil)), cuda.ErrInvalid, "has such an object")
	fails(t, errOf(gl.RegisterBuffer(name, &cuda.GLOptions{Surface: true})), cuda.ErrInvalid, "only an image")
	fails(t, errOf(gl.RegisterBuffer(name, &cuda.GLOptions{Access: 3})), cuda.ErrInvalid, "GLAccess")
	fails(t, errOf(gl.WrapResource(0, cuda.Borrowed())), cuda.ErrInvalid, "nil")

	resource := cudatest.Keep(gl.RegisterBuffer(name, nil))(t)
	fails(t, errOf(cuda.MappedBuffer[byte](resource)), cuda.ErrInvalid, "not mapped")
	fails(t, errOf(cuda.MappedBuffer[byte](nil)), cuda.ErrInvalid, "nil")
	fails(t, errOf(cuda.MappedImage[byte](nil, 0, 0)), cuda.ErrInvalid, "nil")
	fails(t, gl.Unmap(r.S, resource), cuda.ErrInvalid, "not mapped")
	fails(t, gl.Map(r.S, resource, resource), cuda.ErrInvalid, "twice")
	fails(t, gl.Map(r.S, nil), cuda.ErrInvalid, "nil")
	fails(t, gl.Map(nil, resource), cuda.ErrInvalid, "nil")
	fails(t, cudatest.Must(r.Cu.OpenGL())(t).Map(r.S, resource), cuda.ErrWrongContext, "another OpenGL")
	opengl.elsewhere(func() {
		for _, err := range []error{gl.Map(r.S, resource), errOf(r.Cu.OpenGL()), errOf(gl.RegisterBuffer(name, nil)), gl.Reclaim(r.Ctx)} {
			fails(t, err, cuda.ErrWrongContext, "LockOSThread")
		}
	})
	r.OK(gl.Map(r.S), gl.Map(r.S, resource))
	fails(t, gl.Map(r.S, resource), cuda.ErrInvalid, "already")

	// Closing while mapped gives the buffer back, so that it can be shared again.
	b := cudatest.Must(cuda.MappedBuffer[uint32](resource))(t)
	r.OK(cuda.Fill(r.S, b, 7), resource.Close(), gl.Reclaim(r.Ctx))
	fails(t, cuda.Fill(r.S, b, 0), cuda.ErrClosed)
	fails(t, gl.Unmap(r.S, resource), cuda.ErrClosed)
	words := make([]uint32, 4)
	opengl.readBuffer(name, words)
	equal(t, words, 7, 7, 7, 7)
	wrapped := cudatest.Keep(gl.WrapResource(cudatest.Must(r.Cu.Lib().GraphicsGLRegisterBuffer(name, 0))(t), cuda.Owned()))(t)
	r.OK(gl.Map(r.S, wrapped), gl.Unmap(r.S, wrapped))
}

func TestOpenGLResourceOutlivesItsWork(t *testing.T) {
	r, f, gl := fakeGLRig(t)
	name := f.newBuffer(ascending(0, 4))
	resource := cudatest.Must(gl.RegisterBuffer(name, &cuda.GLOptions{Access: cuda.GLWriteDiscard}))(t)
	r.OK(gl.Map(r.S, resource))
	other := r.Stream()
	open := r.Gate(other)
	r.OK(cuda.Fill(other, cudatest.Must(cuda.MappedBuffer[uint32](resource))(t), 1), resource.Close())
	r.Pending(gl.Reclaim)
	open()
	r.OK(r.Cu.Reclaim(r.Ctx))
	if o := f.state(name); !o.registered || !o.mapped || o.flags != driver.GraphicsRegisterFlagsWriteDiscard {
		t.Errorf("before OpenGL's thread has had a turn: %+v", o)
	}
	r.OK(gl.Reclaim(r.Ctx))
	if o := f.state(name); o.registered || o.mapped {
		t.Errorf("after Reclaim: %+v", o)
	}
}

func TestOpenGLOnAnotherGPU(t *testing.T) {
	r, f, _ := fakeGLRig(t)
	f.device = 1
	fails(t, errOf(r.Cu.OpenGL()), cuda.ErrWrongContext, "one GPU")
}

func TestSoftwareDeviceSharesNothing(t *testing.T) {
	cu := rigOver(t, softgpu.New(softgpu.Options{})).Cu
	_, _, green := cu.NewGreenContexts(1, 1)
	for _, err := range []error{green, errOf(cu.OpenGL()), errOf(cu.ImportMemory(cuda.OpaqueWin32(1), 1, nil)), errOf(cu.ImportSemaphore(cuda.OpaqueWin32(1), nil))} {
		fails(t, err, errors.ErrUnsupported)
	}
}
