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

	mu       sync.Mutex        // a call sets a handle's stream and its work area first
	handles  []cufftapi.Handle // by direction; one serves both if the signal is complex
	streams  [2]uintptr        // of the handles, or 0 where that is not known
	loaded   [2]bool           // by direction: a transform has succeeded, so cuFFT has its kernels
	exec     ffi.Deferred      // the call that submits a transform
	describe *cufftapi.Lib     // sets exec
}

func newNative(lib *cufftapi.Lib, s *shape) (*native, error) {
	types := map[[2]bool][]cufftapi.Type{
		{false, false}: {cufftapi.C2C}, {true, false}: {cufftapi.R2C, cufftapi.C2R},
		{false, true}: {cufftapi.Z2Z}, {true, true}: {cufftapi.D2Z, cufftapi.Z2D},
	}[[2]bool{s.real, s.double}]
	return lifetime.Allocate(func() (*native, error) {
		n := &native{lib: lib}
		n.describe = lib.Into(&n.exec)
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
	handle, err := n.lib.Create()
	if err != nil {
		return err
	}
	n.handles = append(n.handles, handle)
	if err := n.lib.SetAutoAllocation(handle, 0); err != nil {
		return err
	}
	var sizes []int64
	for i, size := range s.sizes {
		if size > 1 || i == len(s.sizes)-1 { // a size of 1 changes nothing
			sizes = append(sizes, int64(size))
		}
	}
	area, err := n.lib.MakePlanMany64(handle, int32(len(sizes)), &sizes[0], nil, 1, 0, nil, 1, 0, typ, int64(s.batch))
	n.workArea = max(n.workArea, int(area))
	return err
}

func (n *native) destroy() {
	for _, handle := range n.handles {
		_ = n.lib.Destroy(handle) // it fails only on a lost device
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
	if !n.loaded[dir] || !q.TryCall(&turn, commandNames[dir], uses[:]) {
		n.mu.Unlock()
		return p.call(q, dir, &uses, nil)
	}
	adapted, event := turn.Stream()
	stream := adapted.(*cudacore.Stream)
	err := p.prepare(stream.Handle(), dir, uses[:])
	if err == nil {
		n.exec.Next = stream.Marking(event)
		err = cufftapi.Check(n.exec.Call())
	}
	marked := n.exec.Followed()
	n.mu.Unlock()
	if err != nil {
		err = explain(err)
	}
	return turn.End(marked, err)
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
	err := t.prepare(stream, t.direction, uses)
	if err == nil {
		err = cufftapi.Check(n.exec.Call())
		n.loaded[t.direction] = err == nil
	}
	return explain(err)
}

// prepare sets the call that submits a transform. The caller holds the lock until it has made that call.
func (p *plan) prepare(stream uintptr, dir direction, uses []memory.Use) error {
	n, out, in := p.native, uses[0].Address, uses[1].Address
	i := min(int(dir), len(n.handles)-1)
	handle := n.handles[i]
	if n.streams[i] != stream {
		n.streams[i] = 0
		if err := n.lib.SetStream(handle, stream); err != nil {
			return err
		}
		n.streams[i] = stream
	}
	if n.workArea > 0 {
		if err := n.lib.SetWorkArea(handle, uses[3].Address); err != nil {
			return err
		}
	}
	sign := [...]int32{forward: cufftapi.Forward, inverse: cufftapi.Inverse}[dir]
	switch {
	case !p.real && p.double:
		return n.describe.ExecZ2Z(handle, in, out, sign)
	case !p.real:
		return n.describe.ExecC2C(handle, in, out, sign)
	case dir == forward && p.double:
		return n.describe.ExecD2Z(handle, in, out)
	case dir == forward:
		return n.describe.ExecR2C(handle, in, out)
	case p.double:
		return n.describe.ExecZ2D(handle, in, out)
	default:
		return n.describe.ExecC2R(handle, in, out)
	}
}
