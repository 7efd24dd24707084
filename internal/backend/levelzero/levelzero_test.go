package levelzero

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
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
	s := must(must(must(Runtime.Devices())[0].Open()).NewStream(backend.StreamOptions{}))
	e := must(s.Submit(&markerOp, nil, backend.Untimed))
	for range 2 { // the loss is permanent
		passed, err := e.Query()
		if passed || !errors.Is(err, failure.ErrDeviceLost) {
			t.Errorf("the query gives %v, %v", passed, err)
		}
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
