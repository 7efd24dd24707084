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
	"github.com/gustgpu/gust/launch"
)

// These tests follow a failure from one stream or queue to another.

func wantFault(t *testing.T, what string, err error) {
	t.Helper()
	if !faultAt(err, 2) {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestAReadHidesNoFailureFromAnotherStream(t *testing.T) {
	b := newBench(t)
	other := b.Stream()
	b.OK(b.S.Launch(pokers, pokeCall(b.x, 2)), b.S.Record(b.e), other.After(b.e), cuda.Copy(other, b.host, b.x))
	wantFault(t, "the read", b.x.Read(b.Ctx, b.S, []int32{0}))
	b.OK(b.S.Wait(b.Ctx))
	wantFault(t, "the other stream", other.Wait(b.Ctx))
}

func TestAHostFunctionOnAnotherStreamDoesNotReadAFailedResult(t *testing.T) {
	b := newBench(t)
	other := b.Stream()
	b.OK(b.S.Launch(pokers, pokeCall(b.x, 2)), cuda.Copy(b.S, b.host, b.x), b.S.Record(b.e), other.After(b.e))
	b.OK(other.CallHost(func() error { t.Error("the function ran"); return nil }))
	wantFault(t, "the other stream", other.Wait(b.Ctx))
	wantFault(t, "the first stream", b.S.Wait(b.Ctx))
}

func TestAHostFunctionsErrorReachesAnotherStreamsCopy(t *testing.T) {
	b := newBench(t)
	other, broken := b.Stream(), errors.New("there is no input")
	b.OK(b.S.CallHost(func() error { return broken }), b.S.Record(b.e), other.After(b.e), cuda.Copy(other, b.x, b.host))
	if err := b.x.Read(b.Ctx, other, []int32{0}); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestAWaitNodePassesOnAFailure(t *testing.T) {
	b := newBench(t)
	other, g := b.Stream(), cudatest.Keep(b.Cu.NewGraph())(t)
	cudatest.Must(g.Add(cuda.AfterOp(b.e)))(t)
	x := cudatest.Keep(g.Instantiate())(t)
	b.OK(b.S.Launch(pokers, pokeCall(b.host, 2)), b.S.Record(b.e), other.LaunchGraph(x))
	wantFault(t, "the other stream", other.Wait(b.Ctx))
}

func TestABodyReadsBeforeALaterNodeOverwrites(t *testing.T) {
	b := newBench(t)
	y, g := cudatest.Upload[int32](b.Rig, 0), cudatest.Keep(b.Cu.NewGraph())(t)
	branch := cudatest.Must(g.Add(cuda.IfOp(cudatest.Must(g.NewCondition(1))(t))))(t)
	cudatest.Must(g.Add(cuda.FillOp(b.x, 0), branch))(t)
	cudatest.Must(branch.Bodies()[0].Add(cuda.CopyOp(y, b.x)))(t)
	x := cudatest.Keep(g.Instantiate())(t)
	b.OK(b.S.Launch(pokers, pokeCall(b.x, 2)), b.S.LaunchGraph(x))
	wantFault(t, "the body's copy", y.Read(b.Ctx, b.S, []int32{0}))
}

func TestAStreamReportsTheFaultsOfAQueueOnIt(t *testing.T) {
	b := newBench(t)
	q := cudatest.Keep(b.q.Device().QueueFromCUDA(b.S, nil))(t)
	q.Launch(pokers, pokeCall(b.x, 0))
	q.Launch(pokers, pokeCall(b.x, 2))
	b.OK(b.S.Record(b.e))
	wantFault(t, "the event", b.e.Wait(b.Ctx))
	wantFault(t, "the stream", b.S.Wait(b.Ctx))
	wantFault(t, "the queue", q.Wait(b.Ctx))
}

func TestNativeWorkFailsMemoryThatItDidNotList(t *testing.T) {
	b := newBench(t)
	e := b.q.Do(func(handle uintptr) error {
		s, err := b.Cu.WrapStream(driver.Stream(handle), cuda.Borrowed())
		if err != nil {
			return err
		}
		defer s.Close()
		return errors.Join(s.Launch(pokers, pokeCall(b.x, 0)), s.Launch(pokers, pokeCall(b.x, 2)))
	})
	wantFault(t, "the command", e.Wait(b.Ctx))
	wantFault(t, "the read", b.x.Read(b.Ctx, b.S, []int32{0}))
}

func TestTheErrorOfACloseCanFailOtherWork(t *testing.T) {
	b := newBench(t)
	<-b.q.Launch(pokers, pokeCall(b.x, 2)).Done()
	left := b.q.Close()
	y := cudatest.Upload[int32](b.Rig, 0)
	b.OK(b.S.CallHost(func() error { return left }))
	wantFault(t, "the host function", b.S.Wait(b.Ctx))
	wantFault(t, "Do", b.S.Do(func(driver.Stream) error { return left }, y))
	b.OK(cuda.Copy(b.S, b.host, y))
	wantFault(t, "the copy", b.S.Wait(b.Ctx))
}

func TestAnErrorOfASharedHostNodeIsNotLost(t *testing.T) {
	b := newBench(t)
	other, g, broken := b.Stream(), cudatest.Keep(b.Cu.NewGraph())(t), errors.New("the first run failed")
	results := make(chan error, 2)
	results <- broken
	results <- nil
	cudatest.Must(g.Add(cuda.HostOp(func() error { return <-results })))(t)
	held, free := cudatest.Keep(g.Instantiate())(t), cudatest.Keep(g.Instantiate())(t)
	open := b.Gate(b.S)
	defer open()
	b.OK(b.S.LaunchGraph(held), other.LaunchGraph(free))
	if err := other.Wait(b.Ctx); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestAForeignLaunchOfAGraphFailsNoLaterKernel(t *testing.T) {
	b := newBench(t)
	y := cudatest.Upload[int32](b.Rig, 0)
	g := cudatest.Keep(b.Cu.Capture(func(s *cuda.Stream) error { return s.Launch(pokers, pokeCall(b.x, 2)) }))(t)
	x := cudatest.Keep(g.Instantiate())(t)
	b.OK(b.S.LaunchGraph(x))
	wantFault(t, "the graph", b.S.Wait(b.Ctx))
	b.OK(b.Cu.Lib().GraphLaunch(x.Handle(), b.S.Handle()), b.S.Wait(b.Ctx))
	b.OK(b.S.Launch(pokers, pokeCall(y, 0)), b.S.Wait(b.Ctx))
}

func TestIdleStreamsKeepNoLog(t *testing.T) {
	const threads, rounds = 1 << 17, 10 // each launch crowds a log
	if testing.Short() {
		t.Skip("it prints a million lines")
	}
	b := newBench(t)
	defer func(old *os.File) { os.Stdout = old }(os.Stdout)
	os.Stdout = cudatest.Keep(os.Create(filepath.Join(t.TempDir(), "out")))(t)
	for range rounds {
		b.OK(b.Stream().Launch(launch.Grid(1).Block(1), mutterCall(b.x, true)))
		b.OK(b.S.Launch(launch.Grid(threads/256).Block(256), mutterCall(b.x, true)), b.S.Wait(b.Ctx))
	}
	b.OK(b.Cu.Wait(b.Ctx))
	text := string(cudatest.Must(os.ReadFile(os.Stdout.Name()))(t))
	logs := b.q.Device().Stats().Printf
	if lines := strings.Count(text, "muttered\n"); lines != rounds*(threads+1) || logs > 16<<20 {
		t.Errorf("%d lines arrived, through %d bytes of logs", lines, logs)
	}
}

func TestPinnedMemoryOfAQueueKnowsItsFailure(t *testing.T) {
	b := newBench(t)
	host := cudatest.Keep(gust.AllocPinned[int32](b.q.Device(), 2))(t)
	<-b.q.Launch(pokers, pokeCall(host.Slice(0, 1), 2)).Done()
	wantFault(t, "Err", host.Err())
	b.OK(host.Slice(1, 2).Err())
}
