package gust

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/schedule"
)

// PipeOptions say where [Pipe] may cut its slices.
type PipeOptions struct {
	_ [0]func()

	// Rows is the number of rows in each of the two slices. A part consists of whole rows.
	// If Rows is 0, each element is a row, and the slices must be equally long.
	Rows int
	// Halo is how many further rows of the source a part needs on each side, as a filter does.
	Halo int
	// PartRows is the most rows in a part. If it is 0, a part has about 1 to 64 MiB.
	PartRows int
}

// A Part is some rows of the slices that [Pipe] was given, in the device's memory.
type Part[Out, In any] struct {
	_ [0]func()

	// Dst is for the result. It starts zeroed.
	Dst *Buffer[Out]
	// Src has the same rows of the source, and as much of their halo as the source has.
	Src *Buffer[In]
	// Row is the number of the first row in the whole of dst, and Rows is how many there are.
	Row, Rows int
	// Above is how many rows of halo Src has before them.
	Above int
}

// Pipe passes src through the device to dst, part by part, so that uploads, kernels and downloads
// overlap. The device needs memory for only four parts, so the slices may be larger than its memory.
// An in-order queue gives the same result, but nothing overlaps.
//
// Pipe calls submit for each part, on the caller's goroutine and in any order. That function submits
// the commands that write the part's Dst, to any queue of the device. It need not wait for them, and
// must not use the part's buffers after it has returned.
//
// Pipe returns the first error of submit, of a copy, or of a command that writes a Dst. Any of dst may
// then have been written. Without a halo dst may be src, but they must not overlap in any other way.
func Pipe[Out, In any](ctx context.Context, q *Queue, dst []Out, src []In, opts *PipeOptions, submit func(Part[Out, In]) error) error {
	p := &pipe[Out, In]{q: q, dst: dst, src: src, PipeOptions: valueOf(opts), submit: submit, calls: make(chan func())}
	switch {
	case q == nil:
		return schedule.Fail("pipe slices", nil, failure.Nil("queue"))
	case submit == nil:
		return schedule.Fail("pipe slices", q, failure.Nil("function"))
	}
	if err := p.plan(); err != nil {
		return schedule.Fail("pipe slices", q, err)
	}
	if p.empty() {
		return nil
	}

	ctx, cancel := context.WithCancel(ctx)
	errs := make(chan error, pipeDepth) // in the order in which the carriers end
	var carriers sync.WaitGroup
	for range min(pipeDepth, (p.Rows-1)/p.PartRows+1) {
		carriers.Go(func() {
			if err := p.carry(ctx); err != nil {
				errs <- err
				cancel()
			}
		})
	}
	go func() {
		carriers.Wait()
		close(errs)
		close(p.calls)
	}()
	defer func() { // even if submit panics, nothing may touch the slices afterwards
		cancel()
		carriers.Wait()
	}()
	for call := range p.calls {
		call()
	}
	return <-errs
}

const (
	// pipeDepth is how many parts are on their way at once.
	pipeDepth = 4
	// The first upload and the last download overlap nothing, so there should be many parts.
	// But each copy takes a while to reach the speed of the bus.
	usualParts              = 16
	leastInPart, mostInPart = 1 << 20, 64 << 20 // bytes
	// partsInDevice keeps the buffers of all the parts to a quarter of a small device's memory.
	partsInDevice = 4 * 2 * pipeDepth
)

// pipe is one call of [Pipe].
type pipe[Out, In any] struct {
	PipeOptions
	q              *Queue
	dst            []Out
	src            []In
	dstRow, srcRow int          // elements in a row
	taken          atomic.Int64 // parts
	submit         func(Part[Out, In]) error
	calls          chan func() // for the caller's goroutine
}

func (p *pipe[Out, In]) empty() bool { return len(p.dst)+len(p.src) == 0 }

// plan checks the arguments, and fills in the defaults.
func (p *pipe[Out, In]) plan() error {
	switch {
	case min(p.Rows, p.Halo, p.PartRows) < 0:
		return failure.Invalidf("Rows is %d, Halo %d and PartRows %d; none may be negative", p.Rows, p.Halo, p.PartRows)
	case p.Rows == 0 && len(p.dst) != len(p.src):
		return failure.Invalidf("dst has %d elements and src has %d; slice one to match, or set PipeOptions.Rows", len(p.dst), len(p.src))
	case p.Rows > 0 && (len(p.dst)%p.Rows != 0 || len(p.src)%p.Rows != 0):
		return failure.Invalidf("dst has %d elements and src has %d, but each must be a multiple of the %d rows", len(p.dst), len(p.src), p.Rows)
	case p.empty():
		return nil
	}
	to, from := sliceRegion(p.dst), sliceRegion(p.src)
	overlap := to.Size > 0 && from.Size > 0 && to.Overlaps(from)
	if overlap && (to.Address != from.Address || to.Size != from.Size || p.Halo > 0) {
		return failure.Invalidf("dst overlaps src; they may be the same slice only if there is no halo")
	}

	p.Rows = cmp.Or(p.Rows, len(p.dst))
	p.dstRow, p.srcRow, p.Halo = len(p.dst)/p.Rows, len(p.src)/p.Rows, min(p.Halo, p.Rows)
	if p.PartRows == 0 {
		size := max(to.Size, from.Size, p.Rows)
		most := int(min(mostInPart, p.q.Device().Info().Memory/partsInDevice))
		p.PartRows = max(max(min(size/usualParts, most), leastInPart)/(size/p.Rows), p.Halo, 1)
	}
	p.PartRows = min(p.PartRows, p.Rows)
	return nil
}

// sliceRegion returns where a slice is, for a comparison with another.
func sliceRegion[T any](s []T) memory.Region {
	return memory.Region{Address: uint64(uintptr(unsafe.Pointer(unsafe.SliceData(s)))), Size: len(memory.Bytes(s))}
}

// carry takes one part after another through two buffers of its own.
func (p *pipe[Out, In]) carry(ctx context.Context) error {
	dst, err := AllocUninitialized[Out](p.q.Device(), p.PartRows*p.dstRow)
	if err != nil {
		return err
	}
	defer dst.Close()
	src, err := AllocUninitialized[In](p.q.Device(), min(p.PartRows+2*p.Halo, p.Rows)*p.srcRow)
	if err != nil {
		return err
	}
	defer src.Close()

	for {
		top := int(p.taken.Add(1)-1) * p.PartRows
		if top >= p.Rows {
			return nil
		}
		bottom := min(top+p.PartRows, p.Rows)
		above := min(p.Halo, top)
		to, from := p.dst[top*p.dstRow:bottom*p.dstRow], p.src[(top-above)*p.srcRow:min(bottom+p.Halo, p.Rows)*p.srcRow]
		part := Part[Out, In]{Dst: dst.Slice(0, len(to)), Src: src.Slice(0, len(from)), Row: top, Rows: bottom - top, Above: above}
		if err := part.Src.Write(ctx, p.q, from); err != nil {
			return err
		}
		var zero Out
		if err := Fill(p.q, part.Dst, zero).Err(); err != nil {
			return err
		}
		if err := p.hand(ctx, part); err != nil {
			return err
		}
		if err := part.Dst.Read(ctx, p.q, to); err != nil {
			return err
		}
	}
}

// hand has the caller's goroutine submit the commands of a part.
func (p *pipe[Out, In]) hand(ctx context.Context, part Part[Out, In]) error {
	submitted := make(chan error, 1)
	call := func() {
		defer close(submitted) // in case it panics
		submitted <- p.submit(part)
	}
	select {
	case p.calls <- call:
	case <-ctx.Done():
		return schedule.Fail("pipe slices", p.q, ctx.Err())
	}
	err, returned := <-submitted
	if !returned {
		return context.Canceled
	}
	return err
}
