package cuda_test

import (
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestManagedIsSharedWithTheHost(t *testing.T) {
	r := cudatest.New(t)
	m := cudatest.Keep(cuda.AllocManaged[uint32](r.Cu, 4))(t)
	wrapped := cudatest.Keep(cuda.WrapManaged[uint32](r.Cu, m.Handle(), 4, cuda.Borrowed()))(t)
	copy(m.UnsafeData(), []uint32{1, 2, 3, 4})
	got := make([]uint32, 2)
	r.OK(r.S.Launch(one, r.Kernel("count").With(m.Slice(1, 2))), cuda.Copy(r.S, m.Slice(3, 4), m.Slice(0, 1)),
		m.Slice(0, 1).Write(r.Ctx, r.S, []uint32{9}), m.Slice(1, 3).Read(r.Ctx, r.S, got))
	equal(t, got, 3, 3)
	equal(t, wrapped.UnsafeData(), 9, 3, 3, 1)
	equal(t, m.Slice(2, 4).UnsafeData(), 3, 1)

	fails(t, errOf(cuda.WrapManaged[int](r.Cu, cudatest.Upload(r, 1).Handle(), 1, cuda.Owned())), cuda.ErrInvalid, "WrapBuffer")
	r.OK(m.Close())
	equal(t, m.UnsafeData())
	fails(t, m.Advise(cuda.ReadMostly()), cuda.ErrClosed, m.String())
	fails(t, m.Prefetch(r.S, cuda.OnHost()), cuda.ErrClosed)
}

func TestManagedAdviceReachesTheDriver(t *testing.T) {
	r := cudatest.New(t)
	m := cudatest.Keep(cuda.AllocManaged[byte](r.Cu, 64<<10))(t)
	const host, nowhere = -1, -2
	device, here := int32(r.Cu.Device().Handle()), cuda.OnDevice(r.Cu.Device())
	check := func(err error, attribute driver.MemRangeAttribute, want int32) {
		t.Helper()
		got := new(int32)
		r.OK(err, r.S.Wait(r.Ctx), r.Cu.Lib().MemRangeGetAttribute(unsafe.Pointer(got), 4, attribute, m.Handle(), uint64(m.Len())))
		if *got != want {
			t.Errorf("attribute %d is %d, want %d", attribute, *got, want)
		}
	}
	check(m.Prefetch(r.S, here), driver.MemRangeAttributeLastPrefetchLocation, device)
	check(m.Prefetch(r.S, cuda.OnHost()), driver.MemRangeAttributeLastPrefetchLocation, host)
	check(m.Advise(cuda.ReadMostly()), driver.MemRangeAttributeReadMostly, 1)
	check(m.Advise(cuda.NoAdvice()), driver.MemRangeAttributeReadMostly, 0)
	check(m.Advise(cuda.PreferredAt(cuda.OnDevice(r.Cu.Device()))), driver.MemRangeAttributePreferredLocation, device)
	check(m.Advise(cuda.PreferredAt(cuda.OnHost())), driver.MemRangeAttributePreferredLocation, host)
	check(m.Advise(cuda.NoAdvice()), driver.MemRangeAttributePreferredLocation, nowhere)
	check(m.Advise(cuda.AccessedBy(here)), driver.MemRangeAttributeAccessedBy, device)
	check(m.Advise(cuda.NotAccessedBy(here)), driver.MemRangeAttributeAccessedBy, nowhere)

	r.OK(m.Slice(3, 3).Prefetch(r.S, here), m.Slice(3, 3).Advise(cuda.ReadMostly()))
	fails(t, m.Prefetch(r.S, cuda.OnDevice(nil)), cuda.ErrInvalid, "nowhere")
	fails(t, m.Advise(cuda.PreferredAt(cuda.OnDevice(cudatest.Must(soft.New(nil))(t)))), cuda.ErrInvalid, "another driver")
	fails(t, m.Slice(1, 0).Advise(cuda.ReadMostly()), cuda.ErrInvalid, "out of range")
}

// attachRecorder notes the flags of each attachment, which no query gives back.
type attachRecorder struct {
	*softgpu.Driver
	flags []uint32
}

func (d *attachRecorder) StreamAttachMemAsync(cu driver.Context, s driver.Stream, p driver.DevicePtr, size uint64, flags uint32) error {
	d.flags = append(d.flags, flags)
	return d.Driver.StreamAttachMemAsync(cu, s, p, size, flags)
}

func TestManagedAttach(t *testing.T) {
	recorder := &attachRecorder{Driver: softgpu.New(softgpu.Options{})}
	for _, r := range []*cudatest.Rig{cudatest.New(t), rigOver(t, recorder)} {
		m := cudatest.Keep(cuda.AllocManaged[uint32](r.Cu, 1))(t)
		r.OK(m.Attach(r.S, cuda.AttachHost), r.S.Wait(r.Ctx))
		m.UnsafeData()[0] = 4
		r.OK(m.Attach(r.S, cuda.AttachStream), r.S.Launch(one, r.Kernel("count").With(m)), m.Attach(r.S, cuda.AttachGlobal), r.S.Wait(r.Ctx))
		equal(t, m.UnsafeData(), 5)
		fails(t, m.Slice(0, 1).Attach(r.S, cuda.AttachHost), cuda.ErrInvalid, "view")
		fails(t, m.Attach(r.S, 3), cuda.ErrInvalid, "no Attachment")
	}
	equal(t, recorder.flags, driver.MemAttachHost, driver.MemAttachSingle, driver.MemAttachGlobal)
}
