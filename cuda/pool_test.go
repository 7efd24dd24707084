package cuda_test

import (
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func pooled(r *cudatest.Rig, pool *cuda.Pool, s *cuda.Stream, n int) *cuda.Buffer[uint32] {
	r.T.Helper()
	return cudatest.Must(cuda.AllocFrom[uint32](pool, s, n))(r.T)
}

func TestPoolReusesInStreamOrder(t *testing.T) {
	r := cudatest.New(t)
	pool := cudatest.Keep(r.Cu.NewPool(nil))(t)
	const n = 1 << 20
	r.OK(pooled(r, pool, r.S, 4*n).Close()) // growing the pool could wait for the gate
	out := cudatest.Upload(r, make([]uint32, 50)...)
	open := r.Gate(r.S)
	want := make([]uint32, out.Len())
	for i := range want {
		b := pooled(r, pool, r.S, n+i/10)
		want[i] = uint32(i)
		r.OK(cuda.Fill(r.S, b, want[i]), cuda.Copy(r.S, out.Slice(i, i+1), b.Slice(n-1, n)), b.Close())
	}
	// A closed block is left to wait for its work only if the goroutine is held up.
	if peak := cudatest.Must(pool.Usage())(t).PeakUsed; peak > 25*4*n {
		t.Errorf("50 buffers of %d bytes, one at a time, took %d", 4*n, peak)
	}
	open()
	equal(t, cudatest.Download(r, out), want...)

	r.OK(r.Cu.Reclaim(r.Ctx))
	if u := cudatest.Must(pool.Usage())(t); u.Used != 0 || u.Reserved == 0 {
		t.Errorf("with every buffer closed: %+v", u)
	}
	r.OK(pool.Trim(0))
	if u := cudatest.Must(pool.Usage())(t); u.Reserved != 0 || u.PeakReserved == 0 {
		t.Errorf("after Trim: %+v", u)
	}
}

// countingPools counts the allocations that reach the driver.
type countingPools struct {
	*softgpu.Driver
	calls *atomic.Int32
}

func (d countingPools) MemAllocFromPoolAsync(cu driver.Context, size uint64, pool driver.MemoryPool, s driver.Stream) (driver.DevicePtr, error) {
	d.calls.Add(1)
	return d.Driver.MemAllocFromPoolAsync(cu, size, pool, s)
}

func TestPoolKeepsAFewSizes(t *testing.T) {
	const allocations = 2000
	for sizes, kept := range map[int]bool{3: true, 100: false} {
		calls := new(atomic.Int32)
		r := rigOver(t, countingPools{softgpu.New(softgpu.Options{}), calls})
		pool := cudatest.Keep(r.Cu.NewPool(nil))(t)
		for i := range allocations {
			r.OK(pooled(r, pool, r.S, 1+i%sizes).Close())
		}
		if n := calls.Load(); n < allocations/2 != kept {
			t.Errorf("%d of %d allocations of %d sizes reached the driver", n, allocations, sizes)
		}
	}
}

func TestPoolMemoryOutlivesOtherStreams(t *testing.T) {
	r := cudatest.New(t)
	pool, reader, out := cudatest.Keep(r.Cu.NewPool(nil))(t), r.Stream(), cudatest.Upload[uint32](r, 0)
	b := pooled(r, pool, r.S, 1)
	r.OK(cuda.Fill(r.S, b, 1), r.S.Wait(r.Ctx))
	open := r.Gate(reader)
	r.OK(cuda.Copy(reader, out, b), b.Close())
	for range 20 {
		next := pooled(r, pool, r.S, 1)
		if next.Handle() == b.Handle() {
			t.Fatal("memory in use on another stream was handed out")
		}
		r.OK(cuda.Fill(r.S, next, 2), next.Close())
	}
	r.OK(r.S.Wait(r.Ctx))
	open()
	r.OK(reader.Wait(r.Ctx))
	equal(t, cudatest.Download(r, out), 1)
}

func TestPoolFromManyGoroutines(t *testing.T) {
	r := cudatest.New(t)
	pool, streams := cudatest.Keep(r.Cu.DefaultPool())(t), []*cuda.Stream{r.Stream(), r.Stream()}
	var group sync.WaitGroup
	for id := range uint32(6) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(id)))
			for range 100 {
				s, got := streams[random.IntN(2)], make([]uint32, 1+random.IntN(3))
				b, err := cuda.AllocFrom[uint32](pool, s, len(got))
				if err == nil {
					err = errors.Join(cuda.Fill(s, b, id), b.Read(r.Ctx, s, got), cuda.Fill(s, b, 99), b.Close())
				}
				if err != nil || got[len(got)-1] != id {
					t.Errorf("goroutine %d read %v: %v", id, got, err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestPoolLimitAndMisuse(t *testing.T) {
	r := cudatest.New(t)
	pool := cudatest.Keep(r.Cu.NewPool(&cuda.PoolOptions{Limit: 64 << 20}))(t)
	for range 10 { // dropped, and so reclaimed
		pooled(r, pool, r.S, 6<<20)
	}
	fails(t, errOf(cuda.AllocFrom[byte](pool, r.S, 1<<30)), cuda.ErrOutOfMemory, "1073741824 elements")
	fails(t, errOf(cuda.AllocFrom[*int](pool, r.S, 1)), cuda.ErrInvalid, "Go pointer")
	fails(t, errOf(cuda.AllocFrom[byte](nil, r.S, 1)), cuda.ErrInvalid, "pool is nil")
	fails(t, errOf(r.Cu.NewPool(&cuda.PoolOptions{Limit: -1})), cuda.ErrInvalid, "Limit")

	alias := cudatest.Keep(r.Cu.WrapPool(pool.Handle(), cuda.Borrowed()))(t)
	empty, b := pooled(r, alias, r.S, 0), pooled(r, alias, r.S, 1)
	r.OK(cuda.Fill(r.S, empty, 0), pool.SetThreshold(0), alias.Close())
	fails(t, cuda.Fill(r.S, b, 0), cuda.ErrClosed, "so is its pool")
	r.OK(r.Cu.Reclaim(r.Ctx))
}

func TestPoolAccessForPeers(t *testing.T) {
	devices := cudatest.Must(soft.NewDevices(2, nil))(t)
	home := cudatest.In(t, cudatest.Keep(devices[0].PrimaryContext())(t))
	peer := cudatest.In(t, cudatest.Keep(devices[1].PrimaryContext())(t))
	pool := cudatest.Keep(home.Cu.NewPool(nil))(t)
	b := pooled(home, pool, home.S, 1)
	home.OK(cuda.Fill(home.S, b, 1), home.S.Wait(home.Ctx), peer.Cu.EnablePeerAccess(home.Cu))
	count := counting(peer, b, 2)
	fails(t, count(peer.S), cuda.ErrWrongContext)
	home.OK(pool.SetPeerAccess(peer.Cu, true), count(peer.S), peer.S.Wait(peer.Ctx), pool.SetPeerAccess(peer.Cu, false))
	equal(t, cudatest.Download(home, b), 3)
	fails(t, count(peer.S), cuda.ErrWrongContext)
}
