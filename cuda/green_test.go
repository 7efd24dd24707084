package cuda_test

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// divider is a driver that deals out 20 multiprocessors in groups of 8. Its
// descriptors and green contexts are their counts, and confine nothing.
type divider struct {
	*softgpu.Driver
	version int32
	room    atomic.Int32 // for more green contexts
}

const dividerRoom = 3

func newDivider(version int32) *divider {
	d := &divider{Driver: softgpu.New(softgpu.Options{}), version: version}
	d.room.Store(dividerRoom)
	return d
}

func shareOf(n uint32) (share driver.DevResource) {
	share.SM().SMCount = n
	return share
}

func (d *divider) DriverGetVersion(driver.Context) (int32, error) { return d.version, nil }

func (*divider) DeviceGetDevResource(driver.Context, driver.Device, driver.DevResourceType) (driver.DevResource, error) {
	return shareOf(20), nil
}

func (*divider) DevSmResourceSplitByCount(_ driver.Context, groups *driver.DevResource, n *uint32, whole, rest *driver.DevResource, _, least uint32) error {
	each := (least + 7) / 8 * 8
	*n = min(*n, whole.SM().SMCount/each)
	for i := range *n {
		unsafe.Slice(groups, *n)[i] = shareOf(each)
	}
	*rest = shareOf(whole.SM().SMCount - *n*each)
	return nil
}

func (*divider) DevResourceGenerateDesc(_ driver.Context, share *driver.DevResource, _ uint32) (driver.DevResourceDesc, error) {
	return driver.DevResourceDesc(share.SM().SMCount), nil
}

func (d *divider) GreenCtxCreate(_ driver.Context, desc driver.DevResourceDesc, _ driver.Device, _ uint32) (driver.GreenCtx, error) {
	if d.room.Load() == 0 {
		return 0, driver.ErrNotPermitted
	}
	d.room.Add(-1)
	return driver.GreenCtx(desc), nil
}

func (d *divider) GreenCtxDestroy(driver.Context, driver.GreenCtx) error {
	d.room.Add(1)
	return nil
}

func (*divider) GreenCtxGetDevResource(_ driver.Context, g driver.GreenCtx, _ driver.DevResourceType) (driver.DevResource, error) {
	return shareOf(uint32(g)), nil
}

func (d *divider) GreenCtxStreamCreate(cu driver.Context, _ driver.GreenCtx, flags uint32, priority int32) (driver.Stream, error) {
	return d.StreamCreateWithPriority(cu, flags, priority)
}

// greenRig has the test's GPU, or else a divider.
func greenRig(t *testing.T) *cudatest.Rig {
	if r := cudatest.New(t); !isSoftware(r.Cu) {
		return r
	}
	return rigOver(t, newDivider(13000))
}

// divide returns n parts and the rest.
func divide(r *cudatest.Rig, n, each int) []*cuda.GreenContext {
	r.T.Helper()
	parts, rest, err := r.Cu.NewGreenContexts(n, each)
	if r.OK(err); len(parts) != n || rest == nil {
		r.T.Fatalf("got %v and %v", parts, rest)
	}
	parts = append(parts, rest)
	for _, part := range parts {
		cudatest.Keep(part, nil)(r.T)
	}
	return parts
}

func TestGreenContextsAreDisjoint(t *testing.T) {
	r := cudatest.New(t)
	needHardware(t, r.Cu)
	code := cudatest.Must(os.ReadFile("testdata/multiprocessor.ptx"))(t)
	visit := cudatest.Must(cudatest.Keep(r.Cu.LoadModule(code, nil))(t).Kernel("visit"))(t)
	owners := map[int]*cuda.GreenContext{}
	for _, part := range divide(r, 2, 8) {
		s, seen := cudatest.Keep(part.NewStream(nil))(t), cudatest.Upload(r, make([]uint32, 1024)...)
		r.OK(s.Launch(launch.Grid(2048).Block(256), visit.With(seen)), s.Wait(r.Ctx))
		before := len(owners)
		for id, visited := range cudatest.Download(r, seen) {
			if visited == 0 {
				continue
			}
			if owners[id] != nil {
				t.Errorf("%v and %v both ran on multiprocessor %d", owners[id], part, id)
			}
			owners[id] = part
		}
		if n := cudatest.Must(part.Multiprocessors())(t); len(owners)-before != n {
			t.Errorf("%v has %d multiprocessors, and ran on %d", part, n, len(owners)-before)
		}
	}
	if total := r.Cu.Device().Info().Multiprocessors; len(owners) != total {
		t.Errorf("the parts ran on %d of %d multiprocessors", len(owners), total)
	}
}

func TestGreenStreamsWorkWithThePrimaryContext(t *testing.T) {
	r := greenRig(t)
	part := divide(r, 1, 7)[0]
	if n := cudatest.Must(part.Multiprocessors())(t); n < 7 || n > 8 {
		t.Errorf("7 multiprocessors were rounded to %d", n)
	}
	s := cudatest.Must(part.NewStream(&cuda.StreamOptions{Priority: -1}))(t)
	if s.Context() != r.Cu || part.Context() != r.Cu {
		t.Errorf("the stream has %v and the part %v", s.Context(), part.Context())
	}
	total, done := cudatest.Upload[uint32](r, 0), r.Event()
	count := r.Kernel("count").With(total)
	r.OK(total.Write(r.Ctx, s, []uint32{40}), s.Launch(one, count), s.Wait(r.Ctx))

	open := r.Gate(s)
	r.OK(s.Launch(one, count), s.Record(done), r.S.After(done), part.Close())
	fails(t, s.Launch(one, count), cuda.ErrClosed, "green context")
	fails(t, errOf(part.NewStream(nil)), cuda.ErrClosed)
	fails(t, errOf(part.Multiprocessors()), cuda.ErrClosed)
	r.Pending(r.S.Wait)
	r.Pending(r.Cu.Reclaim)
	open()
	equal(t, cudatest.Download(r, total), 42)

	// The events that waited for the closed stream are used again.
	r.OK(r.Cu.Reclaim(r.Ctx), done.Wait(r.Ctx), r.S.Launch(one, count), r.S.Record(done), done.Wait(r.Ctx))
	equal(t, cudatest.Download(r, total), 43)
}

func TestGreenContextRefusals(t *testing.T) {
	r := greenRig(t)
	refusal := func(cu *cuda.Context, n, each int) error {
		_, _, err := cu.NewGreenContexts(n, each)
		return err
	}
	whole := cudatest.Must(r.Cu.Lib().DeviceGetDevResource(r.Cu.Device().Handle(), driver.DevResourceTypeSM))(t)
	for _, c := range [][2]int{{0, 8}, {1, 0}, {-1, -1}, {2, 1 << 62}, {1 << 40, 1}, {int(whole.SM().SMCount), 1}} {
		fails(t, refusal(r.Cu, c[0], c[1]), cuda.ErrInvalid, "multiprocessors")
	}
	fails(t, refusal(cudatest.Keep(r.Cu.Device().NewContext(nil))(t), 1, 8), cuda.ErrWrongContext, "PrimaryContext")
	fails(t, refusal(rigOver(t, newDivider(12040)).Cu, 1, 8), errors.ErrUnsupported, "12.5")
	fails(t, errOf(r.Cu.WrapGreenContext(0, cuda.Borrowed())), cuda.ErrInvalid, "nil")

	wrapped := cudatest.Keep(r.Cu.WrapGreenContext(divide(r, 1, 8)[0].Handle(), cuda.Borrowed()))(t)
	equal(t, []int{cudatest.Must(wrapped.Multiprocessors())(t)}, 8)
	fails(t, errOf(wrapped.NewStream(&cuda.StreamOptions{Blocking: true})), cuda.ErrInvalid, "Blocking")
}

func TestFailedDivisionLeavesNothing(t *testing.T) {
	d := newDivider(13000)
	d.room.Store(2)
	r := rigOver(t, d)
	_, _, err := r.Cu.NewGreenContexts(2, 8)
	fails(t, err, driver.ErrNotPermitted)
	r.OK(r.Cu.Reclaim(r.Ctx))
	equal(t, []int32{d.room.Load()}, 2)
}
