package kernel_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// bench is a stream with a buffer x, and the ways to learn of the work that writes it.
type bench struct {
	*cudatest.Rig
	q    *gust.Queue
	x    *cuda.Buffer[int32]
	host *cuda.Pinned[int32]
	e    *cuda.Event
}

func newBench(t *testing.T) *bench {
	needStreams(t)
	r := cudatest.New(t)
	q := cudatest.Keep(cudatest.Keep(gust.FromCUDA(r.Cu))(t).NewQueue(nil))(t)
	cudatest.Must(r.Cu.KernelOf(pokeCall(nil, 0)))(t)
	return &bench{r, q, cudatest.Upload[int32](r, 7), cudatest.Keep(cuda.AllocPinned[int32](r.Cu, 1))(t), r.Event()}
}

// end waits for the stream's work, and learns nothing else.
func (b *bench) end() {
	b.OK(b.S.Record(b.e))
	<-b.e.Done()
}

// endings tell the host that the stream's work is over.
var endings = map[string]func(b *bench) error{
	"Stream.Wait":  func(b *bench) error { return b.S.Wait(b.Ctx) },
	"Context.Wait": func(b *bench) error { return b.Cu.Wait(b.Ctx) },
	"Context.Wait for a closed stream": func(b *bench) error {
		_ = b.S.Close()
		return b.Cu.Wait(b.Ctx)
	},
	"Stream.Query": func(b *bench) error {
		for {
			if idle, err := b.S.Query(); idle || err != nil {
				return err
			}
		}
	},
	"Event.Wait": func(b *bench) error { return errors.Join(b.S.Record(b.e), b.e.Wait(b.Ctx)) },
	"an event whose handle is out": func(b *bench) error {
		b.e.Handle()
		return errors.Join(b.S.Record(b.e), b.e.Wait(b.Ctx))
	},
	"Event.Err": func(b *bench) error { b.end(); return b.e.Err() },
	"Event.AfterFunc": func(b *bench) error {
		result := make(chan error)
		b.OK(b.S.Record(b.e))
		b.e.AfterFunc(func(err error) { result <- err })
		return <-result
	},
	"an event that a graph records": func(b *bench) error {
		g := cudatest.Keep(b.Cu.NewGraph())(b.T)
		cudatest.Must(g.Add(cuda.RecordOp(b.e)))(b.T)
		return errors.Join(b.S.LaunchGraph(cudatest.Keep(g.Instantiate())(b.T)), b.e.Wait(b.Ctx))
	},
	"EventFromCUDA": func(b *bench) error {
		return errors.Join(b.S.Record(b.e), b.q.After(gust.EventFromCUDA(b.e)).Marker().Wait(b.Ctx))
	},
	"a stream after the event": func(b *bench) error {
		other := b.Stream()
		return errors.Join(b.S.Record(b.e), other.After(b.e), other.Wait(b.Ctx))
	},
	"Stream.Close":  func(b *bench) error { b.end(); return b.S.Close() },
	"Context.Close": func(b *bench) error { b.end(); return b.Cu.Close() },
}

// readings hand the host x, or what is made from it.
var readings = map[string]func(b *bench) error{
	"Buffer.Read":  func(b *bench) error { return b.x.Read(b.Ctx, b.S, []int32{0}) },
	"Pitched.Read": func(b *bench) error { return cuda.Reshape(b.x, 1, 1).Read(b.Ctx, b.S, []int32{0}) },
	"Read on another stream": func(b *bench) error {
		b.end()
		return b.x.Read(b.Ctx, b.Stream(), []int32{0})
	},
	"a copy to pinned memory": func(b *bench) error {
		b.OK(cuda.Copy(b.S, b.host, b.x))
		b.end()
		return b.host.Err()
	},
	"a copy to an image": func(b *bench) error {
		image := cudatest.Keep(cuda.AllocImage[int32](b.Cu, nil, 2, 2))(b.T)
		b.OK(cuda.CopyRect(b.S, image.Columns(1, 2).Rows(0, 1), cuda.Reshape(b.x, 1, 1)), image.Columns(0, 1).Read(b.Ctx, b.S, []int32{0, 0}))
		return image.Read(b.Ctx, b.S, make([]int32, 4))
	},
	"another kernel's result": func(b *bench) error {
		y := cudatest.Keep(cuda.Alloc[uint32](b.Cu, 1))(b.T)
		return errors.Join(b.S.Launch(cudatest.One, b.Kernel("count").With(y).Using(launch.In(b.x))), y.Read(b.Ctx, b.S, []uint32{0}))
	},
	"foreign work's result": func(b *bench) error {
		b.OK(b.S.Do(func(driver.Stream) error { return nil }, launch.In(b.x), launch.Out(b.host)))
		b.end()
		return b.host.Err()
	},
	"a graph's result": func(b *bench) error {
		g := cudatest.Keep(b.Cu.Capture(func(s *cuda.Stream) error { return cuda.Copy(s, b.host, b.x) }))(b.T)
		b.OK(b.S.LaunchGraph(cudatest.Keep(g.Instantiate())(b.T)))
		b.end()
		return b.host.Err()
	},
	"a queue's copy": func(b *bench) error {
		b.end()
		return gust.Copy(b.q, b.host, b.x).Wait(b.Ctx)
	},
}

// launchers submit a call to the stream.
var launchers = map[string]func(b *bench, call launch.Call){
	"Launch": func(b *bench, call launch.Call) { b.OK(b.S.Launch(pokers, call)) },
	"graph": func(b *bench, call launch.Call) {
		child, g := cudatest.Keep(b.Cu.Capture(func(s *cuda.Stream) error { return s.Launch(pokers, call) }))(b.T), cudatest.Keep(b.Cu.NewGraph())(b.T)
		cudatest.Must(g.Add(cuda.ChildOp(child)))(b.T)
		b.OK(b.S.LaunchGraph(cudatest.Keep(g.Instantiate())(b.T)))
	},
}

func TestAFaultReachesEveryEndingAndReading(t *testing.T) {
	for how, submit := range launchers {
		for _, ways := range []map[string]func(*bench) error{endings, readings} {
			for name, learn := range ways {
				t.Run(how+"/"+name, func(t *testing.T) {
					b := newBench(t)
					submit(b, pokeCall(b.x, 2))
					if err := learn(b); !faultAt(err, 2) {
						t.Errorf("got %v", err)
					}
				})
			}
		}
	}
}

func TestMemoryStaysFailedUntilItIsOverwrittenOrCleared(t *testing.T) {
	b := newBench(t)
	for _, mend := range []func() error{
		func() error { return cuda.Fill(b.S, b.x, 1) },
		func() error { return b.x.Write(b.Ctx, b.S, []int32{1}) },
		func() error { return gust.Fill(b.q, b.x, 1).Wait(b.Ctx) },
		func() error { return cuda.ClearFailure(b.x) },
	} {
		b.OK(b.S.Launch(pokers, pokeCall(b.x, 2)))
		for name, read := range readings {
			if err := read(b); !faultAt(err, 2) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		_ = b.S.Wait(b.Ctx)
		b.OK(mend())
		for _, read := range readings {
			b.OK(read(b))
		}
		b.OK(b.e.Err(), b.S.Wait(b.Ctx), b.Cu.Wait(b.Ctx))
	}
}

func TestAFaultGoesToNoOtherRequest(t *testing.T) {
	b := newBench(t)
	before, after := cudatest.Upload[int32](b.Rig, 0), cudatest.Upload[int32](b.Rig, 0)
	broken, earlier := errors.New("the log is full"), b.Event()
	open := b.Gate(b.S)
	b.OK(b.S.Launch(pokers, pokeCall(before, 0)), b.S.Record(earlier), b.S.CallHost(func() error { return broken }))
	b.OK(b.S.Launch(pokers, pokeCall(b.x, 3)), b.S.Launch(pokers, pokeCall(after, 0)), b.S.Record(b.e))
	open()
	if got := append(cudatest.Download(b.Rig, before), cudatest.Download(b.Rig, after)...); got[0] != 1 || got[1] != 1 {
		t.Errorf("the other requests got %v", got)
	}
	b.OK(earlier.Err())
	for name, err := range map[string]error{"the event": b.e.Err(), "Wait": b.S.Wait(b.Ctx)} {
		if !faultAt(err, 3) || !errors.Is(err, broken) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestEachLaunchOfAnExecutableHasItsOwnFault(t *testing.T) {
	b := newBench(t)
	g := cudatest.Keep(b.Cu.NewGraph())(t)
	node := cudatest.Must(g.Add(cuda.KernelOp(pokers, pokeCall(b.x, 0))))(t)
	x, streams := cudatest.Keep(g.Instantiate())(t), []*cuda.Stream{b.S, b.Stream()}
	results := cudatest.Upload(b.Rig, make([]int32, 12)...)
	b.OK(x.Set(node, cuda.KernelOp(pokers, pokeCall(b.x, 0))))
	open := b.Gate(b.S)
	for i := range results.Len() {
		b.OK(x.Set(node, cuda.KernelOp(pokers, pokeCall(results.Slice(i, i+1), i%3))), streams[i%2].LaunchGraph(x))
	}
	open()
	for i := range results.Len() {
		if err := results.Slice(i, i+1).Read(b.Ctx, streams[i%2], []int32{0}); !faultAt(err, i%3) {
			t.Errorf("launch %d: got %v", i, err)
		}
	}
}

func TestAFaultAmongManyLaunchesThatNobodyWaitsFor(t *testing.T) {
	b := newBench(t)
	other := cudatest.Upload[int32](b.Rig, 0)
	for i := range 3000 {
		if i == 300 {
			b.OK(b.S.Launch(pokers, pokeCall(b.x, 4)))
		}
		b.OK(b.S.Launch(pokers, pokeCall(other, 0)))
	}
	if got, err := cudatest.Download(b.Rig, other), readings["Buffer.Read"](b); got[0] != 3000 || !faultAt(err, 4) {
		t.Errorf("got %v, and %v", got, err)
	}
}

func TestAHostFunctionDoesNotReadAFailedResult(t *testing.T) {
	b := newBench(t)
	var ran []string
	note := func(name string) error { return b.S.CallHost(func() error { ran = append(ran, name); return nil }) }
	b.OK(b.S.Launch(pokers, pokeCall(b.x, 2)), note("before the copy"), cuda.Copy(b.S, b.host, b.x), note("after the copy"))
	if err := b.S.Wait(b.Ctx); !faultAt(err, 2) {
		t.Errorf("got %v", err)
	}
	b.OK(note("after the report"), b.S.Wait(b.Ctx))
	if got := strings.Join(ran, ", "); got != "before the copy, after the report" {
		t.Errorf("these ran: %s", got)
	}
}

func TestAFaultCrossesBetweenQueuesAndStreams(t *testing.T) {
	b := newBench(t)
	handle, err := b.q.Launch(pokers, pokeCall(b.x, 2)).Handle(b.Ctx)
	if err == nil { // or the kernel had ended already
		b.OK(b.S.After(cudatest.Keep(b.Cu.WrapEvent(driver.Event(handle), cuda.Borrowed()))(t)))
	}
	if err := readings["a copy to pinned memory"](b); !faultAt(err, 2) {
		t.Errorf("a stream read a queue's result with %v", err)
	}

	gust.Fill(b.q, b.x, 0)
	e := b.q.Do(func(handle uintptr) error {
		s, err := b.Cu.WrapStream(driver.Stream(handle), cuda.Borrowed())
		if err != nil {
			return err
		}
		defer s.Close()
		return s.Launch(pokers, pokeCall(b.x, 3))
	}, b.x)
	if err := gust.Copy(b.q, b.host, b.x).Wait(b.Ctx); !faultAt(err, 3) || !faultAt(e.Err(), 3) {
		t.Errorf("native work ended with %v, and a copy of its result with %v", e.Err(), err)
	}
}

func TestClosingAQueueOrADeviceReturnsAnUnseenFault(t *testing.T) {
	b := newBench(t)
	<-b.q.Launch(pokers, pokeCall(b.x, 2)).Done()
	first, second := b.q.Close(), b.q.Device().Close()
	if !faultAt(first, 2) || !faultAt(second, 2) {
		t.Errorf("got %v, and %v", first, second)
	}
}

//gust:kernel
func mutter(x []int32, loud bool) {
	kernel.AtomicAdd(&x[0], 1)
	if loud {
		println("muttered")
	}
}

func TestTextArrivesByEveryWay(t *testing.T) {
	defer func(old *os.File) { os.Stdout = old }(os.Stdout)
	for how, submit := range launchers {
		for _, ways := range []map[string]func(*bench) error{endings, readings} {
			for name, learn := range ways {
				t.Run(how+"/"+name, func(t *testing.T) {
					b := newBench(t)
					os.Stdout = cudatest.Keep(os.Create(filepath.Join(t.TempDir(), "out")))(t)
					submit(b, mutterCall(b.x, true))
					b.OK(learn(b))
					if text := cudatest.Must(os.ReadFile(os.Stdout.Name()))(t); strings.Count(string(text), "muttered\n") != 16 {
						t.Errorf("the kernel printed %q", text)
					}
				})
			}
		}
	}
}

func TestSilentLaunchesShareOneLog(t *testing.T) {
	b := newBench(t)
	q := cudatest.Keep(b.q.Device().QueueFromCUDA(b.S, nil))(t)
	b.OK(q.Launch(pokers, mutterCall(b.host, false)).Wait(b.Ctx))
	before := q.Device().Stats().Printf
	open := b.Gate(b.S)
	g := cudatest.Keep(b.Cu.NewGraph())(t)
	for range 200 {
		b.OK(q.Launch(cudatest.One, mutterCall(b.x, false)).Err(), b.S.Launch(cudatest.One, mutterCall(b.x, false)))
		cudatest.Must(g.Add(cuda.KernelOp(cudatest.One, mutterCall(b.x, false))))(t)
	}
	if after := q.Device().Stats().Printf; before == 0 || after != before {
		t.Errorf("the logs took %d bytes, and then %d", before, after)
	}
	open()
}
