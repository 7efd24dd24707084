package main

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/launch"
)

const (
	maxTiles    = 16
	minTileRows = 32
	// With three slots, one tile can arrive and another leave while a third is filtered.
	slots = 3
)

// A pipeline moves a picture through the device in tiles of whole rows:
//
//	upload    0 1 2 3 4
//	filter      0 1 2 3 4
//	download      0 1 2 3 4
type pipeline struct {
	width, height, stride, tileRows int

	kernel                   *cuda.Kernel
	upload, filter, download *stage
	hostIn, hostOut          *cuda.Pinned[byte] // only copies of pinned memory can overlap
	in, out                  [slots]*cuda.Buffer[byte]
}

// timing is the time that each stage was busy, and the time from the first step
// to the last, which is less than their sum as far as they overlapped.
type timing struct {
	tiles                             int
	upload, filter, download, elapsed time.Duration
}

// sharpen filters src on the device.
func sharpen(ctx context.Context, cu *cuda.Context, src *image.RGBA) (_ *image.RGBA, _ timing, err error) {
	p := &pipeline{width: src.Rect.Dx(), height: src.Rect.Dy(), stride: src.Stride}
	p.tileRows = min(max(minTileRows, (p.height+maxTiles-1)/maxTiles), p.height)

	// Closing is safe at any point: what pending work uses is released after it.
	module, err := cu.LoadModule(sharpenPTX, nil)
	if err != nil {
		return nil, timing{}, err
	}
	defer module.Close()
	if p.kernel, err = module.Kernel("sharpen"); err != nil {
		return nil, timing{}, err
	}
	for _, s := range []**stage{&p.upload, &p.filter, &p.download} {
		if *s, err = newStage(cu); err != nil {
			return nil, timing{}, err
		}
		defer (*s).Close()
	}
	for _, host := range []**cuda.Pinned[byte]{&p.hostIn, &p.hostOut} {
		if *host, err = cuda.AllocPinned[byte](cu, len(src.Pix)); err != nil {
			return nil, timing{}, err
		}
		defer (*host).Close()
	}
	for slot := range slots {
		if p.in[slot], err = cuda.Alloc[byte](cu, (p.tileRows+2*radius)*p.stride); err != nil {
			return nil, timing{}, err
		}
		defer p.in[slot].Close()
		if p.out[slot], err = cuda.Alloc[byte](cu, p.tileRows*p.stride); err != nil {
			return nil, timing{}, err
		}
		defer p.out[slot].Close()
	}

	copy(p.hostIn.Data(), src.Pix)
	t, err := p.run(ctx)
	// Pinned memory is Go memory, so the picture may keep it after Close.
	return &image.RGBA{Pix: p.hostOut.Data(), Stride: p.stride, Rect: src.Rect}, t, err
}

// run enqueues every tile, and only then waits, once.
func (p *pipeline) run(ctx context.Context) (timing, error) {
	t := timing{tiles: (p.height + p.tileRows - 1) / p.tileRows}
	for tile := range t.tiles {
		if err := p.enqueue(tile); err != nil {
			return t, err
		}
	}
	last := p.download.ends[t.tiles-1]
	if err := last.Wait(ctx); err != nil {
		return t, err
	}
	var errs [4]error
	t.upload, errs[0] = p.upload.busy()
	t.filter, errs[1] = p.filter.busy()
	t.download, errs[2] = p.download.busy()
	t.elapsed, errs[3] = last.Since(p.upload.starts[0])
	return t, errors.Join(errs[:]...)
}

func (p *pipeline) enqueue(tile int) error {
	top := tile * p.tileRows
	bottom := min(top+p.tileRows, p.height)
	haloTop, haloBottom := max(top-radius, 0), min(bottom+radius, p.height)
	in := p.in[tile%slots].Slice(0, (haloBottom-haloTop)*p.stride)
	out := p.out[tile%slots].Slice(0, (bottom-top)*p.stride)

	// An earlier tile had this slot, and must have left each half before it is reused.
	var inFree, outFree []*cuda.Event
	if earlier := tile - slots; earlier >= 0 {
		inFree, outFree = []*cuda.Event{p.filter.ends[earlier]}, []*cuda.Event{p.download.ends[earlier]}
	}

	err := p.upload.enqueue(func(s *cuda.Stream) error {
		return cuda.Copy(s, in, p.hostIn.Slice(haloTop*p.stride, haloBottom*p.stride))
	}, inFree...)
	if err != nil {
		return err
	}
	err = p.filter.enqueue(func(s *cuda.Stream) error {
		pixels := (bottom - top) * p.width
		return s.Launch(launch.Over(pixels), p.kernel.With(out, in, pixels, p.width, haloBottom-haloTop, top-haloTop))
	}, append(outFree, p.upload.ends[tile])...)
	if err != nil {
		return err
	}
	return p.download.enqueue(func(s *cuda.Stream) error {
		return cuda.Copy(s, p.hostOut.Slice(top*p.stride, bottom*p.stride), out)
	}, p.filter.ends[tile])
}
