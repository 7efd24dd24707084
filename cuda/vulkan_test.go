//go:build unix

package cuda_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// vulkanRig has imported a buffer and two semaphores from testdata/vulkan.c.
type vulkanRig struct {
	*cudatest.Rig
	fixture
	memory           *cuda.ExternalMemory
	binary, timeline *cuda.ExternalSemaphore
}

func newVulkanRig(t *testing.T, size uint64) *vulkanRig {
	r := &vulkanRig{Rig: cudatest.New(t)}
	needHardware(t, r.Cu)
	r.fixture = loadFixture(t, "testdata/vulkan.c", []string{"vulkan/vulkan.h"}, "libvulkan.so.1")
	uuid := r.Cu.Device().Info().UUID
	if status := r.call("enter", ffi.Ptr(&uuid)); status < 0 {
		testenv.Missing(t, testenv.Graphics, fmt.Errorf("this GPU does not open in Vulkan: vulkan.c:%d", -status))
	}
	t.Cleanup(func() {
		r.OK(r.Cu.Reclaim(r.Ctx))
		r.call("leave")
	})
	h := r.export("exportBuffer", ffi.Ptr(&size))
	r.memory = cudatest.Keep(r.Cu.ImportMemory(h, int(size), nil))(t)
	r.binary = cudatest.Keep(r.Cu.ImportSemaphore(r.export("exportSemaphore", ffi.Int(0)), nil))(t)
	r.timeline = cudatest.Keep(r.Cu.ImportSemaphore(r.export("exportSemaphore", ffi.Int(1)), &cuda.ExternalSemaphoreOptions{Timeline: true}))(t)
	return r
}

func (r *vulkanRig) must(name string, args ...ffi.Arg) int {
	r.T.Helper()
	result := r.call(name, args...)
	if result < 0 {
		r.T.Fatalf("%s failed at vulkan.c:%d", name, -result)
	}
	return int(result)
}

// export returns a descriptor, which must still be the test's to close in the end.
func (r *vulkanRig) export(name string, args ...ffi.Arg) cuda.ExternalHandle {
	fd := r.must(name, args...)
	r.T.Cleanup(func() { r.OK(syscall.Close(fd)) })
	return cuda.OpaqueFD(fd)
}

func TestVulkanBufferAndSemaphores(t *testing.T) {
	const n = 1 << 14
	r := newVulkanRig(t, 2*4*n)
	in := cudatest.Keep(cuda.MapExternal[uint32](r.memory, 0, n))(t)
	out := cudatest.Keep(cuda.MapExternal[uint32](r.memory, 4*n, n))(t)
	words := cudatest.Upload(r.Rig, ascending(1, n)...)

	// A producer in CUDA, a copy in Vulkan, and a consumer in CUDA.
	producer := r.Stream()
	open := r.Gate(producer)
	r.OK(cuda.Copy(producer, in, words), producer.Signal(r.timeline, 5))
	r.must("copyWithin", ffi.Int(4*n), ffi.Int(5))
	r.OK(r.S.AfterSignal(r.binary, 0))
	r.Pending(r.S.Wait)
	open()
	equal(t, cudatest.Download(r.Rig, out), ascending(1, n)...)

	r.OK(r.S.AfterSignal(r.timeline, 1<<30))
	r.must("signalTimeline", ffi.Int(1<<30-1))
	r.Pending(r.S.Wait)
	r.must("signalTimeline", ffi.Int(1<<30))
	r.OK(r.S.Wait(r.Ctx))
}

func TestVulkanImage(t *testing.T) {
	const width, height = 200, 150
	r := newVulkanRig(t, 4*width*height)
	var size uint64
	h := r.export("exportImage", ffi.Int(width), ffi.Int(height), ffi.Ptr(&size))
	memory := cudatest.Keep(r.Cu.ImportMemory(h, int(size), &cuda.ExternalMemoryOptions{Dedicated: true}))(t)
	image := cudatest.Keep(cuda.MapExternalImage[uint32](memory, 0, &cuda.ImageOptions{Surface: true}, width, height))(t)
	staging := cudatest.Keep(cuda.MapExternal[uint32](r.memory, 0, width*height))(t)

	r.OK(staging.Write(r.Ctx, r.S, ascending(1, staging.Len())), r.S.Signal(r.timeline, 1))
	r.must("copyToImage", ffi.Int(width), ffi.Int(height), ffi.Int(1))
	texels := make([]uint32, width*height)
	r.OK(r.S.AfterSignal(r.binary, 0), image.Read(r.Ctx, r.S, texels))
	equal(t, texels, ascending(1, len(texels))...)
}
