package nccl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/outcome"
	"github.com/gustgpu/gust/internal/native/ncclapi"
)

const (
	// watchEvery is how often an open communicator is asked whether it has failed.
	watchEvery = 50 * time.Millisecond
	// spinTime covers NCCL's own submission. What takes longer involves peers.
	spinTime = time.Millisecond
	// leaveTime bounds how long a closed communicator waits for its peers.
	leaveTime = 30 * time.Second
)

// library is the part of *ncclapi.Lib that a worker uses. Tests replace it.
type library interface {
	GetLastError(ncclapi.Comm) (string, error)
	CommInitRankConfig(size int32, id ncclapi.UniqueID, rank int32, config *ncclapi.Config) (ncclapi.Comm, error)
	CommUserRank(ncclapi.Comm) (int32, error)
	CommCount(ncclapi.Comm) (int32, error)
	CommGetAsyncError(ncclapi.Comm) (ncclapi.Error, error)
	CommFinalize(ncclapi.Comm) error
	CommDestroy(ncclapi.Comm) error
	CommAbort(ncclapi.Comm) error
	GroupStart() error
	GroupEnd() error
	AllReduce(src, dst, n uint64, t ncclapi.DataType, op ncclapi.RedOp, c ncclapi.Comm, stream uintptr) error
	Reduce(src, dst, n uint64, t ncclapi.DataType, op ncclapi.RedOp, root int32, c ncclapi.Comm, stream uintptr) error
	ReduceScatter(src, dst, n uint64, t ncclapi.DataType, op ncclapi.RedOp, c ncclapi.Comm, stream uintptr) error
	Broadcast(src, dst, n uint64, t ncclapi.DataType, root int32, c ncclapi.Comm, stream uintptr) error
	AllGather(src, dst, n uint64, t ncclapi.DataType, c ncclapi.Comm, stream uintptr) error
	Send(src, n uint64, t ncclapi.DataType, peer int32, c ncclapi.Comm, stream uintptr) error
	Recv(dst, n uint64, t ncclapi.DataType, peer int32, c ncclapi.Comm, stream uintptr) error
}

// worker makes every call on one native communicator, from one thread. NCCL keeps
// a group's state in its thread and allows no concurrent calls, and an abort may
// block for long, which this way holds up no caller.
type worker struct {
	lib   library
	owned bool

	// These are set before the communicator counts as open.
	handle     ncclapi.Comm
	rank, size int

	groups         chan *group
	hazard         outcome.Hazard // fails the unfinished work before its kernels are ended
	failed         context.Context
	fail           context.CancelCauseFunc
	closing, ended chan struct{}
}

// group is one call of [Comm.Submit].
type group struct {
	ops    []Op
	stream uintptr
	// NCCL submits from a thread of its own, and may still do so after the caller has
	// given up. These holds last until NCCL has submitted the group, or has been aborted.
	held lifetime.Holds
	done chan struct{} // closed if it was submitted
}

func newWorker(lib library, owned bool) *worker {
	w := &worker{lib: lib, owned: owned, groups: make(chan *group), closing: make(chan struct{}), ended: make(chan struct{})}
	w.failed, w.fail = context.WithCancelCause(context.Background())
	return w
}

func (w *worker) abort(why error) {
	if _, native := errors.AsType[ncclapi.Error](why); native {
		why = explain(w.lib, why)
	}
	err := failure.Newf(ErrAborted, "the communicator was aborted: %w", why)
	w.hazard.Fail(err)
	w.fail(err)
}

// await waits for done, and aborts if ctx ends first.
func (w *worker) await(ctx context.Context, done <-chan struct{}, state string) error {
	select {
	case <-done:
		return nil
	case <-w.failed.Done():
	case <-ctx.Done():
		w.abort(fmt.Errorf("%s: %w", state, ctx.Err()))
	}
	return context.Cause(w.failed)
}

// submit takes over the holds of g.
func (w *worker) submit(ctx context.Context, g *group) error {
	g.ops = slices.Clone(g.ops) // the worker may outlast this call
	select {
	case w.groups <- g:
		return w.await(ctx, g.done, "a peer had not answered")
	case <-w.failed.Done():
	case <-ctx.Done():
	}
	g.held.Drop()
	return cmp.Or(context.Cause(w.failed), ctx.Err())
}

func (w *worker) run(open func(*worker) error, opened chan<- struct{}) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(w.ended)
	var unfinished *group
	err := open(w)
	if err == nil {
		close(opened)
		unfinished, err = w.serve()
		if err == nil {
			return
		}
	}
	w.abort(err)
	if w.owned && w.handle != 0 {
		_ = w.lib.CommAbort(w.handle) // there is nothing further to try
	}
	if unfinished != nil {
		unfinished.held.Drop()
	}
}

// serve returns nil once the communicator has been left in good order.
func (w *worker) serve() (unfinished *group, err error) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for err == nil {
		select {
		case g := <-w.groups:
			if err := w.settle(w.issue(g)); err != nil {
				return g, err
			}
			g.held.Drop()
			close(g.done)
		case <-tick.C:
			err = w.settle(nil)
		case <-w.failed.Done():
			err = context.Cause(w.failed)
		case <-w.closing:
			return nil, w.leave()
		}
	}
	return nil, err
}

func (w *worker) issue(g *group) error {
	if err := w.lib.GroupStart(); err != nil {
		return err
	}
	var err error
	for i := 0; i < len(g.ops) && err == nil; i++ {
		err = g.ops[i].issue(w, g.stream)
		if errors.Is(err, ncclapi.ErrInProgress) {
			err = nil
		}
	}
	return cmp.Or(err, w.lib.GroupEnd())
}

func (w *worker) leave() error {
	if err := context.Cause(w.failed); err != nil || !w.owned {
		return err
	}
	defer time.AfterFunc(leaveTime, func() { w.abort(errors.New("its peers did not let it leave")) }).Stop()
	if err := w.settle(w.lib.CommFinalize(w.handle)); err != nil {
		return err
	}
	_ = w.lib.CommDestroy(w.handle) // an error would lead to an abort, which must not follow this call
	return nil
}

// settle takes the result of a call, and waits until what that began has ended.
func (w *worker) settle(err error) error {
	if err != nil && !errors.Is(err, ncclapi.ErrInProgress) {
		return err
	}
	for start := hosttime.Now(); w.failed.Err() == nil; {
		switch status, err := w.lib.CommGetAsyncError(w.handle); {
		case err != nil || status == 0:
			return err
		case status != ncclapi.ErrInProgress:
			return status
		case hosttime.Since(start) > spinTime:
			time.Sleep(spinTime)
		}
	}
	return context.Cause(w.failed)
}
