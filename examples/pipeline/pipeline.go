package main

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/examples/pipeline/filter"
	"github.com/gustgpu/gust/launch"
	"github.com/gustgpu/gust/trace"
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
//	sharpen     0 1 2 3 4
//	download      0 1 2 3 4
type pipeline struct {
	width, height, stride, tileRows int

	queue           *gust.Queue
	hostIn, hostOut *gust.Pinned[byte] // only copies of pinned memory can overlap
	in, out         [slots]*gust.Buffer[byte]
}

// submit names no stream and no event. Each command follows those that last used its
// buffers, which also keeps a tile out of its slot until an earlier one has left it.
func (p *pipeline) submit(tile int) (upload, download *gust.Event) {
	top := tile * p.tileRows
	bottom := min(top+p.tileRows, p.height)
	haloTop, haloBottom := max(top-filter.Radius, 0), min(bottom+filter.Radius, p.height)
	in := p.in[tile%slots].Slice(0, (haloBottom-haloTop)*p.stride)
	out := p.out[tile%slots].Slice(0, (bottom-top)*p.stride)

	upload = gust.Copy(p.queue.Named("upload"), in, p.hostIn.Slice(haloTop*p.stride, haloBottom*p.stride))
	p.queue.Named("sharpen").Launch(launch.Over((bottom-top)*p.width), filter.SharpenCall(out, in, p.width, top-haloTop))
	download = gust.Copy(p.queue.Named("download"), p.hostOut.Slice(top*p.stride, bottom*p.stride), out)
	return upload, download
}

// timing has the time from the first upload to the end of the last download.
type timing struct {
	tiles   int
	elapsed time.Duration
}

// run submits every tile, and only then waits, once. That wait reports any failure.
func (p *pipeline) run(ctx context.Context) (timing, error) {
	t := timing{tiles: (p.height + p.tileRows - 1) / p.tileRows}
	first, last := p.submit(0)
	for tile := 1; tile < t.tiles; tile++ {
		_, last = p.submit(tile)
	}
	if err := p.queue.Wait(ctx); err != nil {
		return t, err
	}
	from, err := first.Times()
	to, err2 := last.Times()
	t.elapsed = to.Ended.Sub(from.Started)
	return t, errors.Join(err, err2)
}

// sharpen filters src on the device, and records that in a trace.
func sharpen(ctx context.Context, dev *gust.Device, recorded *trace.Trace, src *image.RGBA) (_ *image.RGBA, _ timing, err error) {
	p := &pipeline{width: src.Rect.Dx(), height: src.Rect.Dy(), stride: src.Stride}
	p.tileRows = min(max(minTileRows, (p.height+maxTiles-1)/maxTiles), p.height)

	// Closing is safe at any point: what pending work uses is released after it.
	if p.queue, err = dev.NewQueue(&gust.QueueOptions{Timed: true}); err != nil {
		return nil, timing{}, err
	}
	defer p.queue.Close()
	for _, host := range []**gust.Pinned[byte]{&p.hostIn, &p.hostOut} {
		if *host, err = gust.AllocPinned[byte](dev, len(src.Pix)); err != nil {
			return nil, timing{}, err
		}
		defer (*host).Close()
	}
	for slot := range slots {
		if p.in[slot], err = gust.Alloc[byte](dev, (p.tileRows+2*filter.Radius)*p.stride); err != nil {
			return nil, timing{}, err
		}
		defer p.in[slot].Close()
		if p.out[slot], err = gust.Alloc[byte](dev, p.tileRows*p.stride); err != nil {
			return nil, timing{}, err
		}
		defer p.out[slot].Close()
	}
	copy(p.hostIn.Data(), src.Pix)

	// The first pass pays for loading the kernel and for the native queues and events, which would hide the rest.
	if _, err := p.run(ctx); err != nil {
		return nil, timing{}, err
	}
	clear(p.hostOut.Data())
	if err := recorded.AddQueue("pipeline", p.queue); err != nil {
		return nil, timing{}, err
	}
	t, err := p.run(ctx)
	// Pinned memory is Go memory, so the picture may keep it after Close.
	return &image.RGBA{Pix: p.hostOut.Data(), Stride: p.stride, Rect: src.Rect}, t, err
}
