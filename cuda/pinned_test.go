package cuda_test

import (
	"os"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestPinOwnMemory(t *testing.T) {
	r := cudatest.New(t)
	page := os.Getpagesize()
	data := cudatest.Must(memory.Pages(3 * page))(t)
	first, second := cudatest.Keep(cuda.Pin(r.Cu, data[:3]))(t), cudatest.Keep(cuda.Pin(r.Cu, data[page:]))(t)
	copy(data, "abc")
	open := r.Gate(r.S)
	r.OK(cuda.Copy(r.S, second.Slice(page, page+3), first), first.Close())
	r.Pending(r.S.Wait)
	fails(t, errOf(cuda.Pin(r.Cu, data[:1])), cuda.ErrInvalid, "pinned already", "Reclaim")
	open()
	r.OK(r.S.Wait(r.Ctx), r.Cu.Reclaim(r.Ctx))
	equal(t, data[2*page:][:4], 'a', 'b', 'c', 0)
	equal(t, cudatest.Keep(cuda.Pin(r.Cu, data[:2]))(t).Data(), 'a', 'b')
	equal(t, cudatest.Keep(cuda.Pin[int](r.Cu, nil))(t).Data())

	fails(t, errOf(cuda.Pin(r.Cu, data[8:])), cuda.ErrInvalid, "starts 8 bytes", "AllocPinned")
	fails(t, errOf(cuda.Pin(r.Cu, data[:5:7])), cuda.ErrInvalid, "ends 7 bytes")
	fails(t, errOf(cuda.Pin(r.Cu, make([]*int, page))), cuda.ErrInvalid, "Go pointer")
}
