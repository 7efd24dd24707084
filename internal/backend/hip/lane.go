package hip

import (
	"encoding/binary"
	"errors"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

type lane struct {
	d      *device
	stream api.Stream
	owned  bool
	frame  kernelcall.Frame
}

func (d *device) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	l := &lane{d: d, owned: true}
	priority := int32(min(max(opts.Priority, int(d.urgent)), int(d.patient)))
	if err := d.do(func() (err error) {
		l.stream, err = d.lib.StreamCreateWithPriority(api.StreamNonBlocking, priority)
		return err
	}); err != nil {
		return nil, err
	}
	return l, nil
}

func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	l := &lane{d: d, stream: api.Stream(handle), owned: owned}
	switch ordinal, err := d.lib.GetStreamDeviceId(l.stream); {
	case err != nil:
		return nil, err
	case ordinal < 0:
		return nil, failure.Invalidf("the handle is no stream")
	case ordinal != d.ordinal:
		return nil, failure.Newf(failure.ErrWrongContext, "the stream is of hip:%d", ordinal)
	}
	return l, nil
}

func (l *lane) Submit(op *backend.Op, after []backend.Event, marking backend.EventKind) (backend.Event, error) {
	var m *mark
	err := l.d.do(func() (err error) {
		if marking != backend.NoEvent {
			if m, err = l.d.newMark(marking); err != nil {
				return err
			}
		}
		return l.submit(op, after, m)
	})
	if m == nil {
		return nil, err
	}
	if err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

func (l *lane) submit(op *backend.Op, after []backend.Event, m *mark) error {
	lib := l.d.lib
	for _, earlier := range after {
		if err := lib.StreamWaitEvent(l.stream, earlier.(*mark).end, 0); err != nil {
			return err
		}
	}
	if m == nil {
		return l.enqueue(op)
	}
	if m.started = m.marking == backend.Timed && op.Kind != backend.Marker; m.started {
		if err := lib.EventRecord(m.start, l.stream); err != nil {
			return err
		}
	}
	if err := l.enqueue(op); err != nil {
		return err
	}
	return lib.EventRecord(m.end, l.stream)
}

func (l *lane) enqueue(op *backend.Op) error {
	lib, size := l.d.lib, uint64(op.Size)
	switch op.Kind {
	case backend.Launch:
		g, b := &op.Shape.Grid, &op.Shape.Block
		return lib.ModuleLaunchKernel(api.Function(op.Kernel.Handle), g[0], g[1], g[2], b[0], b[1], b[2], op.Shape.Shared, l.stream, l.frame.Pack(&op.Call), nil)
	case backend.Copy:
		return lib.MemcpyAsync(op.Dst.Pointer(), op.Src.Pointer(), size, direction(op), l.stream)
	case backend.CopyBox:
		return l.copyBox(op)
	case backend.Fill:
		switch value := patternOf(op); len(op.Pattern) {
		case 1:
			return lib.MemsetD8Async(op.Dst.Address, uint8(value), size, l.stream)
		case 2:
			return lib.MemsetD16Async(op.Dst.Address, uint16(value), size/2, l.stream)
		default:
			return lib.MemsetD32Async(op.Dst.Address, int32(value), size/4, l.stream)
		}
	case backend.Prefetch:
		return hint(lib.MemPrefetchAsync(op.Dst.Address, size, l.d.location(op.ToHost), l.stream))
	case backend.Advise:
		return hint(l.d.advise(op.Dst.Address, size, op.Advice))
	case backend.Replay:
		return lib.GraphLaunch(op.Graph.(*graph).exec, l.stream)
	}
	return nil
}

func patternOf(op *backend.Op) uint32 {
	var word [4]byte
	copy(word[:], op.Pattern)
	return binary.LittleEndian.Uint32(word[:])
}

func direction(op *backend.Op) api.MemcpyKind {
	switch {
	case op.Src.Host != nil:
		return api.MemcpyHostToDevice
	case op.Dst.Host != nil:
		return api.MemcpyDeviceToHost
	}
	return api.MemcpyDeviceToDevice
}

func (l *lane) copyBox(op *backend.Op) error {
	dst, src := &op.Dst, &op.Src
	p := api.Memcpy3DParms{Kind: direction(op), Extent: api.Extent{Width: uint64(op.Extent[0]), Height: uint64(op.Extent[1]), Depth: uint64(op.Extent[2])}}
	if dst.Image == nil && src.Image == nil {
		return l.copyLayers(op)
	}
	side := func(place *backend.Place) (uintptr, api.Pos, api.PitchedPtr) {
		if i, ok := place.Image.(*image); ok { // with an array, widths are in pixels
			p.Extent.Width = uint64(op.Extent[0] / i.pixel)
			return i.array, api.Pos{X: uint64(place.Origin[0] / i.pixel), Y: uint64(place.Origin[1]), Z: uint64(place.Origin[2])}, api.PitchedPtr{}
		}
		return 0, api.Pos{}, api.PitchedPtr{Ptr: place.Pointer(), Pitch: uint64(place.Pitch), Xsize: uint64(op.Extent[0]), Ysize: uint64(place.LayerPitch / place.Pitch)}
	}
	p.DstArray, p.DstPos, p.DstPtr = side(dst)
	p.SrcArray, p.SrcPos, p.SrcPtr = side(src)
	return l.d.lib.Memcpy3DAsync(&p, l.stream)
}

// copyLayers does without hipMemcpy3DAsync, which between two pointers refuses an
// allocation that ends before its last layer's padding does.
func (l *lane) copyLayers(op *backend.Op) error {
	dst, src, rows, layers := &op.Dst, &op.Src, op.Extent[1], op.Extent[2]
	if dst.LayerPitch == rows*dst.Pitch && src.LayerPitch == rows*src.Pitch {
		rows, layers = rows*layers, 1
	}
	for z := range layers {
		err := l.d.lib.Memcpy2DAsync(dst.Pointer()+uint64(z*dst.LayerPitch), uint64(dst.Pitch), src.Pointer()+uint64(z*src.LayerPitch), uint64(src.Pitch),
			uint64(op.Extent[0]), uint64(rows), direction(op), l.stream)
		if err != nil {
			return err
		}
	}
	return nil
}

// hint forgives what a system without page migration answers to one.
func hint(err error) error {
	if errors.Is(err, api.ErrInvalidValue) || errors.Is(err, api.ErrNotSupported) {
		return nil
	}
	return err
}

func (d *device) location(host bool) int32 {
	if host {
		return api.CPUDeviceID
	}
	return d.ordinal
}

// advise takes effect at once, as HIP's advice is not ordered by a stream.
func (d *device) advise(address, size uint64, advice backend.Advice) error {
	switch advice {
	case backend.ReadMostly:
		return d.lib.MemAdvise(address, size, api.MemAdviseSetReadMostly, d.ordinal)
	case backend.PreferredOnDevice, backend.PreferredOnHost:
		return d.lib.MemAdvise(address, size, api.MemAdviseSetPreferredLocation, d.location(advice == backend.PreferredOnHost))
	}
	return errors.Join(
		d.lib.MemAdvise(address, size, api.MemAdviseUnsetReadMostly, d.ordinal),
		d.lib.MemAdvise(address, size, api.MemAdviseUnsetPreferredLocation, d.ordinal))
}

// Idle makes the device current, as a wrapped stream may be its default one.
func (l *lane) Idle() (bool, error) {
	return ready(l.d.do(func() error { return l.d.lib.StreamQuery(l.stream) }))
}

func (l *lane) Handle() uintptr { return uintptr(l.stream) }

func (l *lane) Close() {
	if l.owned {
		releasing(l.d.hardware, l.d.lib.StreamDestroy, l.stream)()
	}
}
