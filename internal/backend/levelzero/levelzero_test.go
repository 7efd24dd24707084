package levelzero

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func TestClock(t *testing.T) {
	c := clock{bits: 32, tick: 1e9 / 19.2e6}
	const before, after = 0xabc<<32 | (1<<32 - 96), 0x123<<32 | 96 // 192 ticks, across the wrap
	for i, r := range [][2]time.Duration{
		{c.after(before, after), 10 * time.Microsecond},
		{c.between(before, after), 10 * time.Microsecond},
		{c.between(after, before), -10 * time.Microsecond},
		{c.after(0, 200*19.2e6), 200 * time.Second}, // more than half way around
		{clock{bits: 64, tick: 1}.between(5, 2), -3},
	} {
		if (r[0] - r[1]).Abs() > 1 {
			t.Errorf("case %d: got %v, want %v", i, r[0], r[1])
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// filling returns a stream of the stand-in, and a function that submits a fill to it.
func filling(t *testing.T) (*device, func() *event) {
	d := must(must(Runtime.Devices())[0].Open()).(*device)
	s, x := must(d.NewStream(backend.StreamOptions{})), must(d.Alloc(backend.OnDevice, 4))
	t.Cleanup(func() { s.Close(); x.Free(); d.Close() })
	fill := backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: x.Address}, Size: 4, Pattern: []byte{1}}
	return d, func() *event { return must(s.Submit(&fill, nil, backend.Untimed)).(*event) }
}

func await(e *event) {
	for !must(e.Query()) {
		runtime.Gosched()
	}
}

func TestEvents(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	t.Run("only what the host asks about gets a proxy", func(t *testing.T) {
		d, fill := filling(t)
		first, second, last := fill(), fill(), fill()
		await(second)
		await(first)
		await(last)
		if first.proxy != nil || len(d.visible.all) != 2 || d.relays != 1 {
			t.Errorf("there are %d visible events and %d relays", len(d.visible.all), d.relays)
		}
	})
	t.Run("they are reused", func(t *testing.T) {
		d, fill := filling(t)
		for range 10 {
			for range poolSize { // these are released before they are known to be over
				fill().Release()
			}
			last := fill()
			await(last)
			last.Release()
		}
		if len(d.private.all) != poolSize+1 || len(d.private.pools) != 2 || len(d.visible.all) != 1 {
			t.Errorf("there are %d private events in %d pools, and %d visible ones", len(d.private.all), len(d.private.pools), len(d.visible.all))
		}
	})
	t.Run("relays are bounded", func(t *testing.T) {
		d, fill := filling(t)
		var all []*event
		for range 3 * maxRelays {
			all = append(all, fill())
		}
		for _, e := range all {
			must(e.Handle())
		}
		for _, e := range all {
			await(e)
			e.Release()
		}
		if d.relays != maxRelays {
			t.Errorf("there are %d relays", d.relays)
		}
	})
	t.Run("a list that is lent or wrapped has one user at a time", func(t *testing.T) {
		d, fill := filling(t)
		s := fill().stream
		wrapped := must(d.WrapStream(s.Handle(), backend.StreamOptions{}, false))
		defer wrapped.Close()
		var group sync.WaitGroup
		for _, use := range []func(){ // the stand-in ends the process if two meet
			func() { fill().Release() },
			func() { must(wrapped.Submit(&markerOp, nil, backend.NoEvent)) },
			func() { must(0, s.Lend(func(uintptr) error { return s.barrier(0) })) },
		} {
			group.Go(func() {
				for range 1000 {
					use()
				}
			})
		}
		group.Wait()
	})
	t.Run("the loader validates", func(t *testing.T) {
		d, _ := filling(t)
		if _, err := d.lib.EventPoolCreate(d.context, nil, 0, nil); !errors.Is(err, ze.ErrInvalidNullPointer) {
			t.Errorf("a nil description gives %v", err)
		}
	})
}

func TestAHangLosesTheDevice(t *testing.T) {
	if !standin.InOwnProcess(t, "GUST_TEST_HANG=1") {
		return
	}
	d := must(must(Runtime.Devices())[0].Open())
	s := must(d.NewStream(backend.StreamOptions{}))
	own := must(s.Submit(&markerOp, nil, backend.Untimed))
	wrapped := must(d.WrapEvent(must(own.Handle()), false))
	for _, e := range []backend.Event{wrapped, own, own} { // the loss is permanent
		passed, err := e.Query()
		if passed || !errors.Is(err, failure.ErrDeviceLost) {
			t.Errorf("the query of a %T gives %v, %v", e, passed, err)
		}
	}
}

func counter(t *testing.T, name string) *atomic.Int32 {
	return standin.Counter(t, os.Getenv("ZE_ENABLE_ALT_DRIVERS"), name)
}

// That a copy of such memory holds up nothing is for the conformance suite to check.
func TestPinningThroughALoaderThatWrapsHandles(t *testing.T) {
	if !standin.InOwnProcess(t, "ZE_ENABLE_LOADER_INTERCEPT=1", "ZE_ENABLE_LOADER_DDI_EXT_PATH=0") { // as with a second driver
		return
	}
	imports := counter(t, "standin_imports")
	a := must(must(must(Runtime.Devices())[1].Open()).Pin(make([]byte, 1<<16)))
	pinned := imports.Load()
	a.Free()
	if pinned != 1 || imports.Load() != 0 {
		t.Errorf("%d ranges were pinned, and %d still are", pinned, imports.Load())
	}
}

func TestListsKeepNoLeftovers(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	leftovers := counter(t, "standin_leftovers")
	d := must(must(Runtime.Devices())[0].Open()).(*device)
	defer d.Close()
	x := must(d.Alloc(backend.Staging, 2))
	defer x.Free()
	s := must(d.NewStream(backend.StreamOptions{}))
	defer s.Close()
	submit := func(op *backend.Op) *event { return must(s.Submit(op, nil, backend.Untimed)).(*event) }
	fill := func(value int) *backend.Op {
		return &backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: x.Address}, Size: 2, Pattern: []byte{byte(value), byte(value >> 8)}}
	}

	module := must(d.LoadModule(must(os.ReadFile("../../conformance/testdata/kernels.spv")), backend.ModuleOptions{}))
	defer module.Close()
	k := must(module.Kernel("nothing"))
	launch := &backend.Op{Kind: backend.Launch, Kernel: k, Shape: kernelcall.Shape{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{1, 1, 1}}}
	launch.Call.Init(k, nil)
	for _, op := range []*backend.Op{launch, fill(1)} {
		e := submit(op)
		before := leftovers.Load()
		await(e)
		if before != 1 || leftovers.Load() != 0 {
			t.Errorf("a wait turns %d leftovers into %d", before, leftovers.Load())
		}
	}

	// Nobody asks about this one, as when another stream has waited for it.
	e := submit(launch)
	for leftovers.Load() != 0 {
		must(0, e.Err())
	}

	// Nobody finds this stream idle, since one more fill follows each that is awaited.
	const fills = maxPatterns + 200
	last := submit(fill(0))
	for i := 1; i <= fills; i++ {
		next := submit(fill(i))
		if i%100 == 0 {
			await(last)
		}
		last.Release()
		last = next
	}
	d.retiring.Wait()
	if held := leftovers.Load(); held > 201 {
		t.Errorf("a busy stream holds %d patterns", held)
	}
	await(last)
	if got := *(*uint16)(x.Host); got != fills {
		t.Errorf("the last fill left %d", got)
	}
}

func TestOnlyMemoryThatMovesWithoutSignalsIsManaged(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	for i, want := range []bool{true, false} { // integrated, and discrete
		if got := must(Runtime.Devices())[i].Info.Features&backend.ManagedMemory != 0; got != want {
			t.Errorf("device %d: managed memory is %v", i, got)
		}
	}
}

func TestTheStandInRejects(t *testing.T) {
	const variable = "GUST_TEST_MISTAKE"
	mistakes := map[string]func(*device, *event){
		"the host cannot see the event": func(d *device, e *event) { _ = d.lib.EventQueryStatus(e.end.handle) },
		"the event was not reset":       func(_ *device, e *event) { _ = e.stream.barrier(e.end.handle) },
		"the context still has objects": func(d *device, _ *event) { _ = d.lib.ContextDestroy(d.context) },
	}
	if mistake := mistakes[os.Getenv(variable)]; mistake != nil {
		d, fill := filling(t)
		mistake(d, fill())
		return
	}
	env := append(os.Environ(), standin.Environment(t)...)
	for rule := range mistakes {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append([]string{variable + "=" + rule}, env...)
		if said, err := child.CombinedOutput(); err == nil || !strings.Contains(string(said), rule) {
			t.Errorf("want %q; got %v:\n%s", rule, err, said)
		}
	}
}
