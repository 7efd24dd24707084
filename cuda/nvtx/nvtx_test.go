package nvtx

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/nvtxapi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// underProfiler runs the test again with testdata/profiler.c injected. In that
// process it returns a check of all that the profiler has got, and else nil.
func underProfiler(t *testing.T) (got func(lines ...string)) {
	if _, err := Library(); err != nil {
		testenv.Missing(t, testenv.Toolkit, err)
	}
	testenv.ToolkitPath(t, "include/nvtx3")
	built := testenv.SharedLibrary(t, "profiler.so", "testdata/profiler.c", "-isystem", testenv.ToolkitPath(t, "include"))
	if !testenv.InOwnProcess(t, injectionVariable+"="+built) {
		return nil
	}
	if !Enabled() {
		t.Fatal("the profiler went unnoticed")
	}
	profiler := cudatest.Must(ffi.Open(os.Getenv(injectionVariable), "transcript"))(t)
	return func(lines ...string) {
		t.Helper()
		text := ffi.GoString(ffi.Foreign[byte](ffi.Call(nil, profiler.Lookup("transcript"))))
		if want := strings.Join(lines, "\n"); strings.TrimSpace(text) != want {
			t.Errorf("the profiler got:\n%s\nwant:\n%s", text, want)
		}
	}
}

func TestMarksArrive(t *testing.T) {
	got := underProfiler(t)
	if got == nil {
		return
	}
	for _, message := range []string{"plain %s", "", "é流🙂", "a\x00b", "a\xffb"} {
		Mark(message)
	}
	got(`mark 0 narrow "plain %s"`, `mark 0 narrow ""`, `mark 0 wide "\u00e9\u6d41\U0001f642"`, `mark 0 wide "a\ufffdb"`, `mark 0 wide "a\ufffdb"`)
}

func TestRangesEndOnAnyThreadInAnyOrder(t *testing.T) {
	got := underProfiler(t)
	if got == nil {
		return
	}
	runtime.LockOSThread() // so no other goroutine gets this thread
	defer runtime.UnlockOSThread()
	first, second := Start("first"), Start("σ")
	done := make(chan struct{})
	go func() {
		defer close(done)
		first.End()
		Range{}.End()
		second.End()
	}()
	<-done
	got(`start 0 narrow "first"`, fmt.Sprint("start ", 1<<40, ` wide "\u03c3"`), "end 0", fmt.Sprint("end ", 1<<40))
}

func TestNamesArrive(t *testing.T) {
	got := underProfiler(t)
	if got == nil {
		return
	}
	r := cudatest.New(t)
	e := r.Event()
	name := func(text string) { r.OK(NameContext(r.Cu, text), NameStream(r.S, text), NameEvent(e, text)) }
	if r.Cu.Lib().Path() == "" {
		name("a software handle must not reach C")
		got()
		// This profiler follows no handle, so here they may pass for a GPU's.
		isNative = func(*cudacore.Context) bool { return true }
	}
	name("upload")
	name("größe")
	var want []string
	for _, text := range []string{`narrow "upload"`, `wide "gr\u00f6\u00dfe"`} {
		want = append(want, fmt.Sprintf("context %d %s\nstream %d %[2]s\nevent %[4]d %[2]s", r.Cu.Handle(), text, r.S.Handle(), e.Handle()))
	}
	got(want...)
}

func TestNamingNilAndClosedObjects(t *testing.T) {
	r := cudatest.New(t)
	e := r.Event()
	r.OK(r.Cu.Close())
	for _, err := range []error{NameContext(nil, ""), NameStream(nil, ""), NameEvent(nil, "")} {
		cudatest.Fails(t, err, cuda.ErrInvalid, "nil")
	}
	for _, err := range []error{NameContext(r.Cu, ""), NameStream(r.S, ""), NameEvent(e, "")} {
		cudatest.Fails(t, err, cuda.ErrClosed)
	}
}

// pretend sets whether there is a profiler, and what loading the library does.
func pretend(t *testing.T, profiler bool, loader func() (*nvtxapi.Lib, error)) {
	wasProfiled, wasLoad := profiled, load
	t.Cleanup(func() { profiled, load = wasProfiled, wasLoad })
	profiled, load = profiler, loader
}

func TestNothingIsLoadedOrAllocatedWithoutAProfiler(t *testing.T) {
	pretend(t, false, func() (*nvtxapi.Lib, error) { panic("the library is being loaded") })
	r := cudatest.New(t)
	suffix := t.Name()[:4]
	allocations := testing.AllocsPerRun(100, func() {
		message := "σ " + suffix // on the stack, unless it escapes
		Mark(message)
		Start(message).End()
		if err := NameStream(r.S, message); err != nil || Enabled() {
			t.Error(err, Enabled())
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestProfilerWithoutTheLibrary(t *testing.T) {
	absent := errors.New("absent")
	pretend(t, true, func() (*nvtxapi.Lib, error) { return nil, absent })
	Mark("lost")
	Start("lost").End()
	if _, err := Library(); !errors.Is(err, absent) || Enabled() {
		t.Error(err, Enabled())
	}
}

func BenchmarkRange(b *testing.B) {
	for b.Loop() {
		Start(b.Name()).End()
	}
}

func BenchmarkMark(b *testing.B) {
	for b.Loop() {
		Mark(b.Name())
	}
}

func BenchmarkNameStream(b *testing.B) {
	s := cudatest.New(b).S
	for b.Loop() {
		if err := NameStream(s, b.Name()); err != nil {
			b.Fatal(err)
		}
	}
}
