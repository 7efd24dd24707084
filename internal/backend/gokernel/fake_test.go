package gokernel

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
)

var errTest = errors.New("the test's own failure")

// fake is an adapter whose streams do their work only when a test says so.
type fake struct {
	Adapter // nil, for the calls that no test makes
	memory  map[uint64][]uint64
	live    int // the allocations, streams and events
	copied  int // the bytes that copies have brought to the host
	// failAfter, unless it is 0, counts down the submissions to one that fails.
	failAfter int
}

// An address is the number of an allocation, and then an offset of this many bits.
const offsetBits = 32

func (f *fake) Toolchain() Toolchain { return Toolchain{Missing: errors.ErrUnsupported} }
func (f *fake) Close()               {}

// Alloc gives memory that holds what could be taken for a fault, or for text.
func (f *fake) Alloc(_ backend.MemoryKind, size int) (backend.Allocation, error) {
	words, address := slices.Repeat([]uint64{1}, size/8), uint64(len(f.memory)+1)<<offsetBits
	f.memory[address] = words
	f.live++
	return backend.Allocation{Address: address, Host: unsafe.Pointer(&words[0]), Free: func() { f.live-- }}, nil
}

func (f *fake) at(address uint64) []uint64 {
	return f.memory[address>>offsetBits<<offsetBits][uint32(address)/8:]
}

func (f *fake) words(p backend.Place, size int) []uint64 {
	if p.Host != nil {
		return unsafe.Slice((*uint64)(p.Host), size/8)
	}
	return f.at(p.Address)[:size/8]
}

func (f *fake) NewStream(backend.StreamOptions) (backend.Stream, error) {
	f.live++
	return &fakeStream{f: f}, nil
}

type fakeStream struct {
	backend.Stream
	f     *fake
	work  []func()
	done  int
	frame kernelcall.Frame
}

func (s *fakeStream) Submit(op *backend.Op, after []backend.Event, kind backend.EventKind) (backend.Event, error) {
	f, own := s.f, *op
	f.failAfter--
	if f.failAfter == 0 {
		return nil, errTest
	}
	var args []uint64
	if op.Kind == backend.Launch {
		for _, value := range unsafe.Slice(s.frame.Pack(&op.Call), len(fakeParameters)) {
			args = append(args, *(*uint64)(value))
		}
	}
	after = slices.Clone(after)
	s.work = append(s.work, func() {
		for _, e := range after {
			e.(*fakeEvent).stream.runThrough(e.(*fakeEvent).count)
		}
		switch own.Kind {
		case backend.Launch:
			f.runKernel(args)
		case backend.Fill:
			clear(f.words(own.Dst, own.Size))
		case backend.Copy:
			f.copied += 8 * copy(f.words(own.Dst, own.Size), f.words(own.Src, own.Size))
		}
	})
	if kind == backend.NoEvent {
		return nil, nil
	}
	f.live++
	return &fakeEvent{stream: s, count: len(s.work)}, nil
}

func (s *fakeStream) runThrough(count int) {
	for ; s.done < count; s.done++ {
		s.work[s.done]()
	}
}

func (s *fakeStream) run()                { s.runThrough(len(s.work)) }
func (s *fakeStream) Idle() (bool, error) { return s.done == len(s.work), nil }
func (s *fakeStream) Close()              { s.f.live-- }

type fakeEvent struct {
	backend.Event
	stream *fakeStream
	count  int // of the stream's operations up to it
}

func (e *fakeEvent) Query() (bool, error) { return e.stream.done >= e.count, nil }
func (e *fakeEvent) Release()             { e.stream.f.live-- }

// The one kernel takes two ints. It prints the first as often as the second says, and then faults
// with it if it is negative.
var (
	fakeParameters = []portable.Parameter{
		{Role: portable.Word, Index: 1}, {Role: portable.Word, Index: 2}, {Role: portable.Serial}, {Role: portable.Report}, {Role: portable.Log},
	}
	fakeKernel = func() *kernelcall.Compiled {
		place, number := &program.Place{File: "k.go", Line: 7}, program.Param{Kind: program.Value, Type: "int", Size: 8, Align: 8}
		k := &program.Kernel{Name: "Fake", Params: []program.Param{number, number}, Sites: []*program.Site{
			{Kind: program.Prints, Place: place, Text: "%d\n", Types: "i"},
			{Kind: program.Stops, Place: place, Text: "got %d", Types: "i"},
		}}
		k.Program = &program.Program{ID: 1, Kernels: []*program.Kernel{k}}
		k.Program.Register()
		return kernelcall.Compile(k)
	}()
)

func (f *fake) runKernel(args []uint64) {
	value, times, serial, report, log := args[0], args[1], args[2], f.at(args[3]), f.at(args[4])
	for range times {
		at := log[program.WordCursor]
		log[program.WordCursor] += 2
		if records := log[program.WordRecords:]; at+2 <= program.LogWords {
			records[at], records[at+1] = 1, value
		} else if at < program.LogWords {
			records[at] = 0
		}
	}
	if int64(value) < 0 && report[program.WordState] != serial {
		report[program.WordState], report[program.WordKey], report[program.WordOperands] = serial, 1, value
	}
}

// rig is a device over a fake, with the standard output going to a file.
type rig struct {
	*testing.T
	f       *fake
	d       *device
	kernel  *kernelcall.Kernel
	reports program.Reports
	output  *os.File
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, f: &fake{memory: map[uint64][]uint64{}}}
	r.d, r.reports.Map = wrap(r.f, &backend.Info{MaxPattern: 4}), program.MapOnHost
	v := &version{native: new(kernelcall.Kernel), parameters: fakeParameters, takesReport: true, takesLog: true}
	r.kernel = &kernelcall.Kernel{Compiled: fakeKernel, Native: &kernel{general: v}}
	r.ok(r.d.provideFor(v))

	path, stdout := filepath.Join(t.TempDir(), "stdout"), os.Stdout
	file, err := os.Create(path)
	r.ok(err)
	r.output, err = os.Open(path)
	r.ok(err)
	os.Stdout = file
	t.Cleanup(func() {
		os.Stdout = stdout
		r.ok(errors.Join(file.Close(), r.output.Close()))
		r.d.Close()
		if r.f.live != 0 || r.d.waiting.Load() != 0 {
			t.Errorf("%d native objects and %d entries are left", r.f.live, r.d.waiting.Load())
		}
	})
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) stream() *stream {
	s, err := r.d.NewStream(backend.StreamOptions{})
	r.ok(err)
	r.Cleanup(s.Close)
	return s.(*stream)
}

func (r *rig) report() *program.Report {
	report, err := r.reports.Get(false)
	r.ok(err)
	return report
}

func (r *rig) op(report *program.Report, value, times int) *backend.Op {
	op := &backend.Op{Kind: backend.Launch, Kernel: r.kernel, Report: report}
	op.Call.Init(&fakeKernel.Unloaded, []any{value, times})
	return op
}

func (r *rig) submit(s *stream, op *backend.Op, after ...backend.Event) backend.Event {
	r.Helper()
	e, err := s.Submit(op, after, backend.Untimed)
	r.ok(err)
	r.Cleanup(e.Release)
	return e
}

func run(s *stream) { s.native.(*fakeStream).run() }

// await asks until the answer is yes, and meanwhile runs the copies that fetch text.
func (r *rig) await(ask func() (bool, error)) {
	r.Helper()
	for range 100 {
		done, err := ask()
		r.ok(err)
		if done {
			return
		}
		r.d.fetcher.stream.(*fakeStream).run()
	}
	r.Fatal("the work never ended")
}

// printed returns what has been printed since the last call.
func (r *rig) printed() string {
	text, err := io.ReadAll(r.output)
	r.ok(err)
	return string(text)
}

func (r *rig) wantFault(report *program.Report, reason string) {
	r.Helper()
	var got string
	if fault, ok := errors.AsType[*program.FaultError](report.Fault()); ok {
		got = fault.Reason
	}
	if got != reason {
		r.Errorf("got the fault %q, want %q", got, reason)
	}
}
