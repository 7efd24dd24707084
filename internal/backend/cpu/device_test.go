package cpu_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/backend/cpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

// await counts its start in flags[1], and spins until flags[0] is set.
//
//gust:kernel
func await(flags []uint32) {
	kernel.AtomicAdd(&flags[1], 1)
	for kernel.AtomicLoad(&flags[0]) == 0 { //nolint:revive // it spins
	}
}

// churn never ends, since an odd number stays odd. It touches no memory meanwhile.
//
//gust:kernel
func churn(flags []uint32) {
	x := 2*kernel.AtomicAdd(&flags[1], 1) + 1
	for x != 0 {
		x *= 3
	}
	flags[0] = x
}

// backwards has each block wait for the one after it.
//
//gust:kernel
func backwards(counts []uint32) {
	if b := kernel.Block().X; kernel.Thread().X == 0 {
		for kernel.AtomicLoad(&counts[b+1]) == 0 { //nolint:revive // it spins
		}
		kernel.AtomicStore(&counts[b], kernel.AtomicLoad(&counts[b+1])+1)
	}
}

//gust:kernel
func measure(length *int, x []float32) { *length = len(x) }

const ptx = `.version 7.0
.target sm_70
.address_size 64
.visible .entry store(.param .u64 p) { .reg .u64 %p; ld.param.u64 %p, [p]; st.global.u32 [%p], 7; ret; }
.visible .entry endless(.param .u64 p) { .reg .u64 %p; ld.param.u64 %p, [p]; red.global.add.u32 [%p+4], 1; again: bra again; }
`

var (
	one   = launch.Grid(1).Block(1)
	fails = cudatest.Fails
)

func must[T any](value T, err error) func(testing.TB) T { return cudatest.Must(value, err) }

// open returns a device that closes all that it made when the test ends.
func open(t *testing.T) *gust.Device {
	t.Setenv("GUST_DEVICE", "cpu")
	return cudatest.Keep(gusttest.Device(t), nil)(t)
}

func ptxKernel(t *testing.T, dev *gust.Device, name string) *gust.Kernel {
	return must(must(dev.LoadModule([]byte(ptx), nil))(t).Kernel(name))(t)
}

func awaitStart(flags *gust.Pinned[uint32]) {
	for atomic.LoadUint32(&flags.Data()[1]) == 0 {
		time.Sleep(time.Millisecond)
	}
}

func withPatience(t *testing.T, patience time.Duration) {
	before := cpu.Patience
	cpu.Patience = patience
	t.Cleanup(func() { cpu.Patience = before })
}

func TestClosingStopsAnEndlessKernel(t *testing.T) {
	withPatience(t, time.Millisecond)
	for name, call := range map[string]func(*testing.T, *gust.Device, *gust.Pinned[uint32]) launch.Call{
		"spinning":  func(_ *testing.T, _ *gust.Device, flags *gust.Pinned[uint32]) launch.Call { return awaitCall(flags) },
		"computing": func(_ *testing.T, _ *gust.Device, flags *gust.Pinned[uint32]) launch.Call { return churnCall(flags) },
		"PTX": func(t *testing.T, dev *gust.Device, flags *gust.Pinned[uint32]) launch.Call {
			return ptxKernel(t, dev, "endless").With(flags)
		},
	} {
		for _, opts := range []gust.QueueOptions{{}, {InOrder: true, DiscardEvents: true}} {
			t.Run(name, func(t *testing.T) {
				dev := open(t)
				q, flags := must(dev.NewQueue(&opts))(t), must(gust.AllocPinned[uint32](dev, 2))(t)
				endless := q.Launch(launch.Grid(1<<31-1, 1000).Block(2), call(t, dev, flags))
				behind := q.Marker()
				awaitStart(flags) // which also shows that the kernel leaves other goroutines time
				runtime.GC()
				if err := dev.Close(); err != nil {
					t.Fatal(err)
				}
				fails(t, endless.Wait(t.Context()), gust.ErrClosed, "stopped", "before closing")
				fails(t, behind.Wait(t.Context()), gust.ErrClosed)
				if err := dev.Reclaim(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestWorkThatEndsOutlivesItsDevice(t *testing.T) {
	withPatience(t, time.Hour)
	dev := open(t)
	flags := must(gust.AllocPinned[uint32](dev, 2))(t)
	e := must(dev.NewQueue(nil))(t).Launch(one, awaitCall(flags))
	awaitStart(flags)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	fails(t, errors.Join(dev.Close(), e.Wait(ctx)), context.DeadlineExceeded)
	atomic.StoreUint32(&flags.Data()[0], 1)
	if err := e.Wait(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestBlocksWaitForLaterOnes(t *testing.T) {
	const blocks = 100
	dev := open(t)
	q, counts := must(dev.NewQueue(nil))(t), must(gust.AllocPinned[uint32](dev, blocks+1))(t)
	for range 3 { // the later launches know how long a block takes, and claim several at once
		clear(counts.Data())
		counts.Data()[blocks] = 1
		if err := q.Launch(launch.Grid(blocks).Block(4), backwardsCall(counts)).Wait(t.Context()); err != nil || counts.Data()[0] != blocks+1 {
			t.Fatalf("got %v, %v", counts.Data(), err)
		}
	}
}

func TestAnIllegalAccessLosesOnlyItsDevice(t *testing.T) {
	other := must(open(t).NewQueue(nil))(t)
	for _, opts := range []gust.QueueOptions{{}, {InOrder: true, DiscardEvents: true}} {
		dev := open(t)
		q, x := must(dev.NewQueue(&opts))(t), must(gust.AllocPinned[uint32](dev, 1))(t)
		victim := make([]uint32, 1)
		q.Launch(one, ptxKernel(t, dev, "store").With(addressOf(victim)).Using(x))
		fails(t, q.Marker().Wait(t.Context()), gust.ErrDeviceLost, "illegal address in kernel store", "open it again")
		fails(t, x.Err(), gust.ErrDeviceLost)
		if err := other.Marker().Wait(t.Context()); err != nil || victim[0] != 0 {
			t.Errorf("Go's memory holds %v, and another device gives %v", victim, err)
		}
	}
}

func TestAGoKernelFollowsNoStrayAddress(t *testing.T) {
	dev := open(t)
	q, length := must(dev.NewQueue(nil))(t), must(gust.AllocPinned[int](dev, 1))(t)
	k := must(dev.KernelOf(measureCall(nil, nil)))(t)
	for _, stray := range []uintptr{8, length.Handle() + 1, addressOf(make([]uint32, 2))} {
		if err := q.Launch(one, k.With(stray, nil)).Wait(t.Context()); !errors.Is(err, gust.ErrInvalid) {
			t.Errorf("the pointer %#x gives %v", stray, err)
		}
		length.Data()[0] = 1
		if err := q.Launch(one, k.With(length.Handle(), stray).Using(length)).Wait(t.Context()); err != nil || length.Data()[0] != 0 {
			t.Errorf("the slice at %#x has the length %d: %v", stray, length.Data()[0], err)
		}
	}
	if _, ok := errors.AsType[*launch.FaultError](q.Launch(one, measureCall(nil, nil)).Wait(t.Context())); !ok {
		t.Error("a nil pointer is no fault")
	}
}

func TestHandles(t *testing.T) {
	dev, other := open(t), open(t)
	q := must(other.NewQueue(&gust.QueueOptions{InOrder: true}))(t)
	_, err := dev.WrapQueue(must(q.Handle())(t), gust.Borrowed(), nil)
	fails(t, err, gust.ErrInvalid, "no queue of this device")
	_, err = dev.WrapEvent(must(q.Marker().Handle(t.Context()))(t), gust.Borrowed())
	fails(t, err, gust.ErrInvalid, "no event of this device")
	_, err = dev.CUDA()
	fails(t, err, errors.ErrUnsupported)

	data := make([]uint32, 2)
	_, err = gust.WrapBuffer[uint32](other, addressOf(data), 2, gust.Owned())
	fails(t, err, errors.ErrUnsupported, "ReleasedBy")
	wrapped := must(gust.WrapBuffer[uint32](other, addressOf(data), 2, gust.Borrowed()))(t)
	if err := q.Launch(one, ptxKernel(t, other, "store").With(wrapped.Slice(1, 2))).Wait(t.Context()); err != nil || !slices.Equal(data, []uint32{0, 7}) {
		t.Errorf("got %v, %v", data, err)
	}
}

func TestOtherCodeIsRefused(t *testing.T) {
	dev := open(t)
	_, err := dev.LoadModule([]byte("kernel void nothing(void) {}"), nil)
	fails(t, err, errors.ErrUnsupported, "takes PTX")
	_, err = dev.LoadModule([]byte(ptx), &gust.ModuleOptions{Flags: []string{"-O3"}})
	fails(t, err, gust.ErrInvalid, "Flags")
	narrow := &gust.ModuleOptions{Signatures: map[string][]launch.Param{"store": {launch.ParamOf[int32]()}}}
	_, err = must(dev.LoadModule([]byte(ptx), narrow))(t).Kernel("store")
	fails(t, err, gust.ErrInvalid, "parameters")
}

func TestAClosedDeviceLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	dev := open(t)
	q, x := must(dev.NewQueue(nil))(t), must(gust.Alloc[int](dev, 1<<18))(t)
	q.Launch(launch.Over(1), measureCall(x, nil))
	if err := errors.Join(dev.Close(), dev.Reclaim(t.Context())); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines have become %d", before, runtime.NumGoroutine())
		}
	}
}

// kept makes the slices escape, so that their addresses stay valid.
var kept [][]uint32

func addressOf(s []uint32) uintptr {
	kept = append(kept, s)
	return uintptr(unsafe.Pointer(&s[0]))
}
