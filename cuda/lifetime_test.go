package cuda_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// kit is one object of each type.
type kit struct {
	*cudatest.Rig
	event  *cuda.Event
	buffer *cuda.Buffer[uint32]
	pinned *cuda.Pinned[uint32]
	count  *cuda.Kernel
}

func newKit(r *cudatest.Rig) *kit {
	return &kit{
		r, cudatest.Keep(r.Cu.NewEvent(&cuda.EventOptions{Timed: true}))(r.T), cudatest.Upload[uint32](r, 0),
		cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 1))(r.T), r.Kernel("count"),
	}
}

func (k *kit) objects() []io.Closer {
	return []io.Closer{k.Cu, k.S, k.Module, k.event, k.buffer, k.pinned}
}

// discard closes what was made.
func discard[T io.Closer](object T, err error) error {
	if err == nil {
		_ = object.Close() // its context may have got there first
	}
	return err
}

// uses returns, for each of objects, the operations that need it.
func (k *kit) uses() [][]func() error {
	launch := func() error { return k.S.Launch(one, k.count.With(k.buffer)) }
	copyOut := func() error { return cuda.Copy(k.S, k.pinned, k.buffer) }
	record := func() error { return k.S.Record(k.event) }
	after := func() error { return k.S.After(k.event) }
	write := func() error { return k.buffer.Write(k.Ctx, k.S, []uint32{1}) }
	read := func() error { return k.buffer.Slice(0, 1).Read(k.Ctx, k.S, []uint32{1}) }
	fill := func() error { return cuda.Fill(k.S, k.buffer, 1) }
	return [][]func() error{
		{
			func() error { return discard(k.Cu.NewStream(nil)) },
			func() error { return discard(k.Cu.NewEvent(nil)) },
			func() error { return discard(k.Cu.LoadModule(cudatest.PTX, nil)) },
			func() error { return discard(cuda.Alloc[int](k.Cu, 1)) },
			func() error { return discard(cuda.AllocPinned[int](k.Cu, 1)) },
			func() error { return k.Cu.Do(func() error { return nil }) },
			func() error { return k.Cu.Wait(k.Ctx) },
			func() error { _, _, err := k.Cu.Memory(); return err },
		},
		{launch, copyOut, record, after, write, read, fill, func() error { return k.S.Wait(k.Ctx) }, func() error { return errOf(k.S.Query()) }},
		{launch, func() error { return errOf(k.Module.Kernel("count")) }, func() error { return errOf(cuda.Global[uint32](k.Module, "counter")) }},
		{record, after, func() error { return k.event.Wait(k.Ctx) }, func() error { <-k.event.Done(); return k.event.Err() }},
		{launch, copyOut, write, read, fill},
		{copyOut},
	}
}

func TestUseAfterClose(t *testing.T) {
	cudatest.New(t) // keeps a real device's primary context alive, which is slow to make
	for i := range 6 {
		k := newKit(cudatest.New(t))
		k.OK(k.objects()[i].Close())
		for j, uses := range k.uses() {
			if j != i && i != 0 { // the context takes all with it
				continue
			}
			fails(t, k.objects()[j].Close(), cuda.ErrClosed)
			for _, use := range uses {
				fails(t, use(), cuda.ErrClosed, "is closed")
			}
		}
	}
}

func TestNilArguments(t *testing.T) {
	k := newKit(cudatest.New(t))
	var none *cuda.Buffer[uint32]
	for _, err := range []error{
		k.S.Record(nil), k.S.After(nil), errOf(k.event.Since(nil)), cuda.Copy(nil, k.buffer, k.pinned), cuda.Copy[uint32](k.S, nil, k.buffer),
		cuda.Fill(k.S, none, 0), k.buffer.Read(k.Ctx, nil, []uint32{0}), none.Write(k.Ctx, k.S, nil), none.Close(), errOf(cuda.Global[int](nil, "x")),
	} {
		fails(t, err, cuda.ErrInvalid, "nil")
	}
}

func TestCloseInAnyOrderWhileInUse(t *testing.T) {
	cudatest.New(t)
	for seed := range uint64(20) {
		k := newKit(cudatest.New(t))
		random := rand.New(rand.NewPCG(seed, 0))
		var wg sync.WaitGroup
		for _, uses := range k.uses() {
			wg.Go(func() {
				for i := 0; ; i++ {
					if err := uses[i%len(uses)](); err != nil {
						if !errors.Is(err, cuda.ErrClosed) {
							t.Errorf("seed %d: %v", seed, err)
						}
						return
					}
				}
			})
		}
		for _, i := range random.Perm(6) {
			time.Sleep(time.Duration(random.IntN(500)) * time.Microsecond)
			_ = k.objects()[i].Close()
		}
		wg.Wait()
	}
}

func TestMemoryOutlivesItsWork(t *testing.T) {
	r := cudatest.New(t)
	mod := cudatest.Must(r.Cu.LoadModule(cudatest.PTX, nil))(t)
	count, indirect := cudatest.Must(mod.Kernel("count"))(t), r.Kernel("indirect")
	source, middle, reached := cudatest.Must(cuda.AllocPinned[uint32](r.Cu, 1))(t), cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0)
	table, result, s := cudatest.Upload(r, reached.Handle()), cudatest.Upload[uint32](r, 0), r.Stream()
	source.Data()[0] = 6

	released := make(chan struct{})
	declared := cudatest.Must(cuda.WrapBuffer[uint32](r.Cu, reached.Handle(), 1, cuda.ReleasedBy(func() { close(released) })))(t)

	open := r.Gate(s)
	r.OK(cuda.Copy(s, middle, source), s.Launch(one, count.With(middle)), cuda.Copy(s, result, middle),
		s.Launch(one, indirect.With(table, 3).Using(declared)))
	r.OK(source.Close(), middle.Close(), table.Close(), declared.Close(), mod.Close(), s.Close())
	runtime.GC()
	r.Pending(cudatest.Channel(released))
	r.Pending(r.Cu.Reclaim)

	// The releases that are due must not hold up the rest of the context.
	e := r.Event()
	r.OK(cudatest.Upload(r, 1).Close())
	time.Sleep(10 * time.Millisecond)
	r.OK(r.S.Record(e), e.Wait(r.Ctx))

	open()
	r.OK(r.Cu.Reclaim(r.Ctx), cudatest.Channel(released)(r.Ctx))
	equal(t, cudatest.Download(r, result), 7)
	equal(t, cudatest.Download(r, reached), 3)
}

func TestReleaseWaitsForEveryStream(t *testing.T) {
	r := cudatest.New(t)
	released := make(chan struct{})
	b := cudatest.Must(cuda.WrapBuffer[uint32](r.Cu, cudatest.Upload[uint32](r, 0).Handle(), 1, cuda.ReleasedBy(func() { close(released) })))(t)
	var opens []func()
	for range 3 {
		s := r.Stream()
		opens = append(opens, r.Gate(s))
		r.OK(s.Launch(one, r.Kernel("count").With(b)))
	}
	r.OK(b.Close())
	for _, i := range []int{2, 0, 1} {
		r.Pending(cudatest.Channel(released))
		opens[i]()
	}
	r.OK(cudatest.Channel(released)(r.Ctx))
}

func TestDroppedMemoryIsReclaimed(t *testing.T) {
	dev := cudatest.Must(soft.New(&soft.Options{Memory: 16 << 20}))(t)
	if actual := cudatest.New(t).Cu; !isSoftware(actual) {
		dev = actual.Device()
	}
	r := cudatest.In(t, cudatest.Keep(dev.PrimaryContext())(t))
	for range 10 * 8 {
		b := cudatest.Must(cuda.Alloc[byte](r.Cu, int(dev.Info().Memory/8)))(t)
		r.OK(cuda.Fill(r.S, b.Slice(0, 1024), 1))
	}
}

func TestOutOfMemoryBehindRunningWork(t *testing.T) {
	r := rigOver(t, softgpu.New(softgpu.Options{Memory: 16 << 20}))
	b := cudatest.Must(cuda.Alloc[byte](r.Cu, 12<<20))(t)
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, b, 1), b.Close())
	fails(t, errOf(cuda.Alloc[byte](r.Cu, 12<<20)), cuda.ErrOutOfMemory, "still waits for running work")
	time.AfterFunc(20*time.Millisecond, open)
	cudatest.Keep(cuda.Alloc[byte](r.Cu, 12<<20))(t)
}

func TestNothingIsLeftInTheDriver(t *testing.T) {
	for _, end := range []string{"closed", "dropped"} {
		t.Run(end, func(t *testing.T) {
			impl := softgpu.New(softgpu.Options{})
			func() {
				cu := cudatest.Must(deviceOver(t, impl).NewContext(nil))(t)
				s, e := cudatest.Must(cu.NewStream(nil))(t), cudatest.Must(cu.NewEvent(nil))(t)
				b, p := cudatest.Must(cuda.Alloc[byte](cu, 2<<20))(t), cudatest.Must(cuda.AllocPinned[byte](cu, 2<<20))(t)
				k := cudatest.Must(cudatest.Must(cu.LoadModule(cudatest.PTX, nil))(t).Kernel("count"))(t)
				err := errors.Join(b.Write(t.Context(), s, make([]byte, 2<<20)), s.Launch(one, k.With(b)), cuda.Copy(s, p, b), s.Record(e))
				e.Done()
				if err = errors.Join(err, s.Record(e)); end == "closed" {
					err = errors.Join(err, cu.Close(), cu.Reclaim(t.Context()))
				}
				if live := impl.Live(); err != nil || (len(live) == 0) != (end == "closed") {
					t.Fatalf("alive: %v; error: %v", live, err)
				}
			}()
			for start := time.Now(); len(impl.Live()) > 0; time.Sleep(time.Millisecond) {
				if runtime.GC(); time.Since(start) > 10*time.Second {
					t.Fatalf("still alive: %v", impl.Live())
				}
			}
		})
	}
}
