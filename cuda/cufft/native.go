package cufft

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/native/cufftapi"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/schedule"
)

// native is cuFFT's side of a plan. Each command brings its own work area, as scratch memory.
type native struct {
	lib      *cufftapi.Lib
	workArea int

	mu      sync.Mutex // a call sets a handle's stream and its work area first
	handles []*handle  // by direction; one serves both if the signal is complex
	loaded  [2]bool    // by direction: a transform has succeeded, so cuFFT has its kernels
}

// handle is a plan of cuFFT's.
type handle struct {
	native cufftapi.Handle
	stream uintptr // 0 if it is not known
	exec   ffi.Frame
	args   [4]ffi.Arg // the last is the direction, which only complex signals take
}

func newNative(lib *cufftapi.Lib, s *shape) (*native, error) {
	types := map[[2]bool][]cufftapi.Type{
		{false, false}: {cufftapi.C2C}, {true, false}: {cufftapi.R2C, cufftapi.C2R},
		{false, true}: {cufftapi.Z2Z}, {true, true}: {cufftapi.D2Z, cufftapi.Z2D},
	}[[2]bool{s.real, s.double}]
	return lifetime.Allocate(func() (*native, error) {
		n := &native{lib: lib}
		for _, typ := range types {
			if err := n.add(s, typ); err != nil {
				n.destroy()
				return nil, err
			}
		}
		return n, nil
	}, func(err error) bool { return errors.Is(err, cufftapi.ErrAllocFailed) })
}

func (n *native) add(s *shape, typ cufftapi.Type) error {
	exec, err := n.lib.Exec(typ)
	if err != nil {
		return err
	}
	h := &handle{exec: exec}
	h.exec.Args = h.args[:]
	if s.real {
		h.exec.Args = h.args[:3]
	}
	h.native, err = n.lib.Create()
	if err != nil {
		return err
	}
	n.handles = append(n.handles, h)
	if err := n.lib.SetAutoAllocation(h.native, 0); err != nil {
		return err
	}
	var sizes []int64
	for i, size := range s.sizes {
		if size > 1 || i == len(s.sizes)-1 { // a size of 1 changes nothing
			sizes = append(sizes, int64(size))
		}
	}
	area, err := n.lib.MakePlanMany64(h.native, int32(len(sizes)), &sizes[0], nil, 1, 0, nil, 1, 0, typ, int64(s.batch))
	n.workArea = max(n.workArea, int(area))
	return err
}

func (n *native) destroy() {
	for _, h := range n.handles {
		_ = n.lib.Destroy(h.native) // it fails only on a lost device
	}
}

// aligned reports whether cuFFT can take the memory of a use. It wants even real numbers to start where a complex one could.
func (s *shape) aligned(use *memory.Use) bool { return use.Address&uint64(s.complexSize()-1) == 0 }

// submit submits a transform of a plan, which may be nil. It calls cuFFT itself where it can, since
// each function on the way back from there takes time.
func (p *plan) submit(q *schedule.Queue, dir direction, dst, src memory.Span) *schedule.Command {
	var uses transformUses
	if bad := p.check(&uses, dir, dst, src); bad != nil || p.native == nil || q == nil {
		return p.call(q, dir, &uses, bad)
	}
	// What cuFFT cannot take goes through scratch memory: a view that is not aligned, and
	// the spectrum of a real signal, which it overwrites.
	copyIn, copyOut := !p.aligned(&uses[1]) || p.real && dir == inverse, !p.aligned(&uses[0])
	if copyIn || copyOut {
		return p.submitCopying(q, dir, uses, copyIn, copyOut)
	}
	n := p.native
	if n.workArea > 0 || !n.mu.TryLock() {
		return p.call(q, dir, &uses, nil)
	}
	var turn schedule.Turn
	if !n.loaded[dir] || !q.TryCall(&turn, uses[:]) {
		n.mu.Unlock()
		return p.call(q, dir, &uses, nil)
	}
	adapted, event := turn.Stream()
	stream, marked := adapted.(*cudacore.Stream), false
	exec, err := n.prepare(stream.Handle(), dir, uses[:])
	if err == nil {
		exec.Next = stream.Marking(event)
		err = outcomeOf(exec.Call())
		marked = exec.Next != nil && uint32(exec.Next.Result()) == 0
	}
	n.mu.Unlock()
	return turn.End(q, commandNames[dir], marked, err)
}

// submitCopying submits a transform whose source or result goes through scratch memory.
func (p *plan) submitCopying(q *schedule.Queue, dir direction, uses transformUses, copyIn, copyOut bool) *schedule.Command {
	to, from := uses[0].Region, uses[1].Region
	declared := []memory.Span{&memory.Declared{Use: uses[0]}, &memory.Declared{Use: uses[1]}}
	return q.Compose(commandNames[dir], func(q *schedule.Queue) error {
		scratchIf := func(needed bool, r memory.Region) (memory.Region, error) {
			if !needed {
				return r, nil
			}
			m, err := q.Scratch(r.Size, schedule.Uninitialized)
			return m.Region, err
		}
		in, err1 := scratchIf(copyIn, from)
		out, err2 := scratchIf(copyOut, to)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		if copyIn {
			q.Copy(memory.RowOf(in), memory.RowOf(from), 1)
		}
		uses[0].Region, uses[1].Region = out, in
		p.call(q, dir, &uses, nil)
		if copyOut {
			q.Copy(memory.RowOf(to), memory.RowOf(out), 1)
		}
		return nil
	}, declared)
}

func (t *transform) Submit(_ context.Context, stream uintptr, uses []memory.Use) error {
	if !t.aligned(&uses[0]) || !t.aligned(&uses[1]) {
		return failure.Invalidf("a buffer that is bound must start at a multiple of %d bytes, as the captured one does", t.complexSize())
	}
	n := t.native
	n.mu.Lock()
	defer n.mu.Unlock()
	exec, err := n.prepare(stream, t.direction, uses)
	if err == nil {
		err = outcomeOf(exec.Call())
		n.loaded[t.direction] = err == nil
	}
	return err
}

// prepare returns the call of cuFFT that submits a transform. The caller holds n.mu until it has made that call.
func (n *native) prepare(stream uintptr, dir direction, uses []memory.Use) (*ffi.Frame, error) {
	h := n.handles[min(int(dir), len(n.handles)-1)]
	if h.stream != stream {
		h.stream = 0
		if err := n.lib.SetStream(h.native, stream); err != nil {
			return nil, explain(err)
		}
		h.stream = stream
	}
	if n.workArea > 0 {
		if err := n.lib.SetWorkArea(h.native, uses[3].Address); err != nil {
			return nil, explain(err)
		}
	}
	sign := [...]int32{forward: cufftapi.Forward, inverse: cufftapi.Inverse}[dir]
	h.args[0], h.args[1], h.args[2], h.args[3] = ffi.Int(h.native), ffi.Int(uses[1].Address), ffi.Int(uses[0].Address), ffi.Int(sign)
	h.exec.Next = nil
	return &h.exec, nil
}

// outcomeOf returns the error for what a call of cuFFT has returned.
func outcomeOf(result uintptr) error {
	if status := cufftapi.Error(result); status != 0 {
		return explain(status)
	}
	return nil
}
