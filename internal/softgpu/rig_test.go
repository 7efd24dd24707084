package softgpu_test

import (
	_ "embed"
	"errors"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// Most tests here run on NVIDIA's driver too, which is how we know that they
// describe it.
var onHardware = strings.HasPrefix(os.Getenv("GUST_DEVICE"), "cuda")

//go:embed testdata/kernels.ptx
var kernels string

//go:embed testdata/grids.ptx
var gridKernels string

const (
	// deadlockDelay bounds what should happen at once.
	deadlockDelay = 15 * time.Second
	// aWhile is how long something must not happen to count as held up.
	aWhile = 30 * time.Millisecond
)

// A rig is a driver and its first device's primary context. Its methods fail
// the test on an error, and release what they make when the test ends.
type rig struct {
	*testing.T
	*driver.Lib // bound to cu

	bare *driver.Lib
	cu   driver.Context
	soft *softgpu.Driver // nil on hardware
	// faulted excuses the errors of releases, which all fail after a fault.
	faulted bool
}

// load returns the driver under test, not yet initialized if it is the first.
func load(t *testing.T) *rig {
	t.Helper()
	if !onHardware {
		return loadSoft(t, softgpu.Options{})
	}
	lib, err := driver.Load()
	if err != nil {
		testenv.Missing(t, testenv.CUDA, err)
	}
	return &rig{T: t, Lib: lib, bare: lib}
}

func loadSoft(t *testing.T, opts softgpu.Options) *rig {
	d := softgpu.New(opts)
	lib := softgpu.Lib(d)
	return &rig{T: t, Lib: lib, bare: lib, soft: d}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return load(t).start()
}

// newSoftRig is for what hardware cannot do, or leaves undefined.
func newSoftRig(t *testing.T, opts softgpu.Options) *rig {
	t.Helper()
	return loadSoft(t, opts).start()
}

// start retains the context for good: hardware is slow to make it again.
func (r *rig) start() *rig {
	r.Helper()
	if err := r.Init(0); err != nil {
		testenv.Missing(r, testenv.CUDA, err)
	}
	r.cu = must(r.DevicePrimaryCtxRetain(0))
	r.Lib = r.In(r.cu)
	return r
}

// alone reports whether to go on with a test that needs a driver to itself.
func alone(t *testing.T) bool {
	t.Helper()
	return !onHardware || testenv.InOwnProcess(t)
}

// must is for calls that only set a test up.
func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[V any](_ V, err error) error { return err }

func (r *rig) want(got, want error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

// expect is want for an answer that the rest of the test does not depend on.
func (r *rig) expect(got, want error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r *rig) invalid(err error) {
	r.Helper()
	r.expect(err, driver.ErrInvalidValue)
}

func (r *rig) ok(err error) {
	r.Helper()
	r.want(err, nil)
}

func equal[V comparable](r *rig, what string, got, want V) {
	r.Helper()
	if got != want {
		r.Errorf("%s is %v, want %v", what, got, want)
	}
}

func keep[H any](r *rig, h H, release func(H) error) H {
	r.Cleanup(func() {
		if err := r.soon(func() error { return release(h) }); err != nil && !r.faulted {
			r.Errorf("release %T: %v", h, err)
		}
	})
	return h
}

func (r *rig) stream() driver.Stream {
	return keep(r, must(r.StreamCreate(driver.StreamNonBlocking)), r.StreamDestroy)
}

func (r *rig) event(flags uint32) driver.Event {
	return keep(r, must(r.EventCreate(flags)), r.EventDestroy)
}

// recorded returns a timed event at the present end of s.
func (r *rig) recorded(s driver.Stream) driver.Event {
	r.Helper()
	e := r.event(0)
	r.ok(r.EventRecord(e, s))
	return e
}

func (r *rig) alloc(size uint64) driver.DevicePtr {
	return keep(r, must(r.MemAlloc(size)), r.MemFree)
}

// A cell is a word of pinned memory.
type cell struct{ *atomic.Uint32 }

func (r *rig) cell() cell {
	c := cell{(*atomic.Uint32)(keep(r, must(r.MemHostAlloc(8, driver.MemHostAllocDeviceMap)), r.MemFreeHost))}
	c.Store(0)
	return c
}

func (c cell) host() unsafe.Pointer     { return unsafe.Pointer(c.Uint32) }
func (c cell) device() driver.DevicePtr { return driver.DevicePtr(uintptr(c.host())) }

// pages returns ordinary memory that can be registered.
func (r *rig) pages(size int) []byte {
	const page = 4096
	b := make([]byte, size+page)
	var pin runtime.Pinner
	pin.Pin(&b[0])
	r.Cleanup(pin.Unpin)
	return b[-uintptr(unsafe.Pointer(&b[0]))%page:][:size]
}

// read returns the word at p, without waiting for non-blocking streams.
func (r *rig) read(p driver.DevicePtr) uint32 {
	r.Helper()
	v := new(uint32)
	r.ok(r.soon(func() error { return r.MemcpyDtoH(unsafe.Pointer(v), p, 4) }))
	return *v
}

// sibling returns a rig for a new context on the same device.
func (r *rig) sibling() *rig {
	other := *r
	other.cu = keep(r, r.createContext(), r.bare.CtxDestroy)
	other.Lib = r.In(other.cu)
	return &other
}

// peer returns a rig for the second device of a software driver.
func (r *rig) peer() *rig {
	other := *r
	other.cu = must(r.DevicePrimaryCtxRetain(1))
	other.Lib = r.In(other.cu)
	return &other
}

func (r *rig) createContext() driver.Context {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(r.bare.CtxCreate(nil, 0, 0))
	return must(r.bare.CtxPopCurrent())
}

// clearThread locks the test to its thread, and takes off it the context that
// an earlier bound call may have left.
func (r *rig) clearThread() {
	r.Helper()
	runtime.LockOSThread()
	r.Cleanup(runtime.UnlockOSThread)
	for must(r.bare.CtxGetCurrent()) != 0 {
		r.ok(r.bare.CtxSetCurrent(0))
	}
}

func cString(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }

func (r *rig) module() driver.Module { return r.moduleOf(kernels) }

func (r *rig) moduleOf(text string) driver.Module {
	return keep(r, must(r.ModuleLoadData(cString(text))), r.ModuleUnload)
}

func (r *rig) kernel(name string) driver.Function {
	if strings.Contains(gridKernels, ".entry "+name+"(") {
		return must(r.ModuleGetFunction(r.moduleOf(gridKernels), name))
	}
	return must(r.ModuleGetFunction(r.module(), name))
}

// arguments returns a launch's list of pointers to values.
func arguments(pointers ...any) *unsafe.Pointer {
	list := make([]unsafe.Pointer, len(pointers))
	for i, p := range pointers {
		list[i] = reflect.ValueOf(p).UnsafePointer()
	}
	return &list[0]
}

func upload[T any](r *rig, values []T) driver.DevicePtr {
	r.Helper()
	p := r.alloc(sizeOf(values))
	r.ok(r.MemcpyHtoD(p, unsafe.Pointer(&values[0]), sizeOf(values)))
	r.ok(r.sync(0))
	return p
}

func download[T any](r *rig, p driver.DevicePtr, n int) []T {
	r.Helper()
	values := make([]T, n)
	r.ok(r.MemcpyDtoH(unsafe.Pointer(&values[0]), p, sizeOf(values)))
	return values
}

func sizeOf[T any](values []T) uint64 { return uint64(len(values)) * uint64(unsafe.Sizeof(values[0])) }

func equalSlices[V comparable](r *rig, what string, got, want []V) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s are %v, want %v", what, got, want)
	}
}

// launch runs one thread of a kernel that takes p, and perhaps v.
func (r *rig) launch(f driver.Function, s driver.Stream, p driver.DevicePtr, v uint32) error {
	args := [...]unsafe.Pointer{unsafe.Pointer(&p), unsafe.Pointer(&v)}
	return r.LaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, s, &args[0], nil)
}

// warm returns a kernel that launch can run, after running it once: on hardware a first launch
// may wait for other streams.
func (r *rig) warm(name string) driver.Function {
	r.Helper()
	f, c := r.kernel(name), r.cell()
	c.Store(1)
	r.ok(r.launch(f, 0, c.device(), 0))
	r.ok(r.sync(0))
	return f
}

// gate holds up s until the returned function is called.
func (r *rig) gate(s driver.Stream) (open func()) {
	r.Helper()
	c := r.cell()
	r.ok(r.StreamWaitValue32(s, c.device(), 1, driver.StreamWaitValueEq))
	return r.opener(c)
}

// opener returns a function that sets c to 1, which a watchdog does at last.
func (r *rig) opener(c cell) func() {
	open := sync.OnceFunc(func() { c.Store(1) })
	watchdog := time.AfterFunc(deadlockDelay, open)
	r.Cleanup(func() {
		open()
		if !watchdog.Stop() {
			r.Error("the watchdog had to open a gate")
		}
	})
	return open
}

// A pending is a call that runs in the background.
type pending chan error

func begin(call func() error) pending {
	p := make(pending, 1)
	go func() { p <- call() }()
	return p
}

var errBlocked = errors.New("the call is blocked")

func (p pending) within(d time.Duration) error {
	select {
	case err := <-p:
		return err
	case <-time.After(d):
		return errBlocked
	}
}

// soon makes a call that should not block for long. It gives up before any
// watchdog would come to the call's rescue.
func (r *rig) soon(call func() error) error { return begin(call).within(deadlockDelay / 2) }

// blocked starts a call, and checks that it does not return.
func (r *rig) blocked(call func() error) pending {
	r.Helper()
	p := begin(call)
	r.want(p.within(aWhile), errBlocked)
	return p
}

func (r *rig) sync(s driver.Stream) error {
	return r.soon(func() error { return r.StreamSynchronize(s) })
}

// held checks that s does not finish.
func (r *rig) held(s driver.Stream) {
	r.Helper()
	time.Sleep(aWhile)
	r.want(r.StreamQuery(s), driver.ErrNotReady)
}
