package nccl

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/ncclapi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// puppet is an NCCL that moves no data. It notes its calls, and a test sets its state.
type puppet struct {
	library
	mu      sync.Mutex
	calls   []string
	threads map[uintptr]bool
	status  ncclapi.Error
	onEnd   ncclapi.Error // the status after a group
	aborts  chan struct{} // an abort takes from it
}

func (p *puppet) note(call string, set ...ncclapi.Error) error {
	runtime.Gosched()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls, p.threads[uintptr(ffi.Thread())] = append(p.calls, call), true
	for _, p.status = range set {
		return ncclapi.ErrInProgress
	}
	return nil
}

func (p *puppet) set(status ncclapi.Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
}

func (p *puppet) CommInitRankConfig(int32, ncclapi.UniqueID, int32, *ncclapi.Config) (ncclapi.Comm, error) {
	_ = p.note("init")
	return 1, ncclapi.ErrInProgress
}

func (p *puppet) CommGetAsyncError(ncclapi.Comm) (ncclapi.Error, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status, nil
}

func (*puppet) GetLastError(ncclapi.Comm) (string, error) { return "connection closed", nil }
func (*puppet) CommUserRank(ncclapi.Comm) (int32, error)  { return 2, nil }
func (*puppet) CommCount(ncclapi.Comm) (int32, error)     { return 5, nil }
func (p *puppet) CommFinalize(ncclapi.Comm) error         { return p.note("finalize", 0) }
func (p *puppet) CommDestroy(ncclapi.Comm) error          { return p.note("destroy") }
func (p *puppet) GroupStart() error                       { return p.note("(") }
func (p *puppet) GroupEnd() error                         { return p.note(")", p.onEnd) }

func (p *puppet) CommAbort(ncclapi.Comm) error {
	<-p.aborts
	return p.note("abort")
}

func (p *puppet) ReduceScatter(_, _, n uint64, t ncclapi.DataType, op ncclapi.RedOp, _ ncclapi.Comm, _ uintptr) error {
	return p.note(fmt.Sprint("scatter ", n, t, op))
}

func (p *puppet) Send(_, n uint64, t ncclapi.DataType, peer int32, _ ncclapi.Comm, _ uintptr) error {
	return p.note(fmt.Sprint("send ", n, t, peer))
}

type stage struct {
	*cudatest.Rig
	*puppet
	data *cuda.Buffer[float32]
}

var someID = ID{ncclapi.UniqueID{Internal: [128]byte{1}}}

func newStage(t *testing.T) *stage {
	r := cudatest.In(t, cudatest.Keep(cudatest.Must(soft.New(nil))(t).PrimaryContext())(t))
	p, actual := &puppet{threads: map[uintptr]bool{}, aborts: make(chan struct{})}, libraryFor
	libraryFor = func(*cuda.Context) (library, error) { return p, nil }
	t.Cleanup(func() { libraryFor = actual })
	return &stage{r, p, cudatest.Upload(r, make([]float32, 6)...)}
}

// join returns rank 1 of 3.
func (s *stage) join() *Comm { return cudatest.Keep(Join(s.Ctx, s.Cu, someID, 1, 3))(s.T) }

// ends lets an abort finish, and checks the calls once what is closed is released.
func (s *stage) ends(want ...string) {
	s.T.Helper()
	close(s.aborts)
	if s.OK(s.Cu.Reclaim(s.Ctx)); !slices.Equal(s.calls, want) || len(s.threads) > 1 {
		s.T.Errorf("%d threads called %q, want %q", len(s.threads), s.calls, want)
	}
}

func (s *stage) briefly() context.Context {
	ctx, cancel := context.WithTimeout(s.Ctx, 50*time.Millisecond)
	s.T.Cleanup(cancel)
	return ctx
}

func TestGroupsOfManyGoroutinesStayWholeOnOneThread(t *testing.T) {
	s := newStage(t)
	c, want := s.join(), []string{"init"}
	var all sync.WaitGroup
	for range 20 {
		stream := s.Stream()
		want = append(want, "(", fmt.Sprint("scatter 2 ", ncclapi.Float32, ncclapi.Max), fmt.Sprint("send 24 ", ncclapi.Uint8, 2), ")")
		all.Go(func() {
			if err := c.Submit(s.Ctx, stream, ReduceScatter(s.data.Slice(2, 4), s.data, Max), Send(s.data, 2)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	s.OK(c.Close())
	s.ends(append(want, "finalize", "destroy")...)
}

func TestJoiningGivesUpOnARankThatNeverArrives(t *testing.T) {
	s := newStage(t)
	s.set(ncclapi.ErrInProgress)
	_, err := Join(s.briefly(), s.Cu, someID, 0, 2)
	cudatest.Fails(t, err, context.DeadlineExceeded, "not every rank")
	s.ends("init", "abort")
}

func TestAnAbandonedGroupKeepsItsMemoryUntilTheAbortEnds(t *testing.T) {
	s, released := newStage(t), make(chan struct{})
	s.onEnd = ncclapi.ErrInProgress
	c := s.join()
	data := cudatest.Must(cuda.WrapBuffer[float32](s.Cu, s.data.Handle(), 1, cuda.ReleasedBy(func() { close(released) })))(t)
	cudatest.Fails(t, c.Submit(s.briefly(), s.S, Send(data, 0)), ErrAborted, "peer had not answered")
	cudatest.Fails(t, c.Submit(s.Ctx, s.S), ErrAborted)
	s.OK(data.Close(), c.Close(), s.S.Wait(s.Ctx))
	s.Pending(cudatest.Channel(released))
	s.ends("init", "(", fmt.Sprint("send 4 ", ncclapi.Uint8, 0), ")", "abort")
	<-released
}

func TestAPeersDeathEndsAWait(t *testing.T) {
	s := newStage(t)
	c := s.join()
	open := s.Gate(s.S)
	s.Pending(func(ctx context.Context) error { return c.Wait(ctx, s.S) })
	s.OK(c.Err())
	s.set(ncclapi.ErrRemoteError)
	cudatest.Fails(t, c.Wait(s.Ctx, s.S), ErrAborted, "ncclRemoteError", "connection closed")
	open()
	s.OK(c.Close())
	s.ends("init", "abort")
}

func TestCloseWaitsForWorkAndAbortMayFollow(t *testing.T) {
	s := newStage(t)
	c := s.join()
	open := s.Gate(s.S)
	s.OK(c.Submit(s.Ctx, s.S), c.Close())
	s.Pending(s.Cu.Reclaim)
	cudatest.Fails(t, c.Submit(s.Ctx, s.S), cuda.ErrClosed, "communicator")
	c.Abort()
	open()
	s.ends("init", "(", ")", "abort")
}

func TestABorrowedCommunicatorIsNeverEnded(t *testing.T) {
	s := newStage(t)
	for _, abort := range []bool{false, true} {
		c := cudatest.Must(Wrap(s.Cu, 7, cuda.Borrowed()))(t)
		if c.Rank() != 2 || c.Size() != 5 || c.Handle() != 7 {
			t.Errorf("it is rank %d of %d, with the handle %d", c.Rank(), c.Size(), c.Handle())
		}
		if abort {
			c.Abort()
		}
		s.OK(c.Close())
	}
	s.ends()
}

func TestMistakesNameTheArgument(t *testing.T) {
	s := newStage(t)
	c, d := s.join(), s.data
	for words, op := range map[string]Op{
		"zero Op":              {},
		"its data: the buffer": Broadcast[int](nil, 0),
		"dst: the buffer":      Reduce(nil, d, Sum, 1),
		"3 is no rank of 3":    Receive(d, 3),
		"9 is no Reduction":    AllReduce(d, d, 9),
		"src has 6 elements, so dst needs 6, but it has 2":  AllReduce(d.Slice(0, 2), d, Sum),
		"src has 6 elements, so dst needs 18, but it has 6": AllGather(d, d),
		"dst has 1 elements, so src needs 3":                ReduceScatter(d.Slice(0, 1), d, Sum),
		"src may only start at element 2 of dst":            AllGather(d, d.Slice(0, 2)),
		"src may only start at element 0 of dst":            AllReduce(d.Slice(0, 2), d.Slice(1, 3), Sum),
	} {
		cudatest.Fails(t, c.Submit(s.Ctx, s.S, Reduce(nil, d, Sum, 0), op), cuda.ErrInvalid, "operation 2", words)
	}
	_, err := Join(s.Ctx, s.Cu, someID, 2, 2)
	cudatest.Fails(t, err, cuda.ErrInvalid, "2 is no rank")
	_, err = Join(s.Ctx, s.Cu, ID{}, 0, 2)
	cudatest.Fails(t, err, cuda.ErrInvalid, "NewID")
	cudatest.Fails(t, new(ID).UnmarshalBinary(make([]byte, 127)), cuda.ErrInvalid, "127 bytes")
	s.OK(c.Close(), d.Close())
	s.ends("init", "finalize", "destroy")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	_, err := Join(t.Context(), cudatest.Keep(cudatest.Must(soft.New(nil))(t).PrimaryContext())(t), someID, 0, 1)
	cudatest.Fails(t, err, errors.ErrUnsupported, "software device")
	if info, err := Library(); err != nil {
		cudatest.Fails(t, err, ErrNoLibrary, "libnccl.so.2", "install")
	} else if info.Version.Major != 2 || info.Version.Minor < 14 {
		t.Errorf("got %+v", info)
	}
}

func TestAnAbortFailsTheUnfinishedWorkAndItsMemory(t *testing.T) {
	s := newStage(t)
	c, e, copied := s.join(), s.Event(), cudatest.Upload[float32](s.Rig, 0, 0)
	finished, unfinished, captured := cudatest.Upload[float32](s.Rig, 1, 2), cudatest.Upload[float32](s.Rig, 0, 0), cudatest.Upload[float32](s.Rig, 0, 0)
	scatter := func(stream *cuda.Stream, dst *cuda.Buffer[float32]) error {
		return c.Submit(s.Ctx, stream, ReduceScatter(dst, s.data, Sum))
	}
	g := cudatest.Keep(s.Cu.Capture(func(stream *cuda.Stream) error { return scatter(stream, captured) }))(t)
	x := cudatest.Keep(g.Instantiate())(t)
	s.OK(scatter(s.S, finished), s.S.Record(e))
	<-e.Done()
	open := s.Gate(s.S)
	s.OK(scatter(s.S, unfinished), cuda.Copy(s.S, copied, unfinished), s.S.Record(e))
	c.Abort()
	open()
	close(s.aborts)

	cudatest.Fails(t, e.Wait(s.Ctx), ErrAborted)
	cudatest.Fails(t, s.Cu.Wait(s.Ctx), ErrAborted)
	cudatest.Fails(t, s.S.Wait(s.Ctx), ErrAborted)
	s.OK(s.S.LaunchGraph(x))
	for _, b := range []*cuda.Buffer[float32]{unfinished, copied, captured} {
		cudatest.Fails(t, b.Read(s.Ctx, s.S, make([]float32, 2)), ErrAborted)
	}
	cudatest.Download(s.Rig, finished)
	cudatest.Download(s.Rig, s.data)
	cudatest.Fails(t, scatter(s.S, finished), ErrAborted)
	cudatest.Fails(t, finished.Read(s.Ctx, s.S, make([]float32, 2)), ErrAborted)
}
